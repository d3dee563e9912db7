"""The flags that describe a run, for the commands that import one."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

import click

from flaketui.errors import UsageError
from flaketui.model import RunKind, RunMetadata, branch_name, commit_id
from flaketui.platforms import browser_in, system_named
from flaketui.redaction import clean_message, clean_name
from flaketui.times import parse_time

Command = TypeVar("Command", bound=Callable[..., None])
_OPTIONS = (
    click.option("--run-id", metavar="ID", help="Reports with one id are one run."),
    click.option("--os", metavar="NAME", help="The system that the tests ran on."),
    click.option("--browser", metavar="NAME", help="The browser that the tests ran in."),
    click.option("--project", metavar="NAME", help="Keeps apart packages whose tests share names."),
    click.option(
        "--env",
        "pairs",
        metavar="KEY=VALUE",
        multiple=True,
        help="Anything else that tells environments apart: python=3.12. Repeatable.",
    ),
)


def environment_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def flags_of(
    given: dict[str, str | None], pairs: Sequence[str], kind: RunKind | None = None
) -> RunMetadata:
    text: dict[str, str | None] = defaultdict(lambda: None)
    text.update((name, clean_name(value or "") or None) for name, value in given.items())
    try:
        started_at = parse_time(text["at"]) if text["at"] else None
    except ValueError as error:
        raise UsageError(f"--at: {error}: write it as 2026-03-01T09:00:00Z") from None
    extra: dict[str, str | None] = {}
    for key, value in map(_pair, pairs):
        named = text if key in ("project", "browser", "os") else extra
        if named.get(key) not in (None, value):
            raise UsageError(f"{key} is given as both {named[key]} and {value}: give one")
        named[key] = value
    (system, own_name), browser = system_named(text["os"]), text["browser"]
    return RunMetadata(
        run_id=text["run_id"],
        commit=commit_id(text["commit"]),
        branch=branch_name(text["branch"]),
        url=text["url"] and clean_message(text["url"]),
        started_at=started_at,
        project=text["project"],
        browser=browser and (browser_in(browser) or browser.lower()),
        os=system,
        kind=kind,
        extra=tuple(
            sorted((dict(own_name) | {key: str(each) for key, each in extra.items()}).items())
        ),
    )


def _pair(text: str) -> tuple[str, str]:
    key, _, value = (each.strip() for each in clean_name(text).partition("="))
    if not re.fullmatch(r"\w[\w.-]{0,39}", key) or not value:
        raise UsageError(f"--env {clean_name(text)}: write a key and its value, as in python=3.12")
    return key.lower(), value
