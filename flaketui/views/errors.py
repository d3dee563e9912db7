"""Failures grouped by signature, and signatures by family."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from flaketui.history.history import History
from flaketui.history.selection import Selection
from flaketui.model import Run
from flaketui.times import iso
from flaketui.views.view import View


@dataclass
class ErrorGroup:
    """A signature, or a family with its signatures as `members`."""

    history: History
    name: str
    family: str
    hits: dict[tuple[int, int], int | None] = field(default_factory=dict)
    """The message, by execution and test, so that retries count once."""
    members: list["ErrorGroup"] = field(default_factory=list)

    @property
    def failures(self) -> int:
        return len(self.hits)

    @cached_property
    def by_execution(self) -> Counter[int]:
        return Counter(execution for execution, _ in self.hits)

    @cached_property
    def by_test(self) -> Counter[int]:
        return Counter(test for _, test in self.hits)

    @cached_property
    def in_outages(self) -> int:
        outages = self.history.outages
        if not outages:
            return 0
        run_of = self.history.run_of
        return sum(n for key, n in self.by_execution.items() if run_of[key].key in outages)

    @cached_property
    def tests(self) -> dict[int, int]:
        """Failures by test, most first."""
        counts, tests = self.by_test, self.history.tests
        ranked = sorted(counts, key=lambda test: (-counts[test], tests[test].test_id))
        return {test: counts[test] for test in ranked}

    @cached_property
    def runs(self) -> list[Run]:
        keys = {self.history.run_of[execution].key for execution in self.by_execution}
        return [
            self.history.runs[index]
            for index in sorted(self.history.grid.order[key] for key in keys)
        ]

    @property
    def shared_runs(self) -> int:
        """How many runs had it in more than one test."""
        struck = {(self.history.run_of[execution].key, test) for execution, test in self.hits}
        return sum(tests > 1 for tests in Counter(run for run, _ in struck).values())

    def seen(self, last: bool) -> int | None:
        times = [run.started_at for run in self.runs if run.started_at]
        return times[-1 if last else 0] if times else None

    @property
    def example(self) -> str | None:
        """The newest message."""
        run_of, newest = self.history.run_of, self.runs[-1]
        executions = {key for key in self.by_execution if run_of[key].key == newest.key}
        messages = (each for (key, _), each in self.hits.items() if key in executions)
        return self.history.text(max(messages, key=lambda message: message or 0))


def families(selection: Selection, run: Run | None = None) -> list[ErrorGroup]:
    """The most frequent outside outages first. With `run`, of that run alone."""
    history = selection.history
    if run:
        found = history.failures_in(history.executions_in(run))
        failures = [each for each in found if each.test in selection.by_key]
    elif selection.narrowed:
        by_test = history.failures_by_test
        failures = [each for row in selection.tests for each in by_test.get(row.key, ())]
    else:
        failures = history.failures
    if wanted := selection.picked_by.asked_for("error"):
        messages = history.error_search.messages_with(wanted)
        failures = [each for each in failures if each.message in messages]
    signatures = history.signatures(failures)
    if None in signatures:
        # pytest keeps no message for an attempt that it ran again, so the last attempt's is used.
        explained = {(each.execution, each.test) for each in failures if each.message is not None}
        failures = [
            each
            for each in failures
            if each.message is not None or (each.execution, each.test) not in explained
        ]
    groups: dict[str, ErrorGroup] = {}
    for execution, test, _, message in failures:
        signature = signatures[message]
        if signature.text not in groups:
            groups[signature.text] = ErrorGroup(history, signature.text, signature.family)
        groups[signature.text].hits[execution, test] = message
    by_family: dict[str, ErrorGroup] = {}
    for group in _ranked(groups.values()):
        family = by_family.setdefault(group.family, ErrorGroup(history, group.family, group.family))
        family.members.append(group)
        family.hits.update(group.hits)
    return _ranked(by_family.values())


def _ranked(groups: Collection[ErrorGroup]) -> list[ErrorGroup]:
    return sorted(
        groups, key=lambda each: (each.in_outages - each.failures, -each.failures, each.name)
    )


def signatures(selection: Selection) -> list[ErrorGroup]:
    return [member for family in families(selection) for member in family.members]


def groups(selection: Selection) -> list[ErrorGroup]:
    """The rows of the table: families, or signatures if the filter picks a run or a commit."""
    one_run = any(term.key in ("run", "commit") for term in selection.history.scope.terms)
    return signatures(selection) if one_run else families(selection)


VIEW: View[ErrorGroup] = View(
    "errors",
    signatures,
    {
        "signature": lambda group: group.name,
        "family": lambda group: group.family,
        "failures": lambda group: group.failures,
        "test_ids": lambda group: [group.history.tests[test].test_id for test in group.tests],
        "first_seen": lambda group: iso(group.seen(last=False)),
        "last_seen": lambda group: iso(group.seen(last=True)),
        "example": lambda group: group.example,
        "in_outages": lambda group: group.in_outages,
        "runs": lambda group: len(group.runs),
        "shared_runs": lambda group: group.shared_runs,
    },
)
