"""Finds duplicate reports. A duplicate counts once, but may add metadata or evidence."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from flaketui.identity.names import steady
from flaketui.ingest.decide.pending import PendingReport
from flaketui.ingest.decide.twins import with_evidence_of
from flaketui.model import ReportRecord, RunMetadata, agree

FINGERPRINT_PREFIX = "2-"
"""The version of the fingerprint algorithm. Different versions cannot be compared."""

Duplicate = tuple[PendingReport, PendingReport, str]
"""A report, the one that it repeats, and the reason."""


def without_duplicates(
    reports: Iterable[PendingReport],
) -> tuple[list[PendingReport], list[Duplicate]]:
    kept: list[PendingReport] = []
    alike: dict[object, list[int]] = defaultdict(list)
    duplicates = []
    for report in sorted(reports, key=lambda each: (not each.stored, each.order, each.name)):
        record = report.record
        names = [record.content_hash, *filter(None, [record.fingerprint])]
        span = (record.begins, record.ends)
        candidates = (
            index
            for name in (() if report.stored else (*names, span))
            for index in alike[name]
            if not claims_differ(report.claims, kept[index].record)
            and (name != span or _outline(report) == _outline(kept[index]))
        )
        if (index := next(candidates, None)) is None:
            comparable = (record.fingerprint or FINGERPRINT_PREFIX).startswith(FINGERPRINT_PREFIX)
            for name in names if comparable else (*names, span):
                alike[name].append(len(kept))
            kept.append(report)
            continue
        original = kept[index]
        kept[index] = _completed(original, report)
        how = (
            "bytes" if original.record.content_hash == record.content_hash else "results and times"
        )
        added = ", and adds what was unknown" if kept[index] is not original else ""
        duplicates.append((report, original, f"it has the same {how} as {original.name}{added}"))
    return kept, duplicates


def claims_differ(claims: RunMetadata, record: ReportRecord) -> bool:
    """Whether the claimed metadata makes this another run than the record's."""
    stated = record.metadata
    return claims.contradicts(stated) or not agree(claims.started_at, stated.started_at)


def _outline(report: PendingReport) -> Counter[tuple[str, str, int | None]]:
    return Counter(
        (steady(each.test).test_id, each.outcome, each.duration_ms) for each in report.results
    )


def _completed(original: PendingReport, again: PendingReport) -> PendingReport:
    """The original with what the duplicate adds, such as --commit, --os or traces."""
    record, claims = original.record, again.claims
    if not original.dated and claims.started_at:
        length = record.ends - record.begins
        record = replace(record, begins=claims.started_at, ends=claims.started_at + length)
    record = replace(record, metadata=record.metadata.over(claims))
    return original.updated(record, with_evidence_of(original, again))
