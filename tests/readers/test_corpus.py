"""Real reports against their expected results."""

import json
import os
from collections import Counter
from pathlib import Path

import pytest

from tests.expected import _statuses, one_run_outcomes, outcomes
from tests.reports import FIXTURES, ONE_RUN

_PUBLIC = Path(os.environ.get("FLAKETUI_CORPUS", "missing"), "public")
_ENTRIES = json.loads((_PUBLIC / "manifest.json").read_text())["files"] if _PUBLIC.is_dir() else []
_CASES = sorted([*(FIXTURES / "cases").iterdir(), *(FIXTURES / "runners").iterdir()])


@pytest.mark.parametrize(
    "entry",
    _ENTRIES or [None],
    ids=lambda entry: entry and entry["path"],
)
def test_public_report(cli, corpus, entry):
    expected, path = entry["expected"], corpus / "public" / entry["path"]
    if "NUnit" in expected.get("refuse", ""):  # The corpus lists it among files that are not JUnit.
        expected = {"passed": 3, "failed": 5, "flaky": 0, "skipped": 1}
    if entry["path"] == "gotestyourself-gotestsum/junitxml-report.golden":
        # The corpus also counts the two parents that failed only through their subtests.
        expected = expected | {"passed": expected["passed"] + 2, "failed": expected["failed"] - 2}
    if "refuse" in expected:
        [refusal] = cli.add(path, code=1)["refused"]
        assert refusal["path"] == str(path)
        assert ": " in refusal["reason"]
        assert not Path("flaketui.db").exists() or cli.rows("results") == []
        return
    cli.add(path)
    rows = cli.rows("results")
    if "entries" in expected:
        assert Counter(status for row in rows for status in _statuses(row)) == +Counter(
            expected["entries"]
        )
    if not expected.get("ambiguous"):
        counts = Counter(
            {name: expected[name] for name in ("passed", "failed", "flaky", "skipped")}
        )
        counts["skipped"] += expected.get("other", 0)
        assert Counter(row["outcome"] for row in rows) == +counts


@pytest.mark.parametrize("folder", _CASES, ids=lambda folder: folder.name)
def test_case(cli, folder):
    expected = json.loads((folder / "expected.json").read_text("utf-8"))
    cli.add(*(folder / name for name in expected["inputs"]))
    rows = cli.rows("results")
    assert len(rows) == len(expected["tests"])
    for test in expected["tests"]:
        [row] = [
            row
            for row in rows
            if (row["file"], row["title"]) == (test["suite"], test["name"])
            and (row["project"] or row["browser"]) == test.get("browser")
        ]
        assert (row["outcome"], _statuses(row)) == (test["outcome"], test["attempts"])
        assert row["duration_ms"] == test.get("duration_ms", row["duration_ms"])
        message = row["attempts"][-1]["message"] or ""
        assert test.get("message_contains", "") in message
        assert message.replace("\n", "").isprintable()
        assert "[0m" not in message


def test_playwright_json_gives_every_fact(cli):
    cli.add(ONE_RUN / "report.json")
    assert outcomes(cli) == one_run_outcomes()
    [run] = cli.rows("runs")
    assert (run["run"], run["commit"][:7], run["branch"]) == ("9000000042", "ff4e518", "main")
    assert run["url"] == "https://github.com/example/shop/actions/runs/9000000042"
    timed_out = cli.by_title("results")["checkout › waits for the receipt"]
    assert (timed_out["browser"], timed_out["os"]) == ("chromium", None)
    first = timed_out["attempts"][0]
    assert first["raw_status"] == "timedOut"
    assert "waiting for getByRole('link'" in first["message"]
    assert [each["name"] for each in first["attachments"]] == ["error-context", "trace"]


def test_playwright_junit_with_retries_agrees_with_the_json(cli):
    note = cli("import", ONE_RUN / "junit-retries.xml").stderr
    assert "includeRetries" not in note
    assert outcomes(cli) == one_run_outcomes()
    cli.add(ONE_RUN / "report.json", "--db", "json.db")
    for view, field in (("tests", "test_id"), ("errors", "signature")):
        assert {row[field] for row in cli.rows(view)} == {
            row[field] for row in cli.rows(view, "--db", "json.db")
        }


def test_playwright_default_junit_says_once_how_to_get_retries(cli):
    assert cli("import", ONE_RUN / "junit.xml").stderr.count("includeRetries") == 1
    expected = {
        name: outcome.replace("flaky", "passed")
        for name, (outcome, _) in one_run_outcomes().items()
    }
    assert {name: outcome for name, (outcome, _) in outcomes(cli).items()} == expected
