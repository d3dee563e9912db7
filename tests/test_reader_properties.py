"""Whatever is written is read back, and whatever is damaged is refused without a crash."""

import itertools
import json
import zipfile
from pathlib import Path
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from flaketui.model import outcome_of
from tests.reports import ONE_RUN, START, playwright, write
from tests.test_sources import zipped

_quick = settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
_numbers = itertools.count()
_WORDS = {".": "passed", "x": "failed", "-": "skipped"}
_titles = st.text("aé日🛒<&\"'[]\\/%", min_size=1, max_size=8)
_attempts = st.sampled_from([".", "-", "x", "xx", "x.", "xx."])


def _junit(folder, tests):
    children = {".": "", "-": "<skipped/>", "x": "<failure/>", "xx": "<failure/><rerunFailure/>",
                "x.": "<flakyFailure/>", "xx.": "<flakyFailure/>" * 2}  # fmt: skip
    cases = [f"<testcase name={quoteattr(t)}>{children[m]}</testcase>" for t, m in tests.items()]
    write(folder / "a.xml", f"<testsuite name='shop'>{''.join(cases)}</testsuite>")


def _ctrf(folder, tests):
    listed = [
        {"name": title, "status": _WORDS[marks[-1]], "duration": 1, "retries": len(marks) - 1}
        for title, marks in tests.items()
    ]
    write(folder / "a.json", json.dumps({"results": {"tool": {"name": "x"}, "tests": listed}}))


def _allure(folder, tests):
    for number, (title, marks) in enumerate(tests.items()):
        for at, mark in enumerate(marks):
            result = {"uuid": f"{number}-{at}", "historyId": str(number), "name": title,
                      "status": _WORDS[mark], "start": START + at, "stop": START + at + 1}  # fmt: skip
            write(folder / f"{number}-{at}-result.json", json.dumps(result))


@pytest.mark.parametrize(
    "writer", [_junit, _ctrf, _allure, lambda folder, tests: playwright(folder / "a.json", tests)]
)
@_quick
@given(st.dictionaries(_titles, _attempts, min_size=1, max_size=4))
def test_titles_and_attempts_are_read_back(cli, writer, tests):
    folder = Path(str(next(_numbers)))
    writer(folder, tests)
    cli.add(folder, "--db", f"{folder}.db")
    found = {
        row["title"]: (row["outcome"], len(row["attempts"]))
        for row in cli.rows("results", "--db", f"{folder}.db")
    }
    assert found == {t: (outcome_of(map(_WORDS.get, m)), len(m)) for t, m in tests.items()}


def _places(value):
    children = value.items() if isinstance(value, dict) else enumerate(value)
    for key, child in children:
        yield value, key
        if isinstance(child, dict | list):
            yield from _places(child)


def _blob_events():
    with zipfile.ZipFile(next((ONE_RUN / "blob-report").glob("*.zip"))) as archive:
        return [json.loads(line) for line in archive.read("report.jsonl").splitlines()]


@pytest.mark.parametrize(
    "name", ["report.json", "ctrf/*.json", "allure-results/*-result.json", "blob"]
)
@_quick
@given(st.randoms(use_true_random=False, note_method_calls=False))
def test_a_field_of_the_wrong_type_never_crashes(cli, name, random):
    source = None if name == "blob" else min(ONE_RUN.glob(name))
    report = json.loads(source.read_text("utf-8")) if source else _blob_events()
    for holder, key in random.sample(list(_places(report)), 4):
        holder[key] = random.choice([None, "", "x", -1, 1e300, True, [], [1], {}, {"a": None}])
    folder = Path(str(next(_numbers)))
    path = write(folder / (source.name if source else "report.zip"), json.dumps(report))
    if not source:
        zipped({"report.jsonl": "\n".join(map(json.dumps, report))}, path)
    result = cli("import", path, "--db", f"{folder}.db", "--json", code=None)
    counts = json.loads(result.stdout)
    assert bool(counts["refused"]) == (result.exit_code == 1)
    if counts["imported"]:
        assert len(cli.rows("results", "--db", f"{folder}.db")) == counts["results"]
