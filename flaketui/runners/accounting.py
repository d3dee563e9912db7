"""Whether quarantined tests fully account for the exit code of a runner that has no plugin.

An exit code says only that something failed, so any sign of another cause leaves it as it is.
"""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from flaketui.identity.stand_ins import is_stand_in
from flaketui.model import Report
from flaketui.runners.process import Ended
from flaketui.text import count, one_line, printable

# Most runners exit 1 for failed tests, and Mocha with their number.
_OWN_CODES = {"nextest": 100, "ctest": 8}
_STOPS_EARLY = re.compile(
    r"(?<!\S)(?:-x|-b|--bail|--exitfirst|--maxfail|--max-fail\w*|--?fail-?fast|--stop-on-\w+"
    r"|--stepwise|--sw|-D[\w.]*skipAfterFailureCount)(?![\w-])(?!=(?:0|false)\b)"
)
_SET_TO_STOP = re.compile(
    r"""\b(?:bail|fail_?-?fast|stopOnFailure)["']?\s*[:=]\s*["']?(?:true|[1-9])|^--(?:bail|fail-fast)""",
    re.IGNORECASE | re.MULTILINE,
)
_CONFIGS = (
    ".mocharc*",
    "jest.config.*",
    "vite*.config.*",
    "package.json",
    ".rspec",
    "phpunit.xml*",
)
_LATER_STEP = re.compile(
    r"\b(?:\w*test|jest|mocha|rspec|phpunit|gotestsum|mvnw?|gradlew?)\b[^&]*&&"
)
_OTHER_TROUBLE = re.compile(
    r"(?i:coverage)[^\n]{0,100}(?:threshold|not met|does not meet|not reached|below the)"
    r"|threshold[^\n]{0,60}not met|Unhandled (?:Errors?|Rejections?)|Test suite failed to run"
    r"|errors? occurred outside of examples|stopping after \d+ failures?|maximum allowed failures"
    r"|crashed while running|Segmentation fault|\[build failed\]|^panic: |COMPILATION ERROR"
    r"|^\[INFO\] .* \.+ SKIPPED$|VM crash|tests? (?:was|were) not run|test run was aborted"
    r"|^(?:ℹ|#) cancelled [1-9]|\d+ did not run|obsolete",
    re.MULTILINE,
)
# What reports say when the failure is not that of the test which they list.
_NOT_THE_TEST = re.compile(
    r"failed on teardown|crashed while running|worker process exited|cancelledByParent"
)


def why_unexcused(
    command: Sequence[str],
    ended: Ended,
    reports: Sequence[Report],
    excused: Collection[str],
    folder: Path,
) -> str | None:
    """None when the command would have passed but for the excused tests."""
    failed = [each for report in reports for each in report.results if each.outcome == "failed"]
    if not reports:
        return "it wrote no new report that flaketui reads"
    if any(report.error for report in reports):
        return "the runner itself reported an error"
    if not failed:
        return "no test failed, so something else did"
    if others := {each.test.test_id for each in failed} - set(excused):
        return f"{count(len(others), 'test')} failed outside the quarantine"
    for result in failed:
        if is_stand_in(result.test) or _NOT_THE_TEST.search(result.attempts[-1].message or ""):
            return f"the failure of {result.test.title} may have kept other tests from running"
    runners = {report.runner or "" for report in reports}
    if ended.code not in {1, *map(_OWN_CODES.get, runners), len(failed) * ("mocha" in runners)}:
        return f"{ended.code} is not the exit code for failed tests"
    line = _with_script(command, folder)
    if _STOPS_EARLY.search(line) or any(map(_SET_TO_STOP.search, _configs(folder))):
        return "it is set to stop at a failure, so tests may not have run"
    if _LATER_STEP.search(line):
        return "the steps after its && did not run: give flaketui the test command alone"
    if sign := _OTHER_TROUBLE.search(printable(ended.output)):
        return f"its output says {one_line(sign[0])!r}"
    return None


def _with_script(command: Sequence[str], folder: Path) -> str:
    """With what `npm test` and the like stand for."""
    line = " ".join(command)
    if Path(command[0]).stem in ("npm", "yarn", "pnpm", "bun"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            scripts = json.loads((folder / "package.json").read_bytes())["scripts"]
            names = [word for word in command[1:] if word in scripts] or ["test"]
            line += f" {scripts[names[0]]}" + " &&" * (f"post{names[0]}" in scripts)
    return line


def _configs(folder: Path) -> list[str]:
    files = (file for pattern in _CONFIGS for file in folder.glob(pattern))
    return [file.read_text(errors="replace") for file in files if file.is_file()]
