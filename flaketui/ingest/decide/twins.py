"""Joins twins: reports of one test execution in different formats, such as JUnit and JSON.

The richer format keeps the results, and takes any metadata and evidence that only the other has.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from flaketui.ingest.decide.pending import PendingReport
from flaketui.model import Attempt, ReportRecord, Result, RunMetadata, agree
from flaketui.readers import FORMATS
from flaketui.text import TITLE_SEPARATOR
from flaketui.times import SECOND

SAME_MOMENT = 2 * SECOND
"""A report's clock and its twin's differ by rounding."""
# Formats disagree on a few names and outcomes.
_MIN_AGREEMENT = 0.8
# Their reporters agree on a test's words, and not on its file or separators.
_LOOSELY_NAMED = {"jest", "mocha", "vitest"}

_Name = tuple[str, str | None, int]
TwinReasons = dict[object, tuple[str, int]]
"""For each new report that has a twin: the reason, and how many results only it brought."""


def join_twins(reports: list[PendingReport]) -> tuple[list[list[PendingReport]], TwinReasons]:
    """Groups of reports that must share a run, the richest of each first."""
    joiner = _Joiner(reports)
    for cluster in _overlapping(reports):
        formats = {each.record.format for each in cluster}
        if len(cluster) > 1 and (len(formats) > 1 or FORMATS[formats.pop()].grows):
            joiner.join(cluster)
    return joiner.groups(), joiner.reasons


def _overlapping(reports: list[PendingReport]) -> Iterator[list[PendingReport]]:
    cluster: list[PendingReport] = []
    until = 0
    for report in sorted(reports, key=lambda each: each.record.begins):
        if cluster and report.record.begins > until + SAME_MOMENT:
            yield cluster
            cluster = []
        until = max(until, report.record.ends) if cluster else report.record.ends
        cluster.append(report)
    yield cluster


def _richest_first(report: PendingReport) -> tuple[object, ...]:
    attempts = sum(len(each.detail) or 1 for each in report.results)
    return -report.record.richness, -attempts, not report.stored, report.order


class _Joiner:
    def __init__(self, reports: list[PendingReport]) -> None:
        self._reports = {each.identity: each for each in reports}
        self._names: dict[object, dict[_Name, Result]] = {}
        self.reasons: TwinReasons = {}

    def join(self, cluster: list[PendingReport]) -> None:
        reports_by_name: dict[str, list[object]] = defaultdict(list)
        # A richer report is rewritten once, however many small twins it has.
        poorer: dict[object, list[PendingReport]] = defaultdict(list)
        for report in sorted(cluster, key=_richest_first):
            words = {_loose_name(result) for result in report.results}
            candidates = dict.fromkeys(each for word in words for each in reports_by_name[word])
            scored = [(self._similarity(self._reports[each], report), each) for each in candidates]
            # A report may have several twins, one for each shard. If two of them hold the same test
            # they are different executions, and the closer match wins.
            for score, identity in sorted(
                scored, key=lambda each: (-each[0], self._reports[each[1]].order)
            ):
                if score and (given := self._take_shared_results(report, self._reports[identity])):
                    poorer[identity].append(given)
                    report = self._reports[report.identity]
            for word in {_loose_name(result) for result in report.results}:
                reports_by_name[word].append(report.identity)
        for identity, twins in poorer.items():
            self._reports[identity] = _enriched(self._reports[identity], twins)

    def _pairs(self, richer: PendingReport, poorer: PendingReport) -> list[tuple[Result, int]]:
        """Each of the richer's results that the poorer has too, with its index there."""
        if richer.identity not in self._names:
            self._names[richer.identity] = {_name(richer, each): each for each in richer.results}
        names = self._names[richer.identity]
        results = _with_test_names_of(richer, poorer)
        found = {
            name: index
            for index, each in enumerate(results)
            if (name := _name(poorer, each)) in names
        }
        return [(names[name], index) for name, index in found.items()]

    def _similarity(self, richer: PendingReport, poorer: PendingReport) -> float:
        """0 unless they report the same execution. A higher score is a closer match."""
        mine, theirs = richer.record, poorer.record
        same_format = mine.format == theirs.format
        if (
            (same_format and not (FORMATS[mine.format].grows and _began_together(mine, theirs)))
            or min(mine.ends, theirs.ends) + SAME_MOMENT < max(mine.begins, theirs.begins)
            or not agree(mine.runner, theirs.runner)
            or _stated(richer).contradicts(_stated(poorer))
        ):
            return 0
        pairs = [(result, poorer.results[index]) for result, index in self._pairs(richer, poorer)]
        if not pairs or len(pairs) < min(len(richer.results), len(poorer.results)) * _MIN_AGREEMENT:
            return 0
        if same_format:  # the same report at two stages, so a result may have gained attempts
            return 2 if all(_same_first_attempt(a, b) for a, b in pairs) else 0
        agreeing = sum((a.outcome == "failed") == (b.outcome == "failed") for a, b in pairs)
        if agreeing < len(pairs) * _MIN_AGREEMENT:
            return 0
        timed = [
            (a.duration_ms, b.duration_ms) for a, b in pairs if a.duration_ms and b.duration_ms
        ]
        equal = sum(abs(a - b) <= 1 for a, b in timed) / len(timed) if timed else 0
        beside = mine.place == theirs.place or mine.metadata.run_id == (
            theirs.metadata.run_id or ""
        )
        comparable = timed and not any(FORMATS[each.format].own_clock for each in (mine, theirs))
        at_once = abs(mine.begins - theirs.begins) <= SAME_MOMENT
        return 1 + equal if equal >= 0.5 or (beside and (at_once or not comparable)) else 0

    def _take_shared_results(
        self, poorer: PendingReport, richer: PendingReport
    ) -> PendingReport | None:
        """Removes the shared results from the poorer report, and returns them with the richer
        report's test names."""
        # The match is a guess, so keep any failure that only the poorer report has.
        shared = {
            index: result
            for result, index in self._pairs(richer, poorer)
            if poorer.results[index].outcome != "failed" or result.outcome in ("failed", "flaky")
        }
        if not shared:
            return None
        results = poorer.slotted
        record = replace(poorer.record, twin_of=poorer.record.twin_of or richer.record.content_hash)
        left = [each for index, each in enumerate(results) if index not in shared]
        self._reports[poorer.identity] = poorer.updated(record, left)
        if not poorer.stored:
            reason = f"it is the same execution as {richer.name}, which says more"
            self.reasons[poorer.identity] = reason, len(left)
        elif not richer.stored:
            _, new = self.reasons.get(richer.identity, ("", len(richer.results)))
            reason = f"it is the same execution as {poorer.name}, and says more"
            self.reasons[richer.identity] = reason, max(new - len(shared), 0)
        given = [results[index]._replace(test=result.test) for index, result in shared.items()]
        return replace(poorer, results=given, in_order=False)

    def groups(self) -> list[list[PendingReport]]:
        reports = list(self._reports.values())
        by_hash: dict[str, list[PendingReport]] = defaultdict(list)
        for report in reports:
            by_hash[report.record.content_hash].append(report)

        def richest(report: PendingReport) -> PendingReport:
            seen = {report.identity}
            # A file may be stored several times, once for each run id that it was imported with.
            while twins := [
                each
                for each in by_hash.get(report.record.twin_of or "", ())
                if each.identity not in seen and not _stated(each).contradicts(_stated(report))
            ]:
                report = min(twins, key=lambda each: each.order)
                seen.add(report.identity)
            return report

        groups: dict[object, list[PendingReport]] = defaultdict(list)
        for report in reports:
            groups[richest(report).identity].append(report)
        return [sorted(each, key=_richest_first) if each[1:] else each for each in groups.values()]


