"""Decides what a report is to the database: a duplicate, a twin, part of a run, or a new run."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, reduce
from typing import NamedTuple

from flaketui.ingest.matching import Name, absorb, by_name, likeness, shared_tests, spelled_like
from flaketui.model import (
    ABSENT,
    FAILED,
    Entry,
    ReportRecord,
    RunMetadata,
    same_commit,
)
from flaketui.store.ledger import Ledger
from flaketui.store.rows import Filed
from flaketui.times import DAY, MINUTE, SECOND

CLOSE_IN_TIME = 20 * MINUTE


class Arrival(NamedTuple):
    entry: Entry
    claims: RunMetadata
    """The metadata that make it another run than an identical report with other metadata."""
    home: int | None = None
    """The run that it is known to belong to."""


class Placed(NamedTuple):
    run: int
    new_results: int
    duplicate: bool


def place(ledger: Ledger, arrival: Arrival) -> Placed:
    entry = arrival.entry
    for filed in ledger.records.saying_the_same(entry.record):
        if not differs(arrival.claims, filed.record):
            _complete(ledger, filed, arrival)
            return Placed(filed.run, 0, duplicate=True)
    if twins := _twins(ledger, arrival):
        return _join_twins(ledger, entry, twins)

    run = arrival.home or _existing_run(ledger, entry)
    if run is None:
        run = ledger.records.new_run()
        ledger.add(run, *entry)
    elif _precedes_its_rerun(ledger, run, entry):
        _rewrite(ledger, run, [*ledger.entries(run).values(), entry])
    else:
        ledger.add(run, *entry, retrying=_is_rerun(ledger, run, entry))
    return Placed(run, len(entry.results), duplicate=False)


def differs(claims: RunMetadata, record: ReportRecord) -> bool:
    times = {claims.started_at, record.metadata.started_at}
    return claims.contradicts(record.metadata) or (None not in times and len(times) == 2)


def _existing_run(ledger: Ledger, entry: Entry) -> int | None:
    metadata = entry.record.metadata
    for filed in ledger.records.named(metadata.run_id):
        # Build numbers start over, and two machines may each have a 7.
        long_after = abs(filed.record.begins - entry.record.begins) > DAY
        if not long_after or same_commit(metadata.commit, filed.record.metadata.commit):
            return filed.run
    if metadata.build:
        return _run_of_build(ledger, entry, metadata.build)
    if metadata.run_id:
        return None
    for run, theirs in ledger.records.runs_beside(entry.record, CLOSE_IN_TIME).items():
        agree = not (theirs.run_id or theirs.build) and same_commit(metadata.commit, theirs.commit)
        branches = {metadata.branch, theirs.branch} - {None}
        if agree and len(branches) < 2 and not _repeats_a_test(ledger, run, entry):
            return run
    return None


def _run_of_build(ledger: Ledger, entry: Entry, build: str) -> int | None:
    """The build's id does not say whether the job ran again, but the tests and times do."""
    mine = entry.record
    reports = ledger.records.of_build(build)
    named = {
        filed.run for filed in reports if filed.record.metadata.run_id and mine.metadata.run_id
    }
    reports.sort(key=lambda filed: abs(filed.record.begins - mine.begins))
    for run in dict.fromkeys(filed.run for filed in reports if filed.run not in named):
        theirs = [filed for filed in reports if filed.run == run]
        if not _repeats_a_test(ledger, run, entry) or any(
            _concurrent(mine, filed.record) for filed in theirs
        ):
            return run
        job = mine.metadata.job or "host "
        if not job.startswith("host ") and all(
            filed.record.metadata.job != job for filed in theirs
        ):
            return run  # another job of the same build
        # --last-failed leaves passing tests out, where a second run of the job has them all.
        if _is_rerun(ledger, run, entry) and _is_part_of(entry, ledger.entries(run).values()):
            return run
    return None


def _repeats_a_test(ledger: Ledger, run: int, entry: Entry) -> bool:
    return any(mark != ABSENT for mark in ledger.marks_in(run, *entry))


def _concurrent(one: ReportRecord, other: ReportRecord) -> bool:
    """Started apart, and were running at the same time."""
    shared = min(one.ends, other.ends) - max(one.begins, other.begins)
    dated = one.metadata.started_at and other.metadata.started_at
    return bool(dated) and one.begins != other.begins and shared > SECOND


