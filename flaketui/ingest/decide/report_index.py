"""Indexes a run's reports by test, so that a new report is compared only with those it overlaps."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import chain

from flaketui.ingest.decide import overlap
from flaketui.ingest.decide.pending import PendingReport, Setting


@dataclass(eq=False, slots=True)
class _Link:
    """A linked list of the reports that hold a test, latest first. Tests that are in the same
    reports share one list."""

    report: PendingReport
    earlier: "_Link | None"


class ReportIndex:
    """Indexes a growing list of reports lazily, when it is queried."""

    def __init__(self, reports: list[PendingReport]) -> None:
        self._reports = reports
        self._by_test: dict[Setting, dict[str, _Link]] = defaultdict(dict)
        self._by_unloaded: dict[str, list[PendingReport]] = defaultdict(list)
        self._by_package: dict[str, list[PendingReport]] = defaultdict(list)
        self._tests_indexed = self._unloaded_indexed = self._packages_indexed = 0

    def last(self, report: PendingReport) -> list[PendingReport]:
        """The latest report to hold each of this report's tests, oldest first."""
        return sorted({link.report for link in self._links(report)}, key=lambda each: each.order)

    def sharing(self, report: PendingReport) -> dict[PendingReport, int]:
        """The reports that share tests with this one, each with the number shared."""
        shared: dict[PendingReport, int] = {}
        link: _Link | None
        for link, tests in self._links(report).items():
            while link:
                shared[link.report] = shared.get(link.report, 0) + tests
                link = link.earlier
        return shared

    def load_failure_matches(self, report: PendingReport) -> set[PendingReport]:
        """The reports that failed to load what this one ran, or ran what it failed to load."""
        for each in self._reports[self._unloaded_indexed :]:
            for name in each.unloaded:
                self._by_unloaded[name].append(each)
        self._unloaded_indexed = len(self._reports)
        packages = report.packages if self._by_unloaded else ()
        found = [self._by_unloaded.get(package, ()) for package in packages]
        if report.unloaded:
            for each in self._reports[self._packages_indexed :]:
                for package in each.packages:
                    self._by_package[package].append(each)
            self._packages_indexed = len(self._reports)
            found += (self._by_package.get(name, ()) for name in report.unloaded)
        return {each for each in chain(*found) if overlap.failed_to_load_other(each, report)}

    def _links(self, report: PendingReport) -> dict[_Link, int]:
        """The lists for this report's tests, each with the number of its tests that use that
        list."""
        if len(self._reports) < 2:  # as in most runs, which then need no index
            shared = {_Link(each, None): report.tests_shared_with(each) for each in self._reports}
            return {link: tests for link, tests in shared.items() if tests}
        self._index_tests()
        links: Counter[_Link | None] = Counter()
        for setting, tests in report.test_ids.items():
            links.update(map(self._by_test[setting].get, tests))
        return {link: tests for link, tests in links.items() if link}

    def _index_tests(self) -> None:
        for report in self._reports[self._tests_indexed :]:
            for setting, tests in report.test_ids.items():
                held = self._by_test[setting]
                before = list(map(held.get, tests))
                after = {link: _Link(report, link) for link in set(before)}
                held.update(zip(tests, map(after.__getitem__, before), strict=True))
        self._tests_indexed = len(self._reports)