def _same_first_attempt(one: Result, other: Result) -> bool:
    mine, theirs = one.attempts[0], other.attempts[0]
    return (mine.status, mine.duration_ms) == (theirs.status, theirs.duration_ms) and agree(
        one.slot and one.slot.started_at, other.slot and other.slot.started_at
    )


def _began_together(one: ReportRecord, other: ReportRecord) -> bool:
    """Whether they started together, allowing for two reporters reading the clock a moment
    apart."""
    first, second = sorted((one, other), key=lambda each: each.begins)
    return second.begins - first.begins <= min(SAME_MOMENT, (first.ends - first.begins) // 2)


def _stated(report: PendingReport) -> RunMetadata:
    """The metadata, without a run id or OS that came only from the importing job."""
    return replace(report.metadata, run_id=report.claims.run_id, os=report.claims.os)


def _name(report: PendingReport, result: Result) -> _Name:
    """A key that matches a result across formats. Not all of them give the browser or the OS."""
    project = report.metadata.project and report.metadata.applied_to(result.environment).project
    return result.test.test_id, project or result.environment.project, result.repeat


def _loose_name(result: Result) -> str:
    test = result.test
    if test.runner not in _LOOSELY_NAMED:
        return test.test_id
    if test.title in (test.file, "Test suite failed to run"):  # the file did not load
        return test.file.rpartition("/")[2]
    return re.sub(r" #\d+$", "", test.title).replace(TITLE_SEPARATOR, " ").replace(" > ", " ")


def _with_test_names_of(model: PendingReport, report: PendingReport) -> list[Result]:
    if report.record.format == model.record.format or not any(
        each.test.runner in _LOOSELY_NAMED for each in report.results[:1]
    ):
        return report.results
    theirs = defaultdict(list)
    for result in reversed(model.results):
        theirs[_loose_name(result), result.outcome == "failed"].append(result.test)
    return [
        result._replace(test=tests.pop())
        if (tests := theirs[_loose_name(result), result.outcome == "failed"])
        else result
        for result in report.results
    ]


def _enriched(richer: PendingReport, twins: list[PendingReport]) -> PendingReport:
    """The richer report, with what only its twins have: the OS, the commit, workers and traces."""
    metadata = richer.metadata
    for each in dict.fromkeys(twin.metadata for twin in twins):
        metadata = metadata.over(each)
    theirs = {_name(twin, result): result for twin in reversed(twins) for result in twin.results}
    results = []
    for result in richer.slotted:
        if twin := theirs.get(_name(richer, result)):
            project, browser, system, extra = result.environment
            known = RunMetadata(browser=browser, os=system, extra=extra).applied_to(
                twin.environment
            )
            result = result._replace(
                environment=known._replace(project=project or known.project),
                detail=_detail_with_evidence(result, twin),
                slot=result.slot or twin.slot,
            )
        results.append(result)
    return richer.updated(replace(richer.record, metadata=metadata), results)


def with_evidence_of(report: PendingReport, other: PendingReport) -> list[Result] | None:
    """The report's results with the traces, files and output that only the other has."""
    theirs = {
        _name(other, result): result
        for result in other.results
        if result.detail and any(map(_evidence, result.detail))
    }
    if not theirs:
        return None
    return [
        result._replace(detail=_detail_with_evidence(result, twin))
        if result.detail and (twin := theirs.get(_name(report, result)))
        else result
        for result in report.slotted
    ]


def _evidence(attempt: Attempt) -> int:
    return (
        bool(attempt.digest)
        + bool(attempt.timeline)
        + bool(attempt.output)
        + sum(bool(each.kept) for each in attempt.attachments)
    )


def _detail_with_evidence(result: Result, twin: Result) -> tuple[Attempt, ...]:
    if [each.status for each in result.detail] != [each.status for each in twin.detail]:
        return result.detail
    return tuple(map(_attempt_with_evidence, result.detail, twin.detail))


def _attempt_with_evidence(mine: Attempt, other: Attempt) -> Attempt:
    if other.digest and not mine.digest:
        # Take the other's message too, since the passwords in the trace were redacted from it.
        mine = mine._replace(
            digest=other.digest, attachments=other.attachments, message=other.message
        )
    if any(each.kept for each in other.attachments) and not any(
        each.kept for each in mine.attachments
    ):
        mine = mine._replace(attachments=other.attachments)
    return mine._replace(
        output=mine.output or other.output, timeline=mine.timeline or other.timeline
    )
