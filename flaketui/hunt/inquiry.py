"""The steps that every search shares: screen many setups, shrink one, and confirm it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from math import ceil, log

from flaketui.hunt import shrinking
from flaketui.hunt.counts import Count, luck, repeats_to_fail, stands_out
from flaketui.hunt.finding import Cause, Finding, Hints
from flaketui.hunt.lab import Lab, OutOfTimeError
from flaketui.runners.trials import ALONE, Mode, Setup

# The runs of each round of a comparison, and the luck above which it is not worth going on.
_ROUNDS = ((5, 1.0), (5, 0.7), (10, 0.3), (20, 0.06), (20, 0.015), (40, 0.0))
_MOST_SUSPECTS = 4
_SURE = log(30)
# These depend on timing, so a few failures in a row do not promise the next.
_UNSTEADY = ("load", "parallel", "network", "chance")


class DriftError(Exception):
    """The test passed alone and no longer does, so a trial has changed something lasting."""


@dataclass
class Inquiry:
    lab: Lab
    hints: Hints
    effort: int = 1
    """Multiplies how much each search tries."""
    seconds: float = 60
    """For each screening."""
    clean: bool = True
    """The test has never failed alone."""

    def __post_init__(self) -> None:
        self.runner = self.lab.runner
        self.own = self.runner.target.test.test_id
        self.others = tuple(each for each in self.runner.cases if each != self.own)

    def times(self, quick: int, slow: int) -> int:
        return (
            quick if self.runner.capabilities.cheap_trials and self.runner.batches else slow
        ) * self.effort

    def names(self, ids: Iterable[str]) -> tuple[str, ...]:
        return tuple(self.runner.cases[each].name for each in ids)

    def listed(self, ids: Iterable[str]) -> str:
        *first, last = (f"`{self.runner.cases[each].test.title}`" for each in ids)
        return f"{', '.join(first)} and {last}" if first else last

    def suspects(
        self, words: str, setups: Sequence[Setup], mode: Mode = "exact", failing: bool = True
    ) -> Iterator[Setup]:
        """The first few under which it fails, or with `failing` False, passes."""
        return islice(self._screened(words, setups, mode, failing), _MOST_SUSPECTS)

    def _screened(
        self, words: str, setups: Sequence[Setup], mode: Mode, failing: bool
    ) -> Iterator[Setup]:
        lab, base = self.lab, self.lab.count()
        if failing and 0 < base.rate < 1:
            # It fails now and then anyway, so a suspect has to do so several times in a row.
            streak = min(ceil(log(0.02) / log(base.rate)), 8)
            with lab.step(words):
                for _ in range(streak if base.rate > 0.05 else 1):
                    outcomes = lab.run(setups, mode, seconds=self.seconds)
                    setups = [s for s, each in zip(setups, outcomes, strict=False) if each.failed]
            yield from dict.fromkeys(setups)
            return
        while setups:
            with lab.step(words):
                outcomes = lab.run(setups, mode, failing, self.seconds)
            if not outcomes or outcomes[-1].failed is not failing:
                return
            yield (suspect := setups[len(outcomes) - 1])
            self.check_drift()
            setups = [each for each in setups[len(outcomes) :] if each != suspect]

    def check_drift(self) -> None:
        if self.clean:
            with self.lab.step("Alone again"):
                if Count.of(self.lab.run([ALONE] * 6, until=False)).always:
                    raise DriftError

    def compare(self, setup: Setup, control: Setup = ALONE) -> Count | None:
        """Its count in new trials, if it fails clearly more often than the control."""
        lab, seen = self.lab, Count()
        with lab.step("With and without it", control):
            for runs, hopeless in _ROUNDS:
                seen = seen.plus(Count.of(lab.run([setup] * runs)))
                # Some of the control's trials are always new, in case the machine has changed.
                new = lab.run([control] * max(2, seen.runs + 3 - lab.count(control).runs))
                if control == ALONE and Count.of(new).always:
                    self.check_drift()
                without = lab.count(control)
                if stands_out(seen, without):
                    return seen
                if not seen.runs or without.always or luck(seen, without) > hopeless:
                    break
        return None

    def confirm_at_once(self, finding: Finding) -> Finding | None:
        """In one launch of the very command that the user will get, if it never misses."""
        lab, setup = self.lab, finding.setup
        if (
            not (self.runner.capabilities.cheap_trials and self.runner.plain(setup))
            or lab.count().failed
        ):
            return None
        if 50 * max(each.seconds for each in lab.seen()) > lab.seconds_left:
            return None  # A slow test is confirmed in fewer runs.
        with lab.step("With and without it", ALONE):
            outcomes = lab.run([setup] * 10 + [ALONE] * 2, "plain", until=False)
        seen, control = Count.of(outcomes[:10]), Count.of(outcomes[10:])
        if seen == (10, 10) and control.runs and not control.failed:
            return replace(finding, failing=seen, control=lab.count().plus(control), plain=True)
        return None

    def confirm(self, finding: Finding, control: Setup = ALONE) -> Finding | None:
        if not (seen := self.compare(finding.setup, control)):
            return None
        return self.with_command(replace(finding, failing=seen, control=self.lab.count(control)))

    def with_command(self, finding: Finding) -> Finding:
        """Tries it as a person will run it, and repeats it as often as that shows to be needed."""
        lab, setup, seen = self.lab, finding.setup, finding.failing
        steady = seen.always and finding.cause not in _UNSTEADY
        with suppress(OutOfTimeError), lab.step("As a command"):
            if steady and self.runner.plain(setup):
                tries = (
                    10 if self.runner.capabilities.cheap_trials and setup.hash_seed is None else 4
                )
                plain = Count.of(lab.run([setup] * tries, "plain", until=False))
                if plain.failed == tries:
                    return replace(finding, failing=seen.plus(plain), plain=True)
                seen = seen.plus(plain) if plain.failed else seen
            if self.runner.capabilities.cheap_trials:
                fresh = Count.of(lab.run([setup] * 5, "fresh"))
                seen = seen.plus(fresh)
                if luck(finding.failing, fresh) < 0.05:
                    return replace(finding, failing=seen, times=repeats_to_fail(fresh))
        times = 1 if steady and seen.always and seen.runs >= 10 else repeats_to_fail(seen)
        return replace(finding, failing=seen, times=times)

    def shrunk(self, setup: Setup, hit: Count, base: Count, failing: bool = True) -> Setup:
        """With only those of its tests that matter. The counts are with them all, and with none."""
        high, low = (
            (
                (hit.failed + 0.5) / (hit.runs + 1),
                max(base.rate, 0.01),
            )
            if failing
            else ((hit.runs - hit.failed + 0.5) / (hit.runs + 1), max(1 - base.rate, 0.01))
        )
        high = max(high, min(2 * low, (1 + low) / 2))
        gain, loss = log(high / low), log((1 - high) / (1 - low))

        def having(tests: shrinking.Tests) -> Setup:
            return setup._replace(beside=tests) if setup.beside else setup._replace(before=tests)

        def hits(tests: shrinking.Tests) -> bool:
            """Wald's sequential test between the two rates."""
            evidence = 0.0
            while abs(evidence) < _SURE:
                enough = ceil((_SURE + evidence) / -loss)
                for each in self.lab.run([having(tests)] * enough, until=failing):
                    evidence += gain if each.failed is failing else loss
            return evidence > 0

        tests = setup.beside or setup.before
        with self.lab.step(f"Narrowing down {len(tests):,} tests"):
            return having(shrinking.minimal(tests, hits))

    def about(self, cause: Cause, words: str, setup: Setup) -> Finding:
        """`{}` in the words stands for the setup's tests."""
        tests = setup.beside or setup.before
        return Finding(cause, words.format(self.listed(tests)), setup, culprits=self.names(tests))
