"""The tests that a filter picks from a history."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from flaketui import runners
from flaketui.analysis.changes import Change
from flaketui.analysis.grid import picker
from flaketui.analysis.plan import Advice, advise
from flaketui.analysis.reasons import reason_for, where_label
from flaketui.analysis.verdicts import Assessment
from flaketui.errors import FlaketuiError
from flaketui.history import cache, hunt_results
from flaketui.history.filters import FIGURES, Filter, FilterTerm, bound
from flaketui.history.history import History
from flaketui.history.window import Since
from flaketui.model import TREND_STEPS, Run, SuiteExecution, Test, Totals, VerdictRow, full_name
from flaketui.store.verdicts import CacheState
from flaketui.text import TITLE_SEPARATOR
from flaketui.workspace.project import pytest_node
from flaketui.workspace.quarantine import Quarantined

_TROUBLED = ("broken", "flaky", "recovered")
_ROW_KEYS = ("incident", "change", "error")
"""These also choose among the rows of the views that list incidents, changes or failures."""
_TEST_ID = re.compile("[0-9a-f]{12}")
_NO_FILTER = Filter()


class TestRow:
    """A test's assessment, with what the project knows about it."""

    def __init__(self, history: History, assessment: Assessment) -> None:
        self.history = history
        self.assessment = assessment
        self.key = assessment.key
        self.test = test = assessment.test
        self.troubled = (
            bool(assessment.flakes or assessment.failures) or assessment.verdict in _TROUBLED
        )
        self.owners = history.project.owners_of(test)
        self.searchable = f"{test.file}{TITLE_SEPARATOR}{test.title} {test.tags or ''}".casefold()

    @property
    def quarantine(self) -> Quarantined | None:
        return self.history.quarantined.get(self.test.test_id)

    @property
    def quarantined(self) -> bool:
        return self.quarantine is not None

    @property
    def former_tests(self) -> list[Test]:
        return self.history.records.former_tests.get(self.key, [])

    @property
    def advice(self) -> Advice | None:
        quarantined, hunt = self.quarantine is not None, self.hunt
        advice = advise(self.assessment, quarantined, self.verified_fix, self.is_hunted_flake)
        if advice and hunt and not hunt.verified and self.hunt_fits:
            return advice._replace(reason=f"{advice.reason} {hunt.summary}")
        return advice

    @cached_property
    def hunt(self) -> hunt_results.HuntResult | None:
        return hunt_results.hunt_of(self.history, self.key)

    @cached_property
    def hunt_fits(self) -> bool:
        """A hunt reproduced the error of its latest failure, if it has one."""
        hunt = self.hunt
        return bool(
            hunt and hunt_results.explains_latest_failure(self.history, self.assessment, hunt)
        )

    @cached_property
    def is_hunted_flake(self) -> bool:
        """However often it fails, a hunt has shown that the same code can pass."""
        hunt = self.hunt
        return bool(hunt and hunt_results.explains_breakage(self.history, self.assessment, hunt))

    @property
    def is_broken(self) -> bool:
        """It keeps failing, and no hunt shows that to be a flake."""
        return self.assessment.verdict == "broken" and not self.is_hunted_flake

    @property
    def changes(self) -> list[Change]:
        return self.history.changes_of(self.assessment)

    @property
    def all_changes(self) -> list[Change]:
        """In its speed too, which takes reading every duration."""
        slower = self.history.slowdowns.get(self.key)
        return [*self.changes, slower] if slower else self.changes

    @property
    def verdict_words(self) -> list[str]:
        """What `verdict:` and `class:` find it by."""
        found = self.assessment
        others = found.verdict_class, found.gone and "gone", self.quarantined and "quarantined"
        return [*found.states, *(each for each in others if isinstance(each, str))]

    @property
    def burn_in(self) -> str | None:
        if self.test.runner not in runners.names():
            return None
        return shlex.join(["flaketui", "verify", self.test.test_id])

    @property
    def verified_fix(self) -> str | None:
        """The evidence that `verify` gave, unless the test has failed since."""
        proofs = self.history.verified
        tests = (self.test, *self.former_tests) if proofs else ()
        proof = max(filter(None, (proofs.get(each.test_id) for each in tests)), default=None)
        return proof.evidence if proof and proof.at > self.assessment.last_trouble else None

    @cached_property
    def verdict_row(self) -> VerdictRow:
        found, recovery = self.assessment, self.assessment.recovery
        affected_flakes, affected_results = found.fraction
        return VerdictRow(
            key=self.key,
            test=self.test,
            verdict=found.verdict,
            verdict_class=found.verdict_class,
            evidence=list(found.flake_kinds),
            results=found.results,
            flakes=len(found.flakes),
            failures=found.failures,
            affected_flakes=affected_flakes,
            affected_results=affected_results,
            wasted_ms=found.wasted_ms,
            red_runs=len(found.red_runs),
            proven=found.proven,
            reason=reason_for(found),
            where_text=str(found.where) if found.where else None,
            where_label=where_label(found),
            clean_streak=recovery.clean if recovery else None,
            clean_needed=recovery.needed if recovery else None,
            burn_in=self.burn_in if found.verdict == "flaky" else None,
            quarantined=self.quarantined,
            gone=found.gone,
            fail_chance=found.fail_chance and round(found.fail_chance, 4),
            flaky_somewhere=found.flaky_somewhere,
            long_broken=found.long_broken,
            owners=list(self.owners),
            trend=self.history.trend_of(found, TREND_STEPS),
        )

    @property
    def _ids(self) -> str:
        return " ".join(test.test_id for test in (self.test, *self.former_tests))

    @cached_property
    def texts(self) -> dict[str, str]:
        """What each key of the filter searches."""
        return {
            "": self.searchable,
            "owner": " ".join(self.owners).casefold() or "none unknown",
            "file": f"{self.test.file} {self.test.path or ''}".casefold(),
            "tag": (self.test.tags or "").casefold(),
            "id": self._ids,
        }

    def matches(self, term: FilterTerm) -> bool:
        found = self.assessment
        if not term.key:
            hit = term.values[0] in self.searchable or term.values[0] in self._ids.split()
        elif term.key in FIGURES:
            hit = bound(term.key, term.values[0])(found)
        elif term.key == "incident":
            named = (each for each in self.history.all_incidents if each.id in term.values)
            hit = any(self.key in each.tests for each in named)
        elif term.key == "change":
            hit = any(change.kind in term.values for change in self.all_changes)
        elif term.key == "error":
            hit = self.key in self.history.error_search.executions_by_test(term.values)
        elif term.key in ("verdict", "class"):
            hit = any(value in term.values for value in self.verdict_words)
        else:
            hit = any(value in self.texts[term.key] for value in term.values)
        return hit != term.negated