def _is_rerun(ledger: Ledger, run: int, entry: Entry) -> bool:
    """Whether it runs again what failed, as --last-failed does. Set-up tests may come along."""
    held = [mark for mark in ledger.marks_in(run, *entry) if mark != ABSENT]
    if not held or held.count(FAILED) * 2 < len(held):
        return False
    earlier = [each for each in ledger.entries(run).values() if shared_tests(entry, each)]
    if _is_part_of(entry, earlier):
        return True
    # The same tests again are a rerun only if all had failed, and nothing points to another job.
    return (
        set(held) == {FAILED}
        and entry.results[0].test.runner not in ("maven", "gradle")
        and all(
            each.record.metadata.job == entry.record.metadata.job
            and not _concurrent(entry.record, each.record)
            for each in earlier
        )
    )


def _precedes_its_rerun(ledger: Ledger, run: int, entry: Entry) -> bool:
    marks = ledger.marks_in(run, *entry)
    return any(
        mark != ABSENT and result.outcome == "failed"
        for mark, result in zip(marks, entry.results, strict=True)
    ) and any(filed.record.begins > entry.record.begins for filed in ledger.records.of_run(run))


def _is_part_of(entry: Entry, others: Iterable[Entry]) -> bool:
    mine = by_name(entry).keys()
    return any(mine < by_name(other).keys() for other in others)


def _twins(ledger: Ledger, arrival: Arrival) -> list[Filed]:
    """Reports of the same execution in other formats."""
    entry = arrival.entry
    scored = []
    entries_of = cache(ledger.entries)
    for filed in ledger.records.in_other_formats_during(entry.record):
        stated = replace(entry.record.metadata, run_id=arrival.claims.run_id, os=arrival.claims.os)
        if stated.contradicts(filed.record.metadata):
            continue
        other = spelled_like(entry, entries_of(filed.run)[filed.key])
        if score := likeness(entry, other):
            scored.append((score, filed, by_name(other).keys()))
    twins: list[Filed] = []
    covered: set[Name] = set()
    # Several twins are shards. Two that hold one test are two executions: the closer wins.
    for _, filed, names in sorted(scored, key=lambda each: -each[0]):
        if covered.isdisjoint(names):
            twins.append(filed)
            covered.update(names)
    return twins


def _join_twins(ledger: Ledger, entry: Entry, twins: list[Filed]) -> Placed:
    runs = list(dict.fromkeys(filed.run for filed in twins))
    entries = {key: each for run in runs for key, each in ledger.entries(run).items()}
    new = by_name(entry).keys() - {
        name for twin in twins for name in by_name(spelled_like(entry, entries[twin.key]))
    }
    for twin in twins:
        stored = entries[twin.key]
        if (stored.record.richness, len(stored.results)) > (
            entry.record.richness,
            len(entry.results),
        ):
            entries[twin.key], entry = absorb(stored, spelled_like(stored, entry))
        else:
            entry, entries[twin.key] = absorb(entry, spelled_like(entry, stored))
    for run in runs[1:]:
        ledger.fold(run, runs[0])
    _rewrite(ledger, runs[0], [*entries.values(), entry])
    return Placed(runs[0], len(new), duplicate=not new)


def _complete(ledger: Ledger, filed: Filed, arrival: Arrival) -> None:
    """Importing again with --commit or --os or with the traces, adds what was unknown."""
    claims = arrival.claims
    known = reduce(
        RunMetadata.over,
        (each.record.metadata for each in ledger.records.of_run(filed.run)),
        filed.record.metadata,
    )
    if ledger.records.named(claims.run_id):
        claims = replace(claims, run_id=None)
    traced = any(each.digest for result in arrival.entry.results for each in result.detail)
    if known.over(claims) == known and not traced:
        return
    entries = ledger.entries(filed.run)
    record = replace(filed.record, metadata=filed.record.metadata.over(claims))
    if filed.record.metadata.started_at is None and claims.started_at:
        length = record.ends - record.begins
        record = replace(record, begins=claims.started_at, ends=claims.started_at + length)
    entries[filed.key], _ = absorb(
        Entry(record, entries[filed.key].results), Entry(record, arrival.entry.results)
    )
    _rewrite(ledger, filed.run, list(entries.values()))


def _rewrite(ledger: Ledger, run: int, entries: list[Entry]) -> None:
    """Write a run again with its reports in time order, whichever came in first."""
    ledger.clear(run)
    entries.sort(key=lambda each: (each.record.begins, -len(each.results), each.record.digest))
    for entry in entries:
        ledger.add(run, *entry, retrying=_is_rerun(ledger, run, entry))
