"""The questions that the rules ask of two timelines: which request matters, and what an input
brought about."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from flaketui.trace_timeline import Call, Request, Resource, Role, TraceTimeline
from flaketui.triage.causes.case import FailureCase
from flaketui.triage.causes.text_similarity import stems
from flaketui.triage.comparison import NOTICEABLE_MS, Comparison, without_numbers

_ACTS = (Role.INPUT, Role.NAVIGATION)
_DEBOUNCE_MS = 600


class Suspects:
    def __init__(self, case: FailureCase, comparison: Comparison) -> None:
        self.case, self.comparison = case, comparison
        calls = comparison.calls
        self.inputs = [each for each in calls if each.role == Role.INPUT and not each.failed]
        # The test's last targets, and not those of a helper that signs in.
        sought = [each.target for each in calls[-3:] if each.role != Role.NAVIGATION]
        self._words = stems(f"{case.title} {case.expected or ''} {' '.join(sought)}")
        pages = [each.target for each in calls if each.role == Role.NAVIGATION]
        self._page_words = stems(pages[-1].rpartition("/")[2]) if pages else set()

    def is_named(self, request: Request) -> bool:
        """Whether it shares a word with what the test is about."""
        words = stems(f"{request.path} {request.operation}")
        return bool(words & (self._words | self._page_words))

    def is_prompted(self, request: Request) -> bool:
        prompt = self.comparison.prompt_of(request)
        return bool(prompt and prompt.role == Role.INPUT) and not self.is_timed(request)

    def is_timed(self, request: Request) -> bool:
        """Whether a timer began it, as nothing had just happened. It may be a poll's only turn."""
        comparison = self.comparison
        causes = [e.end for e in comparison.calls if e.role in _ACTS and e.start <= request.start]
        causes += [e.end for e in comparison.requests if e.end and e.end <= request.start]
        return request.start - max(causes, default=0) > _DEBOUNCE_MS and not self.is_named(request)

    @property
    def reads_once(self) -> bool:
        failed = self.comparison.failed
        return self.case.reads_once and not (failed and failed.role == Role.WAIT)

    def late_for(self, call: Call) -> list[Request]:
        """The answers that the call came too early for, likeliest first."""
        comparison = self.comparison
        # A page that the test has left can no longer change.
        left = (
            e.at for e in comparison.calls if e.role == Role.NAVIGATION and e.start < call.start
        )
        since = max(left, default=0)
        return self.ranked(
            each
            for each in comparison.failing.requests
            if since <= each.start <= comparison.ended
            and not each.broke
            and (not comparison.is_poll(each) or self.is_named(each))
            and comparison.is_late(each, call)
        )

    def is_slow(self, request: Request) -> bool:
        return self.comparison.delay(request) >= NOTICEABLE_MS

    def ranked(self, requests: Iterable[Request]) -> list[Request]:
        def likelihood(each: Request) -> tuple[float, int]:
            signs = each.own + self.is_named(each) + self.is_prompted(each)
            background = self.comparison.is_poll(each) or self.is_timed(each)
            score = signs + 1.5 * self.is_slow(each) - 2 * background
            return score, self.comparison.delay(each)

        return sorted(requests, key=likelihood, reverse=True)

    def sleep_before(self, call: Call) -> Call | None:
        earlier = [
            each
            for each in self.comparison.calls
            if each.start < call.start and each.role not in (Role.READ, Role.CHECK)
        ]
        return earlier[-1] if earlier and earlier[-1].role == Role.SLEEP else None

    @cached_property
    def waited_in_vain(self) -> bool:
        """The test did wait, and the answer to its last input never came: the server is slow."""
        failed = self.comparison.failed
        if not failed or failed.role not in (Role.WAIT, Role.INPUT) or not self.inputs:
            return False
        left = any(
            each.role == Role.NAVIGATION and each.start > self.inputs[-1].start
            for each in self.comparison.calls
        )
        return not left and any(
            each.is_pending(failed.end) and self.comparison.is_late(each, failed)
            for each in self.sent_after(self.inputs[-1])
        )

    @cached_property
    def faults(self) -> list[Request]:
        """The requests at which a server failed, where in the passing attempt it did not."""
        passing = self.comparison.passing
        usual = {each.route for each in passing.requests if each.broke} if passing else set()
        return [
            each
            for each in self.comparison.requests
            if each.broke
            and each.route not in usual
            and (self.is_needed(each) or (each.own and not self._is_report(each)))
        ]

    def is_needed(self, request: Request) -> bool:
        prompted = self.is_prompted(request) and not self._is_report(request)
        is_code = request.resource != Resource.DATA
        return self.is_named(request) or (request.own and (is_code or prompted))

    def _is_report(self, request: Request) -> bool:
        """Whether the page posts it whatever the test does, as it does to count visits."""
        first = self.inputs[0].at if self.inputs else 0
        return not (request.operation or self.is_named(request)) and any(
            each.writes and each.start < first and each.route == request.route
            for each in self.comparison.requests
        )

    @cached_property
    def threw(self) -> bool:
        """The page threw an error that it does not throw in the passing attempt."""
        passing = self.comparison.passing
        usual = {without_numbers(each.text) for each in passing.errors} if passing else set()
        return any(without_numbers(e.text) not in usual for e in self.comparison.failing.errors)

    def sent_after(self, call: Call) -> list[Request]:
        """The requests that this input began, as opposed to those that the page sends anyway."""
        comparison = self.comparison
        sent = [
            each
            for each in comparison.requests
            if comparison.prompt_of(each) == call
            and not (self._is_report(each) or self.is_timed(each))
        ]
        same_call = comparison.passing_call.get(call)
        if same_call is None:
            soon = call.end + _DEBOUNCE_MS
            return [each for each in sent if each.resource == Resource.DATA and each.start <= soon]
        return [
            each
            for each in sent
            if (same := comparison.passing_request.get(each)) and same.start >= same_call.at
        ]

    def unsent_after(self, call: Call) -> list[Request]:
        """The requests that this input began in the passing attempt only."""
        comparison = self.comparison
        passing, same = comparison.passing, comparison.passing_call.get(call)
        if not passing or not same:
            return []
        until, sent = _next_act(passing, same), set(comparison.passing_request.values())
        requests = comparison.without_polls(passing)
        return [each for each in requests if same.at <= each.start < until and each not in sent]

    def missing_after(self, call: Call) -> list[str]:
        """What followed this input in the passing attempt, and never in the failing one."""
        comparison = self.comparison
        passing, same = comparison.passing, comparison.passing_call.get(call)
        if not passing or not same:
            return []
        requests = [str(each) for each in self.unsent_after(call)]
        seen = {item for each in comparison.failing.changes for item in each.shown}
        return requests + [each for each in self._shown(passing, same) if each not in seen]

    def shown_after(self, call: Call) -> list[str]:
        """What appeared after this input in the failing attempt. With a passing one, only what
        never appeared there."""
        passing = self.comparison.passing
        seen = {item for each in passing.changes for item in each.shown} if passing else set()
        return [each for each in self._shown(self.comparison.failing, call) if each not in seen]

    def _shown(self, timeline: TraceTimeline, call: Call) -> list[str]:
        until = _next_act(timeline, call)
        return [
            item
            for each in timeline.changes
            if call.at < each.at <= until
            for item in each.shown
            if without_numbers(item) not in self._tickers
        ]

    @cached_property
    def _tickers(self) -> set[str]:
        """Clocks and counters, which change with no input between two looks at the page."""
        found: Counter[str] = Counter()
        for timeline in filter(None, (self.comparison.failing, self.comparison.passing)):
            inputs = [each.at for each in timeline.calls if each.role == Role.INPUT]
            for change in timeline.changes:
                if not any(change.since <= each < change.at for each in inputs):
                    found.update(
                        without_numbers(item)
                        for item in change.shown
                        if any(map(str.isdigit, item))
                    )
        return set(found)


def _next_act(timeline: TraceTimeline, call: Call) -> float:
    acts = (each for each in timeline.calls if each.role in _ACTS)
    return next((e.at for e in acts if e.start > call.start and not e.failed), float("inf"))
