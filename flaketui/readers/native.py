"""Recognises unsupported report formats, and says how to get a supported one."""

import re

from flaketui.errors import NativeReportError
from flaketui.readers.xml_stream import root_element

_XUNIT = "an xUnit.net report", "`dotnet test --logger trx`"
_BOOST = "a Boost.Test report", "`--logger=JUNIT,all,FILE`"
_CATCH = "a Catch2 report", "`--reporter junit --out FILE`"
_BY_ROOT = {
    "assemblies": _XUNIT,
    "assembly": _XUNIT,
    "Site": ("a CTest dashboard file", "`ctest --output-junit FILE`"),
    "robot": ("Robot Framework's own output", "`robot --xunit FILE`"),
    "testng-results": (
        "TestNG's own report",
        "its JUnitReportReporter, in the junitreports folder",
    ),
    "Catch": _CATCH,
    "Catch2TestRun": _CATCH,
    "doctest": ("a doctest report", "`--reporters=junit --out=FILE`"),
    "TestLog": _BOOST,
    "TestResult": _BOOST,
    "TestCase": ("a Qt Test report", "`-o FILE,junitxml`"),
    "TestRun": ("a CppUnit report", "`ctest --output-junit FILE`"),
    "unitTest": ("Karma's report for SonarQube", "karma-junit-reporter without `xmlVersion`"),
    "testExecutions": ("a test report for SonarQube", "the runner's JUnit reporter"),
    "events": ("an Open Test Reporting file", "JUnit's `--reports-dir FOLDER`"),
    "test-suite": ("an Allure 1 result", "an adapter for Allure 2 or later"),
}
# Maven's assembly descriptors and other XML share some of these roots.
_ALSO_NEEDS = {
    "assembly": "test-framework=",
    "events": "opentest4j",
    "robot": "generator=",
    "Site": "<Testing",
}

# Each entry has how the text starts, the keys that it must have, the format's name, and what to do
# instead.
_BY_CONTENT = (
    (r"\{", "Action Package", "the output of `go test -json`", "`gotestsum --junitfile FILE`"),
    (r"\{", "Action ImportPath", "the output of `go test -json`", "`gotestsum --junitfile FILE`"),
    (r"\{", "exitcode root summary", "a pytest-json-report file", "`pytest --junitxml=FILE`"),
    (r"\{", "$report_type", "a pytest report log", "`pytest --junitxml=FILE`"),
    (r"\{", "examples full_description", "RSpec's JSON", "`rspec --format RspecJunitFormatter --out FILE`"),
    (r"\{", "stats passPercent", "a Mochawesome report", "`--reporter json --reporter-option output=FILE`"),
    (r"\{", "testsuites testsuite", "GoogleTest's JSON", "`--gtest_output=xml:FILE`"),
    (r"\{", "fixtures userAgents", "TestCafe's JSON", "`--reporter xunit:FILE`"),
    (r"\{", "runs totalTests", "Cypress's results", "`cypress run --reporter junit`"),
    (r"\{", "protocolVersion runnerVersion", "Dart's JSON", "junitreport's `tojunit --output FILE`"),
    (r"\{", "meta protocolVersion implementation", "Cucumber's messages", "`--format junit:FILE`"),
    (r"\{", "type event test_count", "the JSON of Rust's test harness", "`cargo nextest run` with `junit.path` in its profile"),
    (r"\{", "testNodes devices", "Xcode's test results", "`xcodebuild test | xcbeautify --report junit`"),
    (r"\{", "version listings", "Catch2's JSON", _CATCH[1]),
    (r"\{", "version test-run", "Catch2's JSON", _CATCH[1]),
    (r"\{", "collection run executions", "Newman's JSON", "`newman run --reporters junit`"),
    (r"\{", "capabilities framework suites", "WebdriverIO's JSON", "`reporters: ['junit']`"),
    (r"\[", "SuitePath SuiteSucceeded", "Ginkgo's JSON", "`ginkgo --junit-report=FILE`"),
    (r"\[", "elements keyword location", "Behave's JSON", "`behave --junit`"),
    (r"\[", "elements keyword steps", "Cucumber's JSON", "`--format junit:FILE`"),
    (r'\["start",', "total", "Mocha's json-stream", "`--reporter json --reporter-option output=FILE`"),
    (r"TAP version \d+\s|1\.\.\d+\s+(?:#.*\s+)*(?:not )?ok\b|(?:not )?ok 1\b", "", "TAP",
     "`node --test-reporter=junit`, `bats --formatter junit` or `prove --formatter TAP::Formatter::JUnit`"),
    (r"(?:.*\n){0,20}?##teamcity\[test", "", "TeamCity's messages", "the runner's JUnit option, such as `phpunit --log-junit FILE`"),
    (r"<!DOCTYPE html>[\s\S]*?pypi\.\w+\.org/pypi/pytest-html", "", "a pytest-html report", "`pytest --junitxml=FILE`"),
)  # fmt: skip


def refusal(head: str) -> NativeReportError | None:
    root = root_element(head)
    if root in _BY_ROOT and _ALSO_NEEDS.get(root, "") in head:
        return _error(*_BY_ROOT[root])
    for start, keys, kind, way_out in _BY_CONTENT:
        if re.match(start, head) and all(f'"{key}"' in head for key in keys.split()):
            return _error(kind, way_out)
    return None


def _error(kind: str, way_out: str) -> NativeReportError:
    return NativeReportError(f"flaketui does not read {kind}: write a report with {way_out}")