class Selection:
    def __init__(
        self,
        history: History,
        tests: list[TestRow] | None = None,
        whole: "Selection | None" = None,
        picked_by: Filter = _NO_FILTER,
    ) -> None:
        self.history = history
        self.whole = whole or self
        """Every test of the history."""
        self.picked_by = picked_by
        """The terms that chose these tests. Some views choose their own rows by them too."""
        self.names_incident = bool(picked_by.asked_for("incident"))
        """The filter asks for an incident's tests, so views do not fold them into one row."""
        if tests is not None:
            self.tests = tests

    @cached_property
    def tests(self) -> list[TestRow]:
        """Worst first. This judges every test, so views that only list results avoid it."""
        return [TestRow(self.history, found) for found in self.history.assessments]

    @classmethod
    def read(
        cls, history: History, since: Since | str, terms: str, reach: Run | None = None
    ) -> "Selection":
        wanted = Filter.parse(terms)
        since = Since.parse(since) if isinstance(since, str) else since
        return cls(history.within(since, wanted.scope, reach)).filtered(wanted)

    @cached_property
    def cache_state(self) -> CacheState | None:
        """Set if the database's cache holds exactly these tests, in this order."""
        return cache.state_if_current(self.history) if self is self.whole else None

    @cached_property
    def totals(self) -> Totals:
        return self.cache_state.totals if self.cache_state else self.count_totals()

    def count_totals(self) -> Totals:
        troubled = [row.assessment for row in self.troubled]
        verdicts = Counter(state for each in troubled for state in each.states)
        flaking = [each for each in troubled if each.flakes]
        history = self.history
        return Totals(
            tests=len(self.tests),
            flaky=verdicts["flaky"],
            broken=verdicts["broken"],
            recovered=verdicts["recovered"],
            runs=len(history.runs),
            outages=sum(run.key in history.outages for run in history.runs),
            wasted_ms=sum(each.wasted_ms or 0 for each in flaking),
            red_runs=len({run for each in flaking for run in each.red_runs}),
        )

    def leaderboard(self) -> Iterator[VerdictRow]:
        """From the cache if it is current, so that no test has to be judged."""
        shown = 0
        if state := self.cache_state:
            for row in cache.rows(self.history.store, state):
                shown += 1
                yield row
        # The cache ends early only if another process has replaced it meanwhile.
        if not state or shown < state.totals.tests:
            yield from (row.verdict_row for row in self.tests[shown:])

    @property
    def is_empty(self) -> bool:
        """Answers without judging the tests, unless a filter has picked among them."""
        if self is not self.whole:
            return not self.tests
        if self.cache_state:
            return not self.cache_state.totals.tests
        return not any(each.marks.strip() for each in self.history.listed_executions)

    @property
    def narrowed(self) -> bool:
        return self is not self.whole and len(self.tests) < len(self.whole.tests)

    @cached_property
    def troubled(self) -> list[TestRow]:
        """Those that failed or flaked, in the window or shortly before it."""
        return [row for row in self.tests if row.troubled]

    @cached_property
    def by_key(self) -> dict[int, TestRow]:
        return {row.key: row for row in self.tests}

    @cached_property
    def by_id(self) -> dict[str, TestRow]:
        return {row.test.test_id: row for row in self.tests}

    def filtered(self, wanted: Filter) -> "Selection":
        if not wanted.test_terms:
            return self
        tests = self.tests
        for term in wanted.test_terms:
            if term.key or _TEST_ID.fullmatch(word := term.values[0]):
                tests = [row for row in tests if row.matches(term)]
            else:  # the same as `matches`, but fast enough for each keystroke
                tests = [row for row in tests if (word in row.searchable) != term.negated]
        if len(tests) == len(self.tests) and not any(map(wanted.asked_for, _ROW_KEYS)):
            return self
        return Selection(self.history, tests, self.whole, self.picked_by + wanted)

    def only(self, keys: Iterable[int]) -> "Selection":
        tests = [self.by_key[key] for key in keys if key in self.by_key]
        return Selection(self.history, tests, self.whole, self.picked_by)

    def named(self, text: str) -> "Selection":
        keys = {test: row.key for row in self.tests for test in (row.test, *row.former_tests)}
        found = {keys[test] for test in named_among(list(keys), text)}
        if not found:
            raise FlaketuiError(
                f"no test matches {text!r} in this window ({self.history.window.since.label}): "
                "`flaketui export tests --since all` lists them"
            )
        return self.only(row.key for row in self.tests if row.key in found)

    def one(self, text: str) -> TestRow:
        rows = self.named(text).tests
        the_only([row.test for row in rows], text)
        return rows[0]

    def has_wanted_error(self, execution: SuiteExecution, test: int) -> bool:
        """Whether this result has an error that `error:` asks for. True without that term."""
        if not (wanted := self.picked_by.asked_for("error")):
            return True
        return execution.key in self.history.error_search.executions_by_test(wanted).get(test, ())

    def marks_in(self, execution: SuiteExecution) -> bytes:
        """The execution's marks for these tests, in no useful order."""
        if not self.narrowed:
            return execution.marks
        return self._pick(execution.marks.ljust(self._width))

    @cached_property
    def _width(self) -> int:
        return max(self.by_key, default=0) + 1

    @cached_property
    def _pick(self) -> Callable[[bytes], bytes]:
        return picker(sorted(self.by_key))


def named_among(tests: list[Test], text: str) -> list[Test]:
    """The tests that match an id, a title or a part of one. The most exact kind of match wins."""
    wanted = text.strip().casefold()
    words = wanted.replace("::", " ").split()
    readings: tuple[Callable[[Test], bool], ...] = (
        lambda test: len(wanted) >= 6 and test.test_id.startswith(wanted),
        lambda test: text in (test.title, full_name(test)),
        lambda test: test.runner == "pytest" and text == pytest_node(test),
        lambda test: test.title.casefold().split(TITLE_SEPARATOR)[-1] == wanted,
        lambda test: wanted in full_name(test).casefold(),
        lambda test: all(word in full_name(test).casefold() for word in words),
    )
    return next(filter(None, (list(filter(reading, tests)) for reading in readings)), [])


def the_only(tests: list[Test], text: str) -> Test:
    if len(tests) > 1:
        listed = "".join(f"\n  {test.test_id}  {full_name(test)}" for test in tests[:10])
        raise FlaketuiError(f"{len(tests)} tests match {text!r}: give one's id{listed}")
    return tests[0]
