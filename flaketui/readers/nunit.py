"""NUnit's XML, versions 2 and 3. Neither shows retries."""

import re
from collections.abc import Iterator
from typing import BinaryIO
from xml.etree.ElementTree import Element

from flaketui.errors import ReportError
from flaketui.model import Attempt, Environment, Report, Result, RunMetadata, Slot, Status, Test
from flaketui.platforms import system_in
from flaketui.readers import xml_tree
from flaketui.readers.dotnet import framework_of
from flaketui.readers.namesakes import distinct
from flaketui.readers.values import UNLOADED, duration, moment, report_time, slashed, with_positions
from flaketui.readers.xml_stream import name_in, root_element
from flaketui.redaction import clean_message, clean_name

_RESULTS: dict[Status, str] = {
    "passed": "passed success warning",
    "failed": "failed failure error notrunnable cancelled",
    "skipped": "skipped ignored inconclusive explicit",
}
_STATUSES = {word: status for status, words in _RESULTS.items() for word in words.split()}
_DOT_OR_ARGUMENTS = re.compile(r'"(?:[^"\\]|\\.)*"?|[().]')


def recognises(head: str) -> bool:
    """NUnit 3's root may be a suite, as that of Allure 1 is."""
    root = root_element(head)
    return root in ("test-run", "test-results") or (
        root == "test-suite" and bool(re.search(r"<test-suite\s[^>]*\b(runstate|fullname)=", head))
    )


def first_test(head: str) -> str | None:
    test = re.search(r'<test-case\b[^>]*?\b(name="[^"]*")', head)
    return test[1] if test else None


def read(stream: BinaryIO, keep_output: bool) -> Report:
    root = xml_tree.parse(stream, frozenset() if keep_output else frozenset(("output",)))
    results = list(_results(root, Environment()))
    stated = root.get("start-time") or f"{root.get('date', '')} {root.get('time', '')}"
    start, warning = report_time(stated)
    timed = root if "duration" in root.attrib else next(root.iter("test-suite"), root)
    machine = next((each.get("machine-name") for each in root.iter("environment")), None)
    seed = clean_name(root.get("random-seed", ""))
    return Report(
        "nunit",
        "dotnet",
        distinct(with_positions(results)),
        RunMetadata(started_at=start),
        _duration(timed),
        host=machine,
        parameters=(("seed", seed),) if seed else (),
        warnings=(warning,) if warning else (),
    )


def _results(suite: Element, environment: Environment) -> Iterator[Result]:
    name = suite.get("fullname") or suite.get("name", "")
    if name.lower().endswith((".dll", ".exe")):
        environment = environment._replace(extra=framework_of(name))
    for about in suite.iterfind("environment"):
        # "Unix" is Linux and macOS alike, and stays unknown.
        environment = environment._replace(os=system_in(about.get("os-version")))
    has_failures = False
    for child in (*suite, *suite.iterfind("results/*")):
        if child.tag in ("test-case", "test-suite"):
            own = [_case(child, environment)] if child.tag == "test-case" else None
            for result in own or _results(child, environment):
                has_failures = has_failures or result.outcome == "failed"
                yield result
    # A one-time teardown that throws, or an assembly that does not load, fails no test.
    unexplained = suite.find("failure") is not None and not has_failures
    if suite.tag == "test-suite" and unexplained and _status(suite) == "failed":
        test = Test.named(slashed(name_in(name)).rpartition("/")[2], UNLOADED, "dotnet")
        yield Result.of(test, environment, [Attempt("failed", None, _message(suite))])


def _case(case: Element, environment: Environment) -> Result:
    name, full_name = name_in(case.get("name", "")), name_in(case.get("fullname", ""))
    if full_name.endswith(f".{name}"):
        owner = full_name.removesuffix(f".{name}")
    else:
        owner, name = _class_and_method(full_name or name)
    status = _status(case)
    word = clean_name(case.get("label") or case.get("result") or status).lower()
    attempt = Attempt(
        status,
        _duration(case),
        None if status == "passed" else _message(case),
        None if word in (status, "success", "failure") else word,
        output=case.findtext("output") or None if status == "failed" else None,
    )
    start = moment(case.get("start-time"))
    test = Test.named(owner, name or "(unnamed)", "dotnet")
    return Result.of(test, environment, [attempt], slot=Slot(started_at=start) if start else None)


def _class_and_method(full_name: str) -> tuple[str, str]:
    """Split at the last dot outside any arguments: Shop.Cart(1.5).Adds("a.b")."""
    depth, last = 0, -1
    for token in _DOT_OR_ARGUMENTS.finditer(full_name):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if token[0] == "." and depth == 0:
            last = token.start()
    return full_name[: max(last, 0)], full_name[last + 1 :]


def _status(element: Element) -> Status:
    attributes = {name: value.strip().lower() for name, value in element.attrib.items()}
    if "invalid" in (attributes.get("label"), attributes.get("result")):
        return "failed"
    if word := attributes.get("result"):
        if word not in _STATUSES:
            raise ReportError(f"a test has the unknown result {word!r}: write the report again")
        return _STATUSES[word]
    # Before 2.5 there were only these two.
    if attributes.get("executed") == "false" or "success" not in attributes:
        return "skipped"
    return "passed" if attributes["success"] == "true" else "failed"


def _duration(element: Element) -> int | None:
    return duration(element.get("duration") or element.get("time"), 1000)


def _message(element: Element) -> str | None:
    paths = ("failure/message", "failure/stack-trace", "reason/message")
    texts = (element.findtext(path, "").strip("\r\n") for path in paths)
    return clean_message("\n".join(filter(None, texts))) or None
