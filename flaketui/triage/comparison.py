"""Lines up a failing attempt's timeline with a passing one's, and finds what differs."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import combinations, pairwise
from typing import NamedTuple

from flaketui.trace_timeline import Call, PageChange, Request, Resource, Role, TraceTimeline

Event = Call | Request | PageChange
# The browser reports a request a moment after it begins, so its end is dated a little late.
_SLACK_MS = 30
NOTICEABLE_MS = 100
_MOST_PAIRED = 60


class Late(NamedTuple):
    """An answer that a call came before in the failing attempt, and after in the passing one."""

    request: Request
    call: Call


class Swap(NamedTuple):
    """Two requests, of which the older was answered last."""

    older: Request
    newer: Request


class Difference(NamedTuple):
    at: int
    event: Event
    """The failing attempt's, unless only the passing one has it."""
    sentence: str


def ms(time: int) -> str:
    return f"{time:,} ms"


def without_numbers(text: str) -> str:
    return re.sub(r"\d+", "0", text)


class Comparison:
    """Without a passing timeline, it answers from the failing one alone."""

    def __init__(self, failing: TraceTimeline, passing: TraceTimeline | None = None) -> None:
        self.failing, self.passing = failing, passing
        calls = [each for each in failing.calls if each.role != Role.STEP]
        self.failed = failed = next((each for each in calls if each.failed), None)
        self.calls = [e for e in calls if not failed or e == failed or e.start < failed.end]
        """Up to the one that failed, with any that ran beside it."""
        self.ended = max((each.end for each in self.calls), default=0)
        # An attempt may be too short to show that a request is a poll.
        sides = (*failing.requests, *(passing.requests if passing else ()))
        self._polls = {without_numbers(str(each)) for each in sides if each.poll}
        self.requests = [each for each in self.without_polls(failing) if each.start <= self.ended]

    def is_poll(self, request: Request) -> bool:
        return without_numbers(str(request)) in self._polls

    def without_polls(self, timeline: TraceTimeline) -> list[Request]:
        return [each for each in timeline.requests if not self.is_poll(each)]

    @cached_property
    def passing_call(self) -> dict[Call, Call]:
        """The same call in the passing attempt. Targets may hold data that differs."""
        mine, theirs = self.failing.calls, self.passing.calls if self.passing else ()
        keys = ([(each.role, each.name, each.place) for each in side] for side in (mine, theirs))
        return {mine[one]: theirs[other] for one, other in matched(*keys)}

    @cached_property
    def passing_request(self) -> dict[Request, Request]:
        """The same request in the passing attempt: by address, or else by route, in turn."""
        pairs: dict[Request, Request] = {}
        keys: list[Callable[[Request], str]] = [str, lambda each: each.route]
        for key in keys if self.passing else ():
            waiting, taken = defaultdict(list), set(pairs.values())
            for each in self.passing.requests if self.passing else ():
                if each not in taken:
                    waiting[key(each)].append(each)
            for each in self.failing.requests:
                if each not in pairs and waiting[key(each)]:
                    pairs[each] = waiting[key(each)].pop(0)
        return pairs

    def is_late(self, request: Request, call: Call) -> bool:
        """Whether the call came first, and in a passing attempt, if there is one, did not."""
        if not request.is_pending(_moment(call)):
            return False
        if self.passing is None:
            return request.start <= _moment(call)
        same_call, same = self.passing_call.get(call), self.passing_request.get(request)
        if same_call is None or same is None:
            return bool(same_call) and self.passing.shortened and request.start <= call.at
        if call.role in (Role.INPUT, Role.NAVIGATION):
            # A request that the input itself began comes after it, however quick the answer.
            return same.start < same_call.at and not same.is_pending(same_call.at + _SLACK_MS)
        return not same.is_pending(same_call.end + _SLACK_MS)

    def delay(self, request: Request) -> int:
        """How much longer it took than in the passing attempt."""
        took = (self.ended if request.end is None else request.end) - request.start
        same = self.passing_request.get(request)
        return took - (same.end - same.start if same and same.end is not None else 0)

    def prompt_of(self, request: Request) -> Call | None:
        """The input or navigation after which it began."""
        acts = (each for each in reversed(self.calls) if each.role in (Role.INPUT, Role.NAVIGATION))
        return next((each for each in acts if each.at <= request.start), None)

    @cached_property
    def swaps(self) -> list[Swap]:
        """Pairs that were answered out of order before the failure, but not when it passed."""
        answered = [
            each
            for each in self.requests
            if each.resource == Resource.DATA and each.status and not each.is_pending(self.ended)
        ]
        return [
            Swap(older, newer)
            for older, newer in combinations(answered[-_MOST_PAIRED:], 2)
            if _overtaken(older, newer) and not self._overtaken_when_passing(older, newer)
        ]

    def _overtaken_when_passing(self, older: Request, newer: Request) -> bool:
        first, second = self.passing_request.get(older), self.passing_request.get(newer)
        return bool(first and second and _overtaken(first, second))

    @cached_property
    def undoings(self) -> list[tuple[Call, PageChange]]:
        """Each input whose effect was lost before the failure, but not when it passed."""
        usual = {(call, last) for call, last, _ in _undone(self.passing)} if self.passing else set()
        same = self.passing_call.get
        return [
            (call, change)
            for call, last, change in _undone(self.failing)
            if change.since <= self.ended and (same(call), same(last)) not in usual
        ]

    @cached_property
    def other_answers(self) -> list[Request]:
        """Requests that were answered in both attempts, with another status or body."""
        return [
            each
            for each in self.requests
            if (same := self.passing_request.get(each))
            and not each.is_pending(self.ended)
            and same.end is not None
            and (
                each.status != same.status
                or (None not in (each.answer, same.answer) and each.answer != same.answer)
            )
        ]

    @cached_property
    def skipped(self) -> tuple[Call, Call] | None:
        """The last call that the attempts share before their code takes different paths, and the
        next one of the passing attempt."""
        theirs = self.passing.calls if self.passing else ()
        following = dict(pairwise(theirs))
        for call, after in pairwise(self.failing.calls):
            expected = following.get(same) if (same := self.passing_call.get(call)) else None
            if call.start >= self.ended or call.failed:
                break
            if expected and expected != self.passing_call.get(after):
                return call, expected
        return None

    @cached_property
    def differences(self) -> list[Difference]:
        """In the order in which they happened."""
        found = [*self._of_calls(), *self._of_requests()] if self.passing else []
        return sorted(found, key=lambda each: each.at)

    def _of_calls(self) -> Iterator[Difference]:
        for call in self.calls:
            same = self.passing_call.get(call)
            if call.covered_by and not (same and same.covered_by):
                yield Difference(call.at, call, f"{call.covered_by} was in the way of {call}.")
        for call, change in self.undoings:
            yield Difference(change.at, change, f"The page undid {call}.")
        if self.skipped:
            call, expected = self.skipped
            yield Difference(
                call.end, call, f"After {call}, only the passing attempt went on to {expected}."
            )

    def _of_requests(self) -> Iterator[Difference]:
        # A page often differs by a nonce, and requests that run side by side end in any order.
        swapped = {e.older: e.newer for e in self.swaps if e.older.route == e.newer.route}
        for request in self.requests:
            same, ended = self.passing_request.get(request), request.end or self.ended
            call = next((each for each in self.calls if self.is_late(request, each)), None)
            if request in swapped:
                said = f"{request} was answered after the newer {swapped[request]}."
                yield Difference(ended, request, said)
            elif call and (self.delay(request) >= NOTICEABLE_MS or same is None):
                yield Difference(call.at, request, self.lateness(Late(request, call)))
            elif same is None and request.resource != Resource.SCRIPT:
                yield Difference(
                    request.start, request, f"Only the failing attempt sent {request}."
                )
            elif same and request in self.other_answers:
                if request.status != same.status:
                    got = f"{request.status or request.failure}, not {same.status or same.failure}"
                    yield Difference(ended, request, f"{request} was answered {got}.")
                elif request.resource == Resource.DATA:
                    yield Difference(ended, request, f"{request} had another answer.")
        last = self.passing_call.get(self.calls[-1]) if self.calls else None
        sent = set(self.passing_request.values())
        for request in self.without_polls(self.passing) if self.passing and last else ():
            if last and request not in sent and request.start <= last.end:
                yield Difference(self.ended, request, f"Only the passing attempt sent {request}.")

    def lateness(self, late: Late) -> str:
        request, call = late
        event = "The sleep ended" if call.role == Role.SLEEP else f"{call.name}() came"
        if call.role == Role.WAIT:
            event = f"{call.name}() {'gave up' if call.failed else 'ended'}"
        said = f"{event} at {ms(_moment(call))}, "
        if request.end is None:
            said += f"while {request} had no answer."
        else:
            said += f"before {request} was answered at {ms(request.end)}."
        same, same_call = self.passing_request.get(request), self.passing_call.get(call)
        if same and same_call and same.end is not None:
            return f"{said} When it passed, the answer came first, at {ms(same.end)}."
        return said


def _moment(call: Call) -> int:
    """The moment by which the call needs the page to be ready."""
    return call.end if call.role in (Role.SLEEP, Role.WAIT) else call.at


def _overtaken(older: Request, newer: Request) -> bool:
    return older.end is not None and newer.end is not None and newer.end < older.end


def _undone(timeline: TraceTimeline) -> Iterator[tuple[Call, Call, PageChange]]:
    """Each undone input, the last input before the change, and the change."""
    for change in timeline.changes:
        if change.undoes is not None and 0 <= change.undoes < len(timeline.calls):
            call, *later = timeline.calls[change.undoes :]
            inputs = [each for each in later if each.role == Role.INPUT and each.at < change.since]
            yield call, inputs[-1] if inputs else call, change


def matched(one: Sequence[Hashable], other: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The indexes of the items that two sequences share, in order."""
    blocks = SequenceMatcher(None, one, other, autojunk=False).get_matching_blocks()
    return [(each.a + step, each.b + step) for each in blocks for step in range(each.size)]
