"""The questions that the rules ask of two timelines: which request matters, and what an input
brought about."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from flaketui.trace_timeline import Call, Request, Resource, Role, TraceTimeline
from flaketui.triage.causes.case import FailureCase
from flaketui.triage.causes.text_similarity import stems
from flaketui.triage.comparison import Comparison, without_numbers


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
        return bool(prompt and prompt.role == Role.INPUT)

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

    def ranked(self, requests: Iterable[Request]) -> list[Request]:
        def likelihood(each: Request) -> tuple[int, int]:
            signs = each.own, self.is_named(each), self.is_prompted(each)
            return sum(signs) - self.comparison.is_poll(each), self.comparison.delay(each)

        return sorted(requests, key=likelihood, reverse=True)

    @cached_property
    def has_other_fault(self) -> bool:
        """A server failed, where in the passing attempt it did not. That explains the wait."""
        comparison = self.comparison
        failed = [each for each in comparison.requests if each.broke]
        if comparison.passing is None:
            return any(
                self.is_named(each)
                or each.resource != Resource.DATA
                and each.own
                or (each.own and self.is_prompted(each))
                for each in failed
            )
        usual = {each.route for each in comparison.passing.requests if each.broke}
        return any(each.route not in usual and (each.own or self.is_named(each)) for each in failed)

    @cached_property
    def threw(self) -> bool:
        """The page threw an error that it does not throw in the passing attempt."""
        passing = self.comparison.passing
        usual = {without_numbers(each.text) for each in passing.errors} if passing else set()
        return any(without_numbers(e.text) not in usual for e in self.comparison.failing.errors)

    def sent_after(self, call: Call) -> list[Request]:
        """The requests that this input began. Scripts count only if a passing attempt shows that
        they do, since a page also loads them by itself."""
        comparison = self.comparison
        sent = [each for each in comparison.requests if comparison.prompt_of(each) == call]
        same_call = comparison.passing_call.get(call)
        if same_call is None:
            return [each for each in sent if each.resource == Resource.DATA]
        return [
            each
            for each in sent
            if (same := comparison.passing_request.get(each)) and same.start >= same_call.at
        ]

    def missing_after(self, call: Call) -> list[str]:
        """What followed this input in the passing attempt, and never in the failing one."""
        comparison = self.comparison
        passing, same = comparison.passing, comparison.passing_call.get(call)
        if not passing or not same:
            return []
        until, sent = _next_act(passing, same), set(comparison.passing_request.values())
        requests = [
            str(each)
            for each in comparison.without_polls(passing)
            if same.at <= each.start < until and each not in sent
        ]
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
    acts = (each for each in timeline.calls if each.role in (Role.INPUT, Role.NAVIGATION))
    return next((e.at for e in acts if e.start > call.start and not e.failed), float("inf"))
