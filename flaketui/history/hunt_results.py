"""What hunts have found, as views read it, and which failures a hunt's cause explains."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from flaketui.analysis.error_matching import is_among
from flaketui.analysis.signatures import headline_of
from flaketui.analysis.verdicts import Assessment, EnvironmentVerdict
from flaketui.history.history import History
from flaketui.model import FAILED, FLAKY, SuiteExecution
from flaketui.store import queries
from flaketui.times import iso


class _Count(Struct, frozen=True):
    failed: int = 0
    runs: int = 0


def counts_sentence(cause: str, failing: Sequence[int], control: Sequence[int]) -> str:
    """`failing` and `control` are each a number of failures, and then a number of runs."""
    under, otherwise = (f"{failed:,} of {runs:,}" for failed, runs in (failing, control))
    if not control[1]:
        return f"It failed {under} runs."
    if cause == "needs":
        return f"It failed {under} runs alone, and {otherwise} after."
    return f"It failed {under} runs that way, and {otherwise} otherwise."


class _State(Struct, frozen=True):
    name: str
    file: str | None = None
    line: int | None = None


class HuntResult(Struct, frozen=True):
    """The part of `hunt.finding.Finding` that views need. Older releases stored fewer fields."""

    cause: str
    sentence: str
    failing: _Count = _Count()
    control: _Count = _Count()
    culprits: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    state: tuple[_State, ...] = ()
    patch: str | None = None
    found_at: int | None = None
    verified: bool = False
    """`verify` has since shown this cause fixed."""

    @property
    def summary(self) -> str:
        fixed = " That has since been fixed." if self.verified else ""
        return f"A hunt found that it {self.sentence}.{fixed}"

    @property
    def evidence(self) -> str:
        return counts_sentence(self.cause, astuple(self.failing), astuple(self.control))

    @property
    def shows_a_flake(self) -> bool:
        """One version of the code both failed and passed, and no fix has been verified since."""
        passed = any(each.failed < each.runs for each in (self.failing, self.control))
        return passed and self.cause not in ("always", "unknown") and not self.verified

    def reproduced(self, message: str | None) -> bool:
        return bool(message) and is_among(message, self.errors)

    def public(self) -> dict[str, object]:
        return {
            "cause": self.cause,
            "summary": self.summary,
            "culprits": list(self.culprits),
            "with": msgspec.to_builtins(self.failing),
            "without": msgspec.to_builtins(self.control),
            "error": headline_of(self.errors[0]) if self.errors else None,
            "state": list(map(msgspec.to_builtins, self.state)),
            "patch": self.patch,
            "found_at": iso(self.found_at),
            "verified": self.verified,
        }


def hunt_of(history: History, key: int) -> HuntResult | None:
    """The latest hunt that made the test fail, under its present name or a former one."""
    if not history.findings:
        return None
    for test in (history.tests[key], *history.records.former_tests.get(key, ())):
        with suppress(KeyError, msgspec.DecodeError):
            found = msgspec.json.decode(history.findings[test.test_id], type=HuntResult)
            return msgspec.structs.replace(found, verified=test.test_id in history.verified)
    return None


def explains_latest_failure(history: History, assessment: Assessment, hunt: HuntResult) -> bool:
    """True also of a test with no failure to explain."""
    places = assessment.environments
    executions = filter(None, (_latest_failure(each) for each in places))
    latest = max(executions, key=lambda each: each.run.ordered_at, default=None)
    return latest is None or _reproduced_all(history, assessment.key, [latest], hunt)


def explains_breakage(history: History, assessment: Assessment, hunt: HuntResult) -> bool:
    """Whether a test that keeps failing is known to do so only under the hunt's condition.

    The hunt must have seen it pass after the failures began, since a real breakage that came later
    may well trip the same assertion.
    """
    places = assessment.having("broken") or assessment.having("flaky")
    if not (hunt.shows_a_flake and places):
        return False
    began = [e.breakage.runs[0].ordered_at for e in assessment.having("broken") if e.breakage]
    if began and max(began) > (hunt.found_at or _first_hunt(history, assessment.key)):
        return False
    latest = filter(None, map(_latest_failure, places))
    return _reproduced_all(history, assessment.key, latest, hunt)


def _first_hunt(history: History, key: int) -> int:
    """Stands in for the time that older releases did not store. The finding is no older."""
    own = (each for each in history.trials if each.marks[key : key + 1].strip())
    return min((each.run.ordered_at for each in own), default=0)


def _latest_failure(place: EnvironmentVerdict) -> SuiteExecution | None:
    column = max(map(place.evidence.row.rfind, (FAILED, FLAKY)))
    return place.evidence.history.executions[column] if column >= 0 else None


def _reproduced_all(
    history: History, key: int, executions: Iterable[SuiteExecution], hunt: HuntResult
) -> bool:
    messages = [each.message for each in history.failures_in(executions, [key])]
    texts = queries.texts(history.store, filter(None, messages))
    return bool(messages) and all(hunt.reproduced(texts.get(each or 0)) for each in messages)
