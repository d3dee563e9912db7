"""What an import did, and what it has to tell the user."""

from dataclasses import dataclass, field
from typing import NamedTuple

from flaketui.errors import NativeReportError, NotAReportError
from flaketui.ingest.discover import Refusal
from flaketui.ingest.write import WriteOutcome
from flaketui.store.codecs import StoredReport
from flaketui.store.database import Store
from flaketui.store.reports import ReportTable
from flaketui.text import count, one_line

_NO_COMMIT = (
    "Some runs have no commit, so red and green on one commit cannot prove a flake there. "
    "Import right after the tests, in CI or in the checkout, or pass --commit."
)


class ReportDecision(NamedTuple):
    """What became of one report, and why."""

    path: str
    duplicate: bool
    results: int
    reason: str
    report: int
    """The key of a report of its run."""
    run: str = ""
    """The run's label, once the import has ended."""


@dataclass
class ImportSummary:
    decisions: list[ReportDecision] = field(default_factory=list)
    passed_over: int = 0
    refused: list[Refusal] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)
    """Messages for the user. A dict serves as an ordered set."""
    retry_advice: dict[str, str | None] = field(default_factory=dict)
    """By a report's content hash."""
    runs: set[int] = field(default_factory=set)
    """The keys of the runs that gained results. Set by `resolve_runs`."""

    @property
    def duplicates(self) -> int:
        return sum(each.duplicate for each in self.decisions)

    @property
    def imported(self) -> int:
        return len(self.decisions) - self.duplicates

    @property
    def results(self) -> int:
        return sum(each.results for each in self.decisions)

    def note(self, *notes: str) -> None:
        self.notes.update(dict.fromkeys(notes))

    def note_earlier_run(self, name: str) -> None:
        self.note(
            f"{name} holds an earlier run than the newest here, so it was not given the flags' "
            "commit, run id or time. Import it by itself to give it its own."
        )

    def pass_over(self, name: str, error: NotAReportError) -> None:
        self.passed_over += 1
        if isinstance(error, NativeReportError):
            self.note(one_line(f"{name} was passed over: {error}."))

    def count_duplicate(self, name: str, stored: StoredReport, reason: str) -> None:
        self.decisions.append(ReportDecision(name, True, 0, reason, stored.key))

    def count_written(self, written: WriteOutcome) -> None:
        self.decisions += (
            ReportDecision(each.report.name, each.duplicate, each.new_results, each.reason, key)
            for each, key in written.decisions
        )
        for one, other, tests in written.namesakes:
            self.note(
                f"{one.name} and {other.name} share {count(tests, 'test')} in one run, so their "
                "results are kept apart. If they are different packages or jobs, name each as you "
                "import it, as with --project api or --env python=3.12."
            )

    def merge(self, other: "ImportSummary") -> None:
        self.decisions += other.decisions
        self.passed_over += other.passed_over
        self.refused += other.refused
        self.notes |= other.notes
        self.retry_advice |= other.retry_advice

    def resolve_runs(self, store: Store) -> None:
        """A later batch may have regrouped an earlier one's reports, so runs are counted last."""
        with store.reading() as sql:
            table = ReportTable(sql)
            runs = {
                each.key: each.run for each in table.with_keys(d.report for d in self.decisions)
            }
            labels = table.labels(set(runs.values()))
            new = (runs.get(each.report) for each in self.decisions if not each.duplicate)
            self.runs = set(filter(None, new))
            records = [[each.record for each in table.of_run(run)] for run in sorted(self.runs)]
        self.decisions = [
            each._replace(run=labels.get(runs.get(each.report, 0), "")) for each in self.decisions
        ]
        for reports in records:
            richest = max(reports, key=lambda each: each.richness)
            self.note(*filter(None, [self.retry_advice.get(richest.content_hash)]))
        if not all(any(each.metadata.commit for each in reports) for reports in records):
            self.note(_NO_COMMIT)
