"""The public histories under $FLAKETUI_CORPUS/history, read in place."""

import csv
import json
import lzma
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape, quoteattr

from flaketui.ingest import ImportOptions, import_paths
from flaketui.model import RunMetadata
from flaketui.store.database import Store
from flaketui.times import parse_time


def table(path: Path) -> Iterator[dict[str, str]]:
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8") as file:
        yield from csv.DictReader(file)


def lines(path: Path) -> list[dict[str, Any]]:
    with lzma.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def import_puppeteer(
    history: Path, store: Store, scratch: Path, hide_retries: bool = False
) -> None:
    """Each nightly run becomes a JUnit report, with its configuration as the project."""
    folder = history / "puppeteer-nightly"
    tests = {row["test_id"]: row for row in table(folder / "tests.csv.xz")}
    errors = {
        str(row["error_id"]): escape(row["message"]) for row in lines(folder / "errors.jsonl.xz")
    }
    cases: dict[str, dict[str, str]] = defaultdict(dict)
    for row in table(folder / "results.csv.xz"):
        test, retries = tests[row["test_id"]], int(row["retry"] or 0)
        if row["status"] == "failed" or (hide_retries and retries):
            notes = f"<failure>{errors.get(row['error_id'], '')}</failure>"
        else:
            notes = "<flakyFailure/>" * retries if row["status"] == "passed" else "<skipped/>"
        time = int(row["duration_ms"]) / 1000 if row["duration_ms"] else ""
        # Mocha can list one test as both passed and failed; the failure stands.
        if "<failure" not in cases[row["run_id"]].get(row["test_id"], ""):
            cases[row["run_id"]][row["test_id"]] = (
                f"<testcase classname={quoteattr(test['file'])} name={quoteattr(test['title'])}"
                f' time="{time}">{notes}</testcase>'
            )
    later = parse_time("2030-01-01")
    for run in table(folder / "runs.csv"):
        path = scratch / "junit.xml"
        body = "".join(cases[run["run_id"]].values())
        path.write_text(f'<testsuite timestamp="{run["started_at"]}">{body}</testsuite>', "utf-8")
        browser = "firefox" if run["browser"] == "firefox" else "chromium"
        flags = RunMetadata(
            run_id=run["run_id"], project=run["config"], browser=browser, os=run["os"]
        )
        import_paths(store, [str(path)], ImportOptions(flags, later, scratch))
