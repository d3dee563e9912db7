"""Two timelines as rows, with what both attempts did at the same point side by side."""

from collections.abc import Iterator
from typing import NamedTuple

from flaketui.trace_timeline import Call, PageChange, Request, Role, TraceTimeline
from flaketui.triage.comparison import Comparison, Event, matched, without_numbers


class Entry(NamedTuple):
    at: int
    """A request is placed where its answer came, or where the attempt ended without one."""
    event: Event


class AlignedRow(NamedTuple):
    failing: Entry | None
    passing: Entry | None
    differs: bool = False
    first: bool = False
    """It shows the cause of the race, or else is the earliest difference."""


def align(comparison: Comparison, cause: Event | None) -> list[AlignedRow]:
    """The test's calls hold the rows together, so it is the page's events that are seen to move."""
    mine = _entries(comparison, comparison.failing, cause)
    theirs = _entries(comparison, comparison.passing, cause) if comparison.passing else []
    where = {each.event: index for index, each in enumerate(theirs)}
    pairs: list[tuple[Entry | None, Entry | None]] = []
    start, other_start = 0, 0
    for index, entry in enumerate(mine):
        same = comparison.passing_call.get(entry.event) if isinstance(entry.event, Call) else None
        if same and (other := where[same]) >= other_start:
            pairs += _between(comparison, mine[start:index], theirs[other_start:other])
            pairs.append((entry, theirs[other]))
            start, other_start = index + 1, other + 1
    pairs += _between(comparison, mine[start:], theirs[other_start:])

    differing = [each.event for each in comparison.differences]
    lead = [cause] if cause else differing[:1]
    # A late answer is marked in both columns, and so the first mark is where the attempts part.
    for events in (differing, lead):
        requests = (each for each in events if isinstance(each, Request))
        events += list(filter(None, map(comparison.passing_request.get, requests)))

    def shows(pair: tuple[Entry | None, Entry | None], events: list[Event]) -> bool:
        return any(entry.event is each for entry in pair if entry for each in events)

    first = next((index for index, pair in enumerate(pairs) if shows(pair, lead)), None)
    return [
        AlignedRow(*pair, shows(pair, differing + lead), index == first)
        for index, pair in enumerate(pairs)
    ]


def _entries(comparison: Comparison, timeline: TraceTimeline, cause: Event | None) -> list[Entry]:
    ended = max((each.end for each in timeline.calls), default=0)
    entries = [
        Entry(each.end if each.role == Role.WAIT else each.at, each) for each in timeline.calls
    ]
    entries += [
        Entry(ended + 1 if each.end is None else each.end, each)
        for each in timeline.requests
        if each is cause or not comparison.is_poll(each)
    ]
    entries += [
        Entry(each.at, each) for each in timeline.changes if each.shown or each.undoes is not None
    ]
    # A snapshot is taken just before an input, or just after what a wait was for.
    return sorted(entries, key=lambda each: (each.at, isinstance(each.event, Call)))


def _between(
    comparison: Comparison, mine: list[Entry], theirs: list[Entry]
) -> Iterator[tuple[Entry | None, Entry | None]]:
    def key(entry: Entry) -> object:
        if isinstance(entry.event, Request):
            return comparison.passing_request.get(entry.event, entry.event)
        if isinstance(entry.event, PageChange):
            return frozenset(map(without_numbers, entry.event.shown))
        return entry.event

    shared = matched(list(map(key, mine)), list(map(key, theirs)))
    start, other_start = 0, 0
    for index, other in (*shared, (len(mine), len(theirs))):
        yield from ((None, each) for each in theirs[other_start:other])
        yield from ((each, None) for each in mine[start:index])
        if index < len(mine):
            yield mine[index], theirs[other]
        start, other_start = index + 1, other + 1
