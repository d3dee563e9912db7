"""Seeded reports and databases. Failures are spread over all tests, which is the costly case."""

import json
from pathlib import Path
from random import Random

from flaketui.model import Attempt, Environment, ReportRecord, Result, RunMetadata, Test
from flaketui.store.database import Store
from flaketui.store.writes import ResultWriter
from flaketui.times import DAY, HOUR, iso, parse_time

START = parse_time("2026-01-01")
_TESTS_A_FILE = 20
_ERRORS = ("Timeout {}ms exceeded", "expected 200, got 503 after {} ms", "connect ECONNRESET :{}")


def _error(random: Random) -> str:
    return random.choice(_ERRORS).format(random.randrange(1000, 9999)) + "\n    at step (a.ts:1:1)"


def junit_reports(folder: Path, files: int, tests: int, start: int = START) -> Path:
    folder.mkdir()
    random = Random(1)
    for run in range(files):
        cases = [
            f'<testcase classname="shop.module{n // _TESTS_A_FILE}.Test" name="test_case_{n}"'
            f' time="{random.randrange(1, 5000) / 1000}"'
            + (
                f"><failure>{_error(random)}</failure></testcase>"
                if random.random() < 0.01
                else "/>"
            )
            for n in range(tests)
        ]
        head = f'<testsuites><testsuite name="shop" timestamp="{iso(start + run * HOUR)}">'
        (folder / f"{run}.xml").write_text("\n".join([head, *cases, "</testsuite></testsuites>"]))
    return folder


def playwright_reports(folder: Path, files: int, tests: int) -> Path:
    folder.mkdir()
    random = Random(1)

    def spec(number: int, file: str, at: str | None) -> dict[str, object]:
        errors = [{"message": _error(random)}] if random.random() < 0.01 else []
        result = {
            "workerIndex": 0, "parallelIndex": 0, "status": "failed" if errors else "passed",
            "duration": random.randrange(1, 5000), "errors": errors, "stdout": [], "stderr": [],
            "retry": 0, "startTime": at, "annotations": [], "attachments": [],
        }  # fmt: skip
        test = {
            "timeout": 30000, "annotations": [], "expectedStatus": "passed",
            "projectId": "chromium",            "projectName": "chromium", "results": [result],
            "status": "unexpected" if errors else "expected",
        }  # fmt: skip
        return {
            "title": f"test case {number}", "ok": not errors, "tags": [], "tests": [test],
            "id": f"{number:020x}-{number:020x}", "file": file, "line": number % 99, "column": 5,
        }  # fmt: skip

    for run in range(files):
        at, suites = iso(START + run * HOUR), []
        for first in range(0, tests, _TESTS_A_FILE):
            file = f"module{first}.spec.ts"
            specs = [spec(first + each, file, at) for each in range(_TESTS_A_FILE)]
            suites.append({"title": file, "file": file, "specs": specs})
        stats = {"startTime": at, "duration": 60_000}
        report = {"config": {"rootDir": "/srv/e2e"}, "suites": suites, "errors": [], "stats": stats}
        (folder / f"{run}.json").write_text(json.dumps(report, indent=2))
    return folder


def huge_junit(path: Path, megabytes: int) -> Path:
    output = "a line of captured output, such as a test might log\n" * 2_017_000
    with path.open("w") as file:
        file.write('<testsuite name="shop">')
        for number in range(megabytes * 2**20 // len(output) + 1):
            file.write(f'<testcase name="t{number}"><system-out>{output}</system-out></testcase>')
        file.write("</testsuite>")
    return path


def database(path: Path, tests: int, runs: int, failing: float) -> Path:
    """Over 90 days. Half of the failures pass on a retry."""
    random, where = Random(1), Environment(None, None, None)
    named = [
        Test.named(f"shop.module{n // _TESTS_A_FILE}.Test", f"test_case_{n}") for n in range(tests)
    ]
    passes = [
        [Result(test, where, "passed", random.randrange(1, 5000)) for test in named]
        for _ in range(7)
    ]
    with Store.open(path, create=True) as store:
        writer = ResultWriter(store)
        with writer.transaction():
            for run in range(runs):
                results, at = list(passes[run % len(passes)]), START + run * 90 * DAY // runs
                for test in random.sample(range(tests), round(tests * failing)):
                    retry = [Attempt("passed", 100)] * random.randrange(2)
                    attempts = [Attempt("failed", 100, _error(random)), *retry]
                    results[test] = Result.of(named[test], where, attempts)
                commit = random.randbytes(20).hex()
                metadata = RunMetadata(str(run), commit=commit, branch="main", started_at=at)
                record = ReportRecord(
                    commit[:32], None, "a.xml", "", "junit", 1, at, at, at, None, metadata
                )
                report = writer.add_report(writer.reports.new_run(), record)
                writer.add_results(report, (where, 0, 0), results, range(tests))
    return path
