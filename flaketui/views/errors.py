"""Failures grouped by signature, and signatures by family."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from flaketui.history.history import History
from flaketui.history.selection import Selection
from flaketui.model import Run, SuiteExecution
from flaketui.times import iso
from flaketui.views.view import View


@dataclass
class Group:
    """A signature, or a family with its signatures as `members`."""

    history: History
    name: str
    family: str
    hits: dict[tuple[int, int], tuple[SuiteExecution, int | None]] = field(default_factory=dict)
    """By execution and test, so that retries count once: the execution, and the message."""
    members: list["Group"] = field(default_factory=list)

    @property
    def failures(self) -> int:
        return len(self.hits)

    @property
    def in_outages(self) -> int:
        return sum(execution.run.key in self.history.outages for execution, _ in self.hits.values())

    @property
    def tests(self) -> dict[int, int]:
        """Failures by test, most first."""
        counts, tests = Counter(test for _, test in self.hits), self.history.tests
        return dict(sorted(counts.items(), key=lambda each: (-each[1], tests[each[0]].test_id)))

    @property
    def runs(self) -> list[Run]:
        keys = {execution.run.key for execution, _ in self.hits.values()}
        return [
            self.history.runs[index]
            for index in sorted(self.history.grid.order[key] for key in keys)
        ]

    @property
    def shared_runs(self) -> int:
        """Runs in which it struck more than one test."""
        struck = {(execution.run.key, test) for (_, test), (execution, _) in self.hits.items()}
        return sum(tests > 1 for tests in Counter(run for run, _ in struck).values())

    def seen(self, last: bool) -> int | None:
        times = [run.started_at for run in self.runs if run.started_at]
        return times[-1 if last else 0] if times else None

    @property
    def example(self) -> str | None:
        """The newest message."""
        order = self.history.grid.order
        _, message = max(self.hits.values(), key=lambda hit: (order[hit[0].run.key], hit[1] or 0))
        return self.history.text(message)


def families(selection: Selection, run: Run | None = None) -> list[Group]:
    """The most frequent first, an outage's failures aside. With `run`, of that run alone."""
    history = selection.history
    shown = history.executions_in(run) if run else history.executions
    executions = {execution.key: execution for execution in shown}
    if run:
        found = history.failures_in(shown)
        failures = [each for each in found if each.test in selection.by_key]
    else:
        by_test = history.failures_by_test
        failures = [each for row in selection.tests for each in by_test.get(row.key, ())]
    # pytest keeps no message for an attempt that it ran again; the last attempt's speaks for it.
    explained = {each[:2] for each in failures if each.message is not None}
    signatures = history.signatures(failures)
    groups: dict[str, Group] = {}
    for execution, test, _, message in failures:
        if message is not None or (execution, test) not in explained:
            family, name, _ = signatures[message]
            if name not in groups:
                groups[name] = Group(history, name, family)
            groups[name].hits[execution, test] = executions[execution], message
    by_family = defaultdict(list)
    for group in _ranked(groups.values()):
        by_family[group.family].append(group)
    joined = []
    for name, members in by_family.items():
        hits = {key: hit for each in members for key, hit in each.hits.items()}
        joined.append(Group(history, name, name, hits, members))
    return _ranked(joined)


def _ranked(groups: Collection[Group]) -> list[Group]:
    return sorted(
        groups, key=lambda each: (each.in_outages - each.failures, -each.failures, each.name)
    )


def signatures(selection: Selection) -> list[Group]:
    return [member for family in families(selection) for member in family.members]


def groups(selection: Selection) -> list[Group]:
    """For people: families, but within one run or commit each signature is its own cause."""
    one_run = any(term.key in ("run", "commit") for term in selection.history.scope.terms)
    return signatures(selection) if one_run else families(selection)


VIEW: View[Group] = View(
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
