"""Another test changed the data that this one reads."""

import re

from flaketui.trace_timeline import Request, Resource
from flaketui.triage.causes.races import fixes
from flaketui.triage.causes.races.diagnosis import Diagnosis
from flaketui.triage.causes.races.suspects import Suspects
from flaketui.triage.causes.text_similarity import stems

_WIPES = re.compile(r"(?i)reset|seed|clear|truncate")
_RECENT_MS = 120_000


def shared_state(suspects: Suspects) -> Diagnosis | None:
    comparison = suspects.comparison
    began = comparison.failing.started_at
    changed = [each for each in comparison.other_answers if each.own and not each.broke]
    if began is None or not changed:
        return None
    writes = [
        (other.started_at + each.start, name, each)
        for name, other in suspects.case.neighbours()
        if other.started_at is not None
        for each in other.requests
        if each.writes and each.own and not each.poll and 200 <= (each.status or 0) < 400
    ]
    writes.sort(key=lambda each: -each[0])
    # A page often differs by a nonce alone, so data comes first.
    for read in sorted(suspects.ranked(changed), key=lambda each: each.resource != Resource.DATA):
        for at, name, write in writes:
            if began - _RECENT_MS <= at <= began + (read.end or 0) and _same_data(
                suspects, read, write
            ):
                when = "while this test ran" if at >= began else "just before this test"
                said = (
                    f'"{name}" sent {write} {when}, and {read} was then answered '
                    "differently than in the passing attempt."
                )
                call = comparison.failed
                place = call.place if call else ""
                return Diagnosis("shared_state", said, fixes.SHARED_STATE, place, read, False)
    return None


def _same_data(suspects: Suspects, read: Request, write: Request) -> bool:
    if read.operation or write.operation:
        # Every GraphQL request is a POST to one address.
        return read.operation != write.operation and bool(
            stems(read.operation) & stems(write.operation)
        )
    if suspects.is_named(read) and (suspects.is_named(write) or _WIPES.search(write.path)):
        return True
    # The first part of two paths, such as /rest, says nothing. The last names the data.
    return bool(_subject(read) & stems(write.path) or _subject(write) & stems(read.path))


def _subject(request: Request) -> set[str]:
    return next(filter(None, map(stems, reversed(request.path.split("/")))), set())
