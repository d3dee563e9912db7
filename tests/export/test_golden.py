"""Every view's JSON, frozen, so that a refactoring cannot change a figure unnoticed.

After a deliberate change, run `make snapshots` with FLAKETUI_CORPUS set and read the diff.
"""

import hashlib
import json
import lzma
import os
import shutil
from pathlib import Path

import pytest

from benchmarks import backtest, real_history
from flaketui.cli.export import VIEW_NAMES
from flaketui.store.database import Store
from tests.reports import FIXTURES, SAMPLE, write

_GOLDEN = FIXTURES / "golden"
_HOW_TO_UPDATE = "if the change is meant, run `make snapshots`"
# These have a row for each result, which is 32 MB for the sample.
_LARGE_VIEWS = ("history", "results")


def _export(cli, view, *arguments):
    return cli("export", view, "--format", "json", *arguments).stdout


def _digest(text):
    return f"{len(text.splitlines())} lines, sha256 {hashlib.sha256(text.encode()).hexdigest()}"


def _golden_text(name, actual):
    if os.environ.get("UPDATE_GOLDEN"):
        write(_GOLDEN / name, actual)
    return (_GOLDEN / name).read_text("utf-8")


@pytest.fixture
def sample():
    """A copy outside the checkout, so that this repository's git history plays no part."""
    shutil.copy(SAMPLE, "flaketui.db")
    shutil.copy(SAMPLE.with_name("CODEOWNERS"), "CODEOWNERS")


@pytest.mark.parametrize("view", VIEW_NAMES)
def test_a_view_of_the_sample_is_unchanged(cli, sample, view):
    name, actual = f"sample/{view}.json", _export(cli, view)
    if view in _LARGE_VIEWS:
        name, actual = f"sample/{view}.sha256", _digest(actual) + "\n"
    expected = _golden_text(name, actual)
    # Comparing a line at a time shows the first row that differs, without a slow diff of the file.
    for line, expected_line in zip(actual.splitlines(), expected.splitlines(), strict=False):
        assert line == expected_line, f"{name}: {_HOW_TO_UPDATE}"
    assert _digest(actual) == _digest(expected), f"{name}: {_HOW_TO_UPDATE}"


def _import_puppeteer(cli, history):
    with Store.open(Path("flaketui.db"), create=True) as store:
        real_history.import_puppeteer(history, store, Path.cwd())


def _import_playwright(cli, history):
    table = backtest.load(history)
    with Store.open(Path("flaketui.db"), create=True) as store:
        backtest.import_nights(table, range(len(table["nights"])), store, Path.cwd())


def _import_ozone(cli, history):
    """Each build becomes a CTRF report that states its own branch, commit, system and time."""
    path = history / "ozone-pull-requests" / "builds.json.xz"
    table = json.loads(lzma.decompress(path.read_bytes()))

    def case(test, status, **fields):
        file, name = table["tests"][test]
        return {"filePath": file, "name": name, "duration": 0, "status": status, **fields}

    for number, build in enumerate(table["builds"], 1):
        tests = [case(test, "passed") for test in build["passed"]]
        for test, error in build["failed"]:
            trace = table["errors"][error]
            tests.append(case(test, "failed", message=trace.split("\n")[0], trace=trace))
        results = {
            "tool": {"name": "surefire"},
            "summary": {"start": build["at"], "stop": build["at"]},
            "environment": {
                "buildNumber": number,
                "commit": build["commit"],
                "branchName": build["branch"],
                "osPlatform": "linux",
            },
            "tests": tests,
        }
        report = {"reportFormat": "CTRF", "specVersion": "0.0.0", "results": results}
        write(f"reports/{number:04}.json", json.dumps(report))
    cli.add("reports")


_REAL_HISTORIES = {
    "puppeteer-nightly": _import_puppeteer,
    "playwright-nightly": _import_playwright,
    "ozone-pull-requests": _import_ozone,
}


@pytest.mark.real
@pytest.mark.parametrize("name", _REAL_HISTORIES)
def test_the_views_of_a_real_history_are_unchanged(cli, corpus, name):
    """Only digests are stored, since the data is other people's."""
    _REAL_HISTORIES[name](cli, corpus / "history")
    digests = {
        view: _digest(_export(cli, view, "--since", "7d" if view in _LARGE_VIEWS else "all"))
        for view in VIEW_NAMES
    }
    expected = _golden_text(f"real/{name}.json", json.dumps(digests, indent=2) + "\n")
    assert digests == json.loads(expected), _HOW_TO_UPDATE
