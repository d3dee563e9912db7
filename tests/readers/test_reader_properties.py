"""Whatever is written is read back, and whatever is damaged is refused without a crash."""

import base64
import io
import itertools
import json
import re
import zipfile
from pathlib import Path
from random import Random
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from flaketui.errors import ReportError
from flaketui.model import outcome_of
from flaketui.readers import detect_format, knowledge_graph
from tests.reports import FIXTURES, START, playwright, write, zipped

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


_WRONG = [
    None,
    "",
    "x",
    "\ud83d",
    "²",
    -1,
    2**70,
    1e300,
    True,
    [],
    [1],
    [None],
    [[]],
    {},
    {"a": None},
]
_WRONG_TEXT = [
    "",
    " ",
    "x",
    "-1",
    "1e999",
    "NaN",
    "²",
    "9" * 5000,
    "9999-12-31T23:59:59-10:00",
    "true",
]


def _mutated(value, random):
    """A few fields go, or take a wrong value. Each name is as likely as any other."""
    by_name = {}
    for holder, key in _places(value):
        by_name.setdefault(key if isinstance(key, str) else 0, []).append((holder, key))
    for name in random.sample(list(by_name), random.randint(1, 3)):
        holder, key = random.choice(by_name[name])
        holder[key] = random.choice(_WRONG)
        if isinstance(holder, dict) and random.random() < 0.2:
            del holder[key]
    return value


def _json(data, random):
    return json.dumps(_mutated(json.loads(data), random)).encode()


def _lines(data, random):
    events = [json.loads(line) for line in data.splitlines() if b'"onStep' not in line]
    return "".join(f"{json.dumps(each)}\n" for each in _mutated(events, random)).encode()


def _html(data, random):
    packed = re.findall(rb"application/zip;base64,([A-Za-z0-9+/=]{20,})", data)[-1]
    with zipfile.ZipFile(io.BytesIO(base64.b64decode(packed))) as archive:
        files = {name: json.loads(archive.read(name)) for name in archive.namelist()}
    files = {name: json.dumps(each) for name, each in _mutated(files, random).items()}
    return b"<p id=playwrightReportBase64>data:application/zip;base64," + base64.b64encode(
        zipped(files)
    )


def _xml(data, random):
    ElementTree.register_namespace("", "http://microsoft.com/schemas/VisualStudio/TeamTest/2010")
    root = ElementTree.fromstring(data)
    elements = list(root.iter())
    for element in random.choices(elements, k=4):
        name = random.choice([*element.attrib, None])
        if name and random.random() < 0.7:
            element.set(name, random.choice(_WRONG_TEXT))
        elif name:
            del element.attrib[name]
        elif element is not root:
            element.tag = random.choice(elements).tag
    return ElementTree.tostring(root)


def _bytes(path):
    if path.suffix != ".zip":
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return archive.read("report.jsonl")


def _survives_damage(cli, source, mutate):
    """The reader gives results or a refusal, and any other exception is its own bug."""
    original, path, stored = _bytes(source), Path("report"), 0
    for seed in range(60):
        random = Random(seed)
        data = mutate(original, random)
        path.write_bytes(data if seed % 10 else data[: random.randrange(len(data))])
        try:
            reports = list(
                detect_format(source.name, path.read_bytes()).format.read([path], seed % 2 == 0)
            )
        except ReportError as error:
            assert ": " in str(error)
            continue
        results = [each for report in reports for each in report.results]
        assert len({(r.test.test_id, r.environment, r.repeat) for r in results}) == len(results)
        if results and stored < 4:
            stored += 1
            cli.add(path, "--db", f"{seed}.db")
            assert len(cli.rows("results", "--db", f"{seed}.db")) >= len(results)
    assert stored


@pytest.mark.parametrize(
    ("pattern", "mutate"),
    [
        ("one-run/report.json", _json),
        ("one-run/ctrf/*.json", _json),
        ("one-run/allure-results/*-result.json", _json),
        ("one-run/blob-report/*.zip", _lines),
        ("one-run/playwright-report/index.html", _html),
        ("one-run/junit-retries.xml", _xml),
        ("runners/pytest/report.xml", _xml),
        ("reporter/*.jsonl", _lines),
        ("javascript/jest/report.json", _json),
        ("javascript/vitest/report.json", _json),
        ("javascript/mocha/report.json", _json),
    ],
)
def test_a_damaged_report_is_read_or_refused(cli, pattern, mutate):
    _survives_damage(cli, min(FIXTURES.glob(pattern)), mutate)


@pytest.mark.parametrize(
    "name", ["trx-dotnet-trx.trx", "nunit-NUnit-issue50162.xml", "nunit-NUnit-failure.xml"]
)
def test_a_damaged_dotnet_report_is_read_or_refused(cli, corpus, name):
    _survives_damage(cli, corpus / "dotnet" / name, _xml)


def test_damaged_knowledge_graph_rows_are_read_or_refused():
    row = {"test_id": "a", "title": "pays", "suite": "cart", "file": "/srv/cart.spec.ts", "status": "failed",
           "duration_ms": 100, "browser": "chromium", "os": "darwin", "timestamp": START, "error": "boom", "retry": 0}  # fmt: skip
    refused = 0
    for seed in range(200):
        try:
            list(knowledge_graph.reports(_mutated([dict(row), dict(row)], Random(seed))))
        except ReportError:
            refused += 1
    assert 0 < refused < 200
