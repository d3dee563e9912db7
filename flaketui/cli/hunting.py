"""What `hunt`, `verify`, `bisect` and `reproduce` share: options, progress and stopping."""

import json
import re
import shutil
import signal
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from flaketui.cli import options, say
from flaketui.errors import UsageError
from flaketui.hunt.session import Request, Session, opened
from flaketui.hunt.trial_runner import Step
from flaketui.programs import split_command
from flaketui.runners.launching import StoppedError
from flaketui.text import printable

_UNITS = {"h": 3600, "m": 60, "s": 1}
_STOPPING = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]

_budget = click.option(
    "--budget",
    default="10m",
    show_default=True,
    metavar="90s|10m|1h",
    help="The most time to take.",
)
runner_command = click.option(
    "--command",
    "words",
    metavar="COMMAND",
    help="Runs the tests. [default: the one that `flaketui run` last used here, else that of "
    "flaketui.toml, else the runner's usual one]",
)
project = click.option(
    "--project", metavar="NAME", help="Playwright's. [default: where it fails most, else the first]"
)
_as_json = click.option("--json", "as_json", is_flag=True, help="Print the answer as JSON.")


def experiment_options(command: options.Command) -> options.Command:
    # The option that is added last comes first in the help.
    for option in (_as_json, project, runner_command, _budget, options.database):
        command = option(command)
    return command


def request_for(
    test: str, db: Path | None, budget: str, words: str | None, project: str | None
) -> Request:
    parts = re.findall(r"(\d+(?:\.\d+)?) *([hms])[a-z]* *", budget.lower())
    seconds = sum(float(number) * _UNITS[unit] for number, unit in parts)
    if not seconds or not re.fullmatch(r"( *\d+(\.\d+)? *(h|m(?!s)|s)[a-z]*)+ *", budget.lower()):
        raise UsageError(
            f"--budget: {budget!r} is not a duration; use a value such as 90s, 10m or 1h"
        )
    try:
        command = split_command(words or "")
    except ValueError as error:
        raise UsageError(f"--command: {error}") from None
    if command and re.match(r"\w+=", command[0]):
        command.insert(0, "env")
    return Request(test, options.database_path(db), Path.cwd(), seconds, command, project)


@contextmanager
def running(request: Request, verb: str, quiet: bool = False) -> Iterator[Session]:
    progress = _Progress(request.steps, request.budget_s)
    if not quiet:
        request.tick = progress.show
    usual = {each: signal.signal(each, lambda *_: request.stop.set()) for each in _STOPPING}
    try:
        try:
            with opened(request, verb) as session:
                yield session
        finally:
            if not quiet:
                progress.show(last=True)
    except StoppedError:
        say("Stopped. The same command goes on from here." if verb == "hunt" else "Stopped.")
        raise click.exceptions.Exit(130) from None
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


def answer(lines: Iterable[str], document: dict[str, object] | None, success: bool) -> None:
    if document is None:
        say("")
        options.emit(f"{printable(line)}\n" for line in lines)
    else:
        options.emit([json.dumps(document, indent=2, ensure_ascii=False), "\n"])
    raise click.exceptions.Exit(0 if success else 1)


class _Progress:
    """A line for each finished step and, on a terminal, a live one for the step under way."""

    def __init__(self, steps: list[Step], budget_s: float) -> None:
        self._steps, self._budget = steps, _minutes(budget_s)
        self._began, self._printed, self._live = time.monotonic(), 0, ""

    def show(self, last: bool = False) -> None:
        spent = _minutes(time.monotonic() - self._began)
        waiting = self._steps[self._printed :]
        while waiting and waiting[0].done:
            if (step := waiting.pop(0)).count.runs or step.cut_short or step.shown:
                self._replace_live("")
                say(f"{spent:>5}  {step}")
            self._printed += 1
        self._replace_live(
            f"{spent:>5}  {waiting[0]} … (of {self._budget})" if waiting and not last else ""
        )

    def _replace_live(self, line: str) -> None:
        if line != self._live and sys.stderr.isatty():
            width = shutil.get_terminal_size().columns - 1
            sys.stderr.write(f"\r\x1b[K{line[:width]}")
            sys.stderr.flush()
            self._live = line


def _minutes(seconds: float) -> str:
    return f"{seconds // 60:.0f}:{int(seconds % 60):02}"
