"""Jest, Vitest and Mocha, with the flags that docs/formats.md gives."""

import shutil
from pathlib import Path

import pytest

from tests.javascript_reports import EXPECTED, JAVASCRIPT, marks, read
from tests.real.running import HERE, shell
from tests.reports import write

COMMANDS = {
    "jest": "JEST_JUNIT_ADD_FILE_ATTRIBUTE=true npx jest --json --outputFile=report.json --reporters=jest-junit",
    "vitest": "npx vitest run --retry 2 --reporter=json --reporter=junit --outputFile.json=report.json --outputFile.junit=junit.xml",
    "mocha": "npx mocha --retries 2 --reporter mocha-junit-reporter --reporter-option mochaFile=junit.xml;"
    "npx mocha --retries 2 --reporter json --reporter-option output=report.json",
}


@pytest.mark.parametrize("runner", COMMANDS)
def test_the_json_shows_retries_under_the_ids_of_the_junit(runner):
    shutil.copytree(JAVASCRIPT / runner / "test", "test")
    Path("node_modules").symlink_to(HERE / "node_modules")
    write("package.json", "{}")
    shell(COMMANDS[runner], code=None)
    report = read("report.json")
    assert marks(report) == EXPECTED[runner]
    [flaky] = [each.test.test_id for each in report.results if each.outcome == "flaky"]
    assert {each.test.test_id: each.outcome for each in read("junit.xml").results}[
        flaky
    ] == "passed"
