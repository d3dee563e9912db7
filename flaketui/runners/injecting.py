"""Has pytest and Playwright load flaketui's plugin and reporter, with no change to the project."""

import json
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path, PurePath

from flaketui.runners import plugins


def is_pytest(command: Sequence[str]) -> bool:
    """It starts pytest itself, with the Python path that it is given.

    A script may set a path of its own, and pytest refuses to start if a plugin is not on it.
    """
    named = (
        at for at, word in enumerate(command) if re.search(r"(^|[/\\])py\.?test(-3|\.exe)?$", word)
    )
    if (at := next(named, None)) is None:
        return False
    return not any(re.match(r"PYTHONPATH=|-[a-z]*[IE]$", word) for word in command[:at])


def has_plugin(command: Sequence[str]) -> bool:
    """Whether the command plainly starts a runner that will load one."""
    return is_pytest(command) or any(PurePath(word).stem == "playwright" for word in command)


def injected(
    command: Sequence[str],
    variables: Mapping[str, str],
    scratch: Path,
    logs: Path,
    recorded: Iterable[str],
    excused: Collection[str] = (),
) -> dict[str, str]:
    """The variables to run the command with. The plugins go to `scratch`, and write to `logs`.

    `recorded` are the names of CI's variables, and `excused` the ids of quarantined tests.
    """
    names, home = list(recorded), scratch / "plugins"
    home.mkdir(parents=True, exist_ok=True)
    for name in (plugins.PYTEST_PLUGIN, plugins.PLAYWRIGHT_REPORTER):
        (home / name).write_text(plugins.source_of(name, names), "utf-8")
    (listed := scratch / "excused.json").write_text(json.dumps(sorted(excused)))
    added = {
        plugins.RESULTS_VARIABLE: str(logs),
        plugins.EXCUSED_VARIABLE: str(listed),
        # Playwright adds this reporter to the configured ones. Someone else's is left in place.
        "PW_TEST_REPORTER": variables.get("PW_TEST_REPORTER")
        or str(home / plugins.PLAYWRIGHT_REPORTER),
    }
    if is_pytest(command):
        module = PurePath(plugins.PYTEST_PLUGIN).stem
        added["PYTHONPATH"] = os.pathsep.join(
            filter(None, (variables.get("PYTHONPATH"), str(home)))
        )
        added["PYTEST_PLUGINS"] = ",".join(filter(None, (variables.get("PYTEST_PLUGINS"), module)))
    return {**variables, **added}
