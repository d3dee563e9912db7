"""The steps that every search shares: screen many setups, shrink one, and confirm it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from math import ceil, log

from flaketui.hunt.counts import Count, fisher_p_value, repeats_to_fail, stands_out
from flaketui.hunt.finding import Cause, Finding
from flaketui.hunt.hints import Hints
from flaketui.hunt.searches import shrinking
from flaketui.hunt.trial_runner import OutOfTimeError, TrialRunner
from flaketui.redaction import clean_name_and_values
from flaketui.runners.conditions import ALONE, HashSeed, Setup
from flaketui.runners.trials import Mode

# The runs of each round of a comparison, and the p-value above which it is not worth going on.
_ROUNDS = ((5, 1.0), (5, 0.7), (10, 0.3), (20, 0.06), (20, 0.015), (40, 0.0))
_MOST_SUSPECTS = 4
_SURE = log(30)
# These depend on timing, so a few failures in a row do not promise the next.
_UNSTEADY = ("load", "parallel", "network", "race", "chance")


class DriftError(Exception):
    """The test passed alone and no longer does, so a trial has changed something lasting."""


class SharedLuckError(DriftError):
    """Something random at start-up decides the outcome, so one launch counts as one trial."""


@dataclass
class SearchContext:
    trials: TrialRunner
    hints: Hints
    effort: int = 1
    """Multiplies how much each search tries."""
    seconds: float = 60
    """For each screening."""
    strict: bool = False
    """A trial that is still running after those seconds is given up."""
    never_failed_alone: bool = True

    def __post_init__(self) -> None:
        self.runner = self.trials.runner
        self.own = self.runner.target.test.test_id
        self.others = tuple(each for each in self.runner.cases if each != self.own)

    @property
    def is_quick(self) -> bool:
        """Many trials fit in one launch."""
        return self.runner.capabilities.cheap_trials and self.runner.batches

    def times(self, quick: int, slow: int) -> int:
        return (quick if self.is_quick else slow) * self.effort

    def suspects(
        self, title: str, setups: Sequence[Setup], mode: Mode = "exact", failing: bool = True
    ) -> Iterator[Setup]:
        """The first few under which it fails, or with `failing` False, passes."""
        return islice(self._screened(title, setups, mode, failing), _MOST_SUSPECTS)

    def _screened(
        self, title: str, setups: Sequence[Setup], mode: Mode, failing: bool
    ) -> Iterator[Setup]:
        trials, base = self.trials, self.trials.count()
        if failing and 0 < base.rate < 1:
            # It fails now and then anyway, so a suspect has to do so several times in a row.
            streak = min(ceil(log(0.02) / log(base.rate)), 8)
            with trials.step(title):
                for _ in range(streak if base.rate > 0.05 else 1):
                    outcomes = trials.run(setups, mode, None, self.seconds, self.strict)
                    setups = [s for s, each in zip(setups, outcomes, strict=False) if each.failed]
            yield from dict.fromkeys(setups)
            return
        while setups:
            with trials.step(title):
                outcomes = trials.run(setups, mode, failing, self.seconds, self.strict)
            if not outcomes or outcomes[-1].failed is not failing:
                return
            yield (suspect := setups[len(outcomes) - 1])
            self.check_drift()
            setups = [each for each in setups[len(outcomes) :] if each != suspect]

    def check_drift(self) -> None:
        if self.never_failed_alone:
            with self.trials.step("Alone again"):
                if Count.of(self.trials.run([ALONE] * 6, until=False)).always:
                    raise DriftError

    def compare(self, setup: Setup, control: Setup = ALONE) -> Count | None:
        """Its count in new trials, if it fails clearly more often than the control."""
        trials, seen, rates = self.trials, Count(), set[float]()
        with trials.step("With and without it", control):
            for runs, hopeless in _ROUNDS:
                seen += (latest := Count.of(trials.run([setup] * runs)))
                rates.add(latest.rate)
                if self.is_quick and rates >= {0, 1} and not setup.load:
                    raise SharedLuckError
                # Some of the control's trials are always new, in case the machine has changed.
                new = trials.run([control] * max(2, seen.runs + 3 - trials.count(control).runs))
                if control == ALONE and Count.of(new).always:
                    self.check_drift()
                without = trials.count(control)
                if stands_out(seen, without):
                    return seen
                if not seen.runs or without.always or fisher_p_value(seen, without) > hopeless:
                    break
        return None

    def confirm_at_once(self, finding: Finding) -> Finding | None:
        """In one launch of the very command that the user will get, if it never misses."""
        trials, setup = self.trials, finding.setup
        if (
            not (self.runner.capabilities.cheap_trials and self.runner.plain(setup))
            or trials.count().failed
        ):
            return None
        if 50 * max(each.seconds for each in trials.seen()) > trials.seconds_left:
            return None  # A slow test is confirmed in fewer runs.
        with trials.step("With and without it", ALONE):
            outcomes = trials.run([setup] * 10 + [ALONE] * 2, "plain", until=False)
        seen, control = Count.of(outcomes[:10]), Count.of(outcomes[10:])
        if seen == Count(10, 10) and control.runs and not control.failed:
            return replace(finding, failing=seen, control=trials.count() + control, plain=True)
        return None

    def confirm(self, finding: Finding, control: Setup = ALONE) -> Finding | None:
        if not (seen := self.compare(finding.setup, control)):
            return None
        without = self.trials.count(control)
        return self.with_command(replace(finding, failing=seen, control=without, passing=control))

    def with_command(self, finding: Finding) -> Finding:
        """Tries it as a person will run it, and repeats it as often as that shows to be needed."""
        trials, setup, seen = self.trials, finding.setup, finding.failing
        steady = seen.always and finding.cause not in _UNSTEADY
        with suppress(OutOfTimeError), trials.step("As a command"):
            if steady and self.runner.plain(setup) and not trials.hangs(setup):
                share_a_launch = self.runner.capabilities.cheap_trials and not setup.get(HashSeed)
                tries = 10 if share_a_launch else 4
                plain = Count.of(trials.run([setup] * tries, "plain", until=False))
                if plain.failed == tries:
                    return replace(finding, failing=seen + plain, plain=True)
                if plain.failed:
                    seen += plain
            if self.runner.capabilities.cheap_trials:
                fresh = Count.of(trials.run([setup] * 5, "fresh"))
                seen += fresh
                if fisher_p_value(finding.failing, fresh) < 0.05:
                    if self.is_quick and setup != ALONE and finding.cause not in _UNSTEADY:
                        raise SharedLuckError
                    return replace(finding, failing=seen, times=repeats_to_fail(fresh))
        times = 1 if steady and seen.always and seen.runs >= 10 else repeats_to_fail(seen)
        return replace(finding, failing=seen, times=times)

    def shrunk(self, setup: Setup, hit: Count, base: Count, failing: bool = True) -> Setup:
        """With only those of its tests that matter. The counts are with them all, and with none."""
        tests = setup.other_tests
        with self.trials.step(f"Narrowing down {len(tests):,} tests"):
            fewest = self.fewest(tests, setup.with_other_tests, hit, base, failing)
        return setup.with_other_tests(fewest)

    def fewest(
        self,
        parts: shrinking.Tests,
        setup_with: Callable[[shrinking.Tests], Setup],
        hit: Count,
        base: Count,
        failing: bool = True,
    ) -> shrinking.Tests:
        """The parts of a setup that matter, whether they are tests, files, lines or leaks."""
        # The rates of the sought outcome, with the parts that matter and without them.
        sought = hit.failed if failing else hit.runs - hit.failed
        high = (sought + 0.5) / (hit.runs + 1)
        low = max(base.rate if failing else 1 - base.rate, 0.01)
        high = max(high, min(2 * low, (1 + low) / 2))
        gain, loss = log(high / low), log((1 - high) / (1 - low))

        def hits(some: shrinking.Tests) -> bool:
            """Wald's sequential test between the two rates."""
            evidence = 0.0
            while abs(evidence) < _SURE:
                enough = ceil((_SURE + evidence) / -loss)
                for each in self.trials.run([setup_with(some)] * enough, until=failing):
                    evidence += gain if each.failed is failing else loss
            return evidence > 0

        return shrinking.minimal(parts, hits)

    def guess(self, cause: Cause, setup: Setup, lead: str = "fails") -> Finding:
        """A finding that has yet to be confirmed."""
        cases = self.runner.cases
        sentence = f"{lead} {setup.sentence(lambda test: cases[test].test.title)}"
        culprits = tuple(clean_name_and_values(cases[each].name) for each in setup.other_tests)
        return Finding(cause, sentence, setup, culprits=culprits)
