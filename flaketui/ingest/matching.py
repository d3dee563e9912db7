"""Tells whether two reports give the same results, and joins what they know."""

import re
from collections import defaultdict
from dataclasses import replace

from flaketui.model import (
    TITLE_SEPARATOR,
    Attempt,
    Entry,
    Environment,
    ReportRecord,
    Result,
)
from flaketui.times import SECOND

# These time a test by themselves, so their durations match no other format's.
_OWN_CLOCKS = {"allure"}
_LOOSELY_NAMED = ({"jest"}, {"mocha"}, {"vitest"})


Name = tuple[str, str | None, int]


def _name(record: ReportRecord, result: Result) -> Name:
    """What every format can say of a result: not its browser, and not its OS."""
    project = record.metadata.project and record.metadata.applied_to(result.environment).project
    return result.test.test_id, project or result.environment.project, result.repeat


def by_name(entry: Entry) -> dict[Name, Result]:
    return {_name(entry.record, result): result for result in entry.results}


def shared_tests(one: Entry, other: Entry) -> list[tuple[Result, Result]]:
    theirs = by_name(other)
    return [(result, theirs[name]) for name, result in by_name(one).items() if name in theirs]


def spelled_like(model: Entry, entry: Entry) -> Entry:
    """Jest's and Mocha's reporters agree on a test's words, and not on its file or separators."""
    runners = {result.test.runner for each in (model, entry) for result in each.results[:1]}
    if model.record.format == entry.record.format or runners not in _LOOSELY_NAMED:
        return entry

    def words(result: Result) -> tuple[str, bool]:
        title = re.sub(r" #\d+$", "", result.test.title).replace(TITLE_SEPARATOR, " ")
        return title, result.outcome == "failed"

    theirs = defaultdict(list)
    for result in reversed(model.results):
        theirs[words(result)].append(result.test)
    results = [
        result._replace(test=tests.pop()) if (tests := theirs[words(result)]) else result
        for result in entry.results
    ]
    return Entry(entry.record, results)


def likeness(one: Entry, other: Entry) -> float:
    """Above 0 for two accounts of one execution."""
    pairs = shared_tests(one, other)
    if not pairs or len(pairs) < min(len(one.results), len(other.results)) * 0.8:
        return 0
    # Formats disagree on a few outcomes, and on whether a flaky test just passed.
    agreeing = sum((a.outcome == "failed") == (b.outcome == "failed") for a, b in pairs)
    if agreeing < len(pairs) * 0.8:
        return 0
    timed = [(a.duration_ms, b.duration_ms) for a, b in pairs if a.duration_ms and b.duration_ms]
    equal = sum(abs(a - b) <= 1 for a, b in timed) / len(timed) if timed else 0
    mine, theirs = one.record, other.record
    if mine.format == theirs.format:
        together = mine.begins == theirs.begins and equal >= 0.5
    else:
        beside = mine.place == theirs.place or mine.metadata.run_id == (
            theirs.metadata.run_id or ""
        )
        comparable = timed and _OWN_CLOCKS.isdisjoint((mine.format, theirs.format))
        at_once = abs(mine.begins - theirs.begins) <= 2 * SECOND
        together = equal >= 0.5 or (beside and (at_once or not comparable))
    return 1 + equal if together else 0


def absorb(richer: Entry, poorer: Entry) -> tuple[Entry, Entry]:
    """The richer keeps each shared result, and takes what only the poorer knew."""
    theirs = by_name(poorer)
    results = []
    for result in richer.results:
        if twin := theirs.pop(_name(richer.record, result), None):
            parts = zip(result.environment[:3], twin.environment[:3], strict=True)
            known = Environment._make((*(mine or other for mine, other in parts), ()))
            result = result._replace(environment=known, detail=_with_evidence(result, twin))
        results.append(result)
    metadata = richer.record.metadata.over(poorer.record.metadata)
    return (
        Entry(replace(richer.record, metadata=metadata), results),
        Entry(poorer.record, list(theirs.values())),
    )


def _with_evidence(result: Result, twin: Result) -> tuple[Attempt, ...]:
    """The poorer report may be the one that came with the traces."""
    if len(result.detail) != len(twin.detail):
        return result.detail
    return tuple(
        mine._replace(digest=other.digest, attachments=other.attachments, message=other.message)
        if other.digest and not mine.digest
        else mine
        for mine, other in zip(result.detail, twin.detail, strict=True)
    )
