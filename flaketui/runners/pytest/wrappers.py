"""Hunting with a command that is not plainly pytest: tox, unittest, or a script."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePath

from flaketui.runners.launching import Launcher, LaunchResult
from flaketui.runners.plans import Line

# unittest's options that take a value, and pytest's for the same thing.
_UNITTEST_OPTIONS = {
    "-s": "{}",
    "--start-directory": "{}",
    "-p": "--override-ini=python_files={}",
    "--pattern": "--override-ini=python_files={}",
    "-t": "--override-ini=pythonpath={}",
    "--top-level-directory": "--override-ini=pythonpath={}",
    "-k": "-k={}",
}
# tox picks a hash seed for each run, and the hunt varies that by itself.
_NOT_FROM_TOX = ("PYTHONHASHSEED", "FLAKETUI_LAUNCH")


def starts_tox(command: Sequence[str]) -> bool:
    return any(PurePath(word).name in ("tox", "tox.exe") for word in command)


def variables_for_tox(launcher: Launcher) -> dict[str, str]:
    """An environment that tox creates in the copy would be removed when its files are put back."""
    if "TOX_WORK_DIR" in launcher.variables or any(launcher.folder.glob(".tox/*/pyvenv.cfg")):
        return {}
    in_copy = launcher.folder.is_relative_to(launcher.scratch)
    return {"TOX_WORK_DIR": str(launcher.scratch / "tox")} if in_copy else {}


def bypass_tox(launcher: Launcher, seen: Line, plugins: Path) -> list[str]:
    """The command with which tox started pytest. The launcher now starts that as tox did, which
    saves building and installing the package for every trial."""
    variables = {name: e for name, e in seen["variables"].items() if name not in _NOT_FROM_TOX}
    path = [each for each in variables["PYTHONPATH"].split(os.pathsep) if each != str(plugins)]
    launcher.variables = variables | {"PYTHONPATH": os.pathsep.join(path)}
    # Named by its absolute path, a file is found from whatever folder tox chose.
    launcher.starts_in = Path(seen["folder"])
    return list(seen["words"])


def for_unittest(command: Sequence[str]) -> list[str] | None:
    """`python -m unittest …` as a command of pytest, which runs such tests unchanged."""
    if "unittest" not in command or command[(at := command.index("unittest")) - 1] != "-m":
        return None
    words = [*command[:at], "pytest", "--override-ini=python_files=test*.py"]
    rest = iter(command[at + 1 :])
    for word in rest:
        name, equals, value = word.partition("=")
        if name in _UNITTEST_OPTIONS:
            words.append(_UNITTEST_OPTIONS[name].format(value if equals else next(rest, "")))
        elif word != "discover" and not word.startswith("-"):
            words.append(_path_of(word))
    return words


def _path_of(name: str) -> str:
    """The file or folder that holds a dotted name such as `tests.test_cart.CartTest`."""
    parts = name.split(".")
    files = (Path(*parts[:length]).with_suffix(".py") for length in range(len(parts), 0, -1))
    found = next((each for each in (Path(name), *files, Path(*parts)) if each.exists()), None)
    return found.as_posix() if found else name


def advice(command: Sequence[str], ended: LaunchResult) -> str | None:
    """For a command that ended with no word from flaketui's plugin."""
    if "No module named pytest" in ended.output:
        return "A hunt runs Python tests with pytest, unittest suites too: `pip install pytest`"
    if any(PurePath(word).name in ("manage.py", "django-admin") for word in command):
        return (
            "A hunt runs Django's tests with pytest: `pip install pytest pytest-django`, and then "
            "use --command 'pytest --ds=YOUR.SETTINGS'"
        )
    if ended.code == 0 or "Ran " in ended.output:
        return (
            "A hunt runs Python tests with pytest, unittest suites too, and needs PYTHONPATH, "
            "PYTEST_PLUGINS and FLAKETUI_PLAN to reach it. Name the environment's own, as in "
            "--command '.tox/py/bin/python -m pytest'"
        )
    return None
