"""The model: a test has a failure rate in each environment, and that rate seldom changes.

This is a hidden Markov model. The hidden state is one of a few failure rates. Before each result
it jumps to another with a small chance, and the result then depends on the rate alone:

    forward[t] = forward[t - 1] @ JUMPS * likelihood(result[t])

The same recursion from the other end gives `backward`, and their product says how likely each rate
was at each result, given everything before and after it. Equal results in a row are one step, a
power of one matrix, and all histories advance together. So the work grows with the failures, and
passes cost next to nothing.
"""

from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property

from flaketui.arrays import NDArray, np
from flaketui.model import FAILED, FLAKY, PASSED

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]

# The states are healthy, seven degrees of flaky, just broken, and broken for long. A breakage has
# two states because most are mended within a few runs, and the rest last for weeks.
RATES = np.array([0.0003, 0.006, 0.04, 0.14, 0.33, 0.58, 0.82, 0.95, 0.9995, 0.9995])
_HEALTHY, _FLAKY, _JUST_BROKEN, _LONG_BROKEN = 0, slice(1, 8), 8, 9
_BROKEN, _MOSTLY_FAILING = slice(8, 10), slice(6, 10)
FIRST_SEEN = np.array([0.82, 0.08, 0.02, 0.012, 0.008, 0.005, 0.003, 0.003, 0.004, 0.045])
"""How common each state is among tests of which nothing is known."""

# The chance of each kind of jump, from one result to the next.
BREAKS = 0.002
"""From any state that is not broken."""
STARTS_FLAKING = 0.0015
"""From healthy, most often to a rare flake."""
STOPS_FLAKING = 0.005
"""Back to healthy."""
DRIFTS = 0.01
"""To the next flaky rate up or down. Flakes come in bursts."""
LEAPS = 0.002
"""To any flaky rate, from another or from a breakage."""
MENDED_SOON = 0.2
"""From just broken to healthy."""
SETTLES_IN = 0.06
"""From just broken to broken for long."""
MENDED_LATE = 0.008
"""From broken for long to healthy."""

# Beside passes, failures and proven flakes, there are failures that say less about flakiness.
RETRIED = ord("X")
"""Every attempt failed, which a flake does less often than a breakage."""
ON_BRANCH = ord("b")
"""The first failure on a branch."""
REPEATED = ord("B")
"""It failed on retry, on the same code again, or in every environment at once."""
EXPLAINED = ord("?")
"""A branch's failure that has another likely cause. It is no evidence, but may be a flake."""
BAD_PUSH = 0.0015
"""The chance that a branch itself breaks a given test."""
BAD_COMMIT = 0.006
"""The weight of a real bug as the cause of a failure that repeated on retry or elsewhere."""

CONFIDENCE = 0.95
MIN_JUMP = 0.25
"""A smaller move of the rate is drift, and is no change to report."""

# What `Fit.causes` says of each result.
FLAKE, BREAKAGE, UNCLEAR = b"fku"


def _jumps() -> Floats:
    jumps = np.zeros((len(RATES), len(RATES)))
    flaky = np.arange(len(RATES))[_FLAKY]
    jumps[_HEALTHY, _FLAKY] = STARTS_FLAKING * FIRST_SEEN[_FLAKY] / FIRST_SEEN[_FLAKY].sum()
    jumps[1:, _FLAKY] = LEAPS / len(flaky)
    # The rarest flakes drift least: they need hundreds of results to show at all.
    pace = np.minimum(RATES[flaky] * 10, 1)
    jumps[flaky[:-1], flaky[1:]] += DRIFTS * pace[:-1]
    jumps[flaky[1:], flaky[:-1]] += DRIFTS * pace[1:]
    jumps[_FLAKY, _HEALTHY] = STOPS_FLAKING * pace
    jumps[:_JUST_BROKEN, _JUST_BROKEN] = BREAKS
    jumps[_JUST_BROKEN, [_HEALTHY, _LONG_BROKEN]] = MENDED_SOON, SETTLES_IN
    jumps[_LONG_BROKEN, _HEALTHY] = MENDED_LATE
    np.fill_diagonal(jumps, 0)
    np.fill_diagonal(jumps, 1 - jumps.sum(axis=1))
    return jumps


def _likelihoods() -> tuple[Floats, Floats]:
    """By symbol and state: the result's chance, and the share of it that is due to a flake."""
    # The chance that a flake repeats lies between that of two failures and that of three.
    twice = RATES**2 / 2
    chance, share = np.ones((256, len(RATES))), np.zeros((256, len(RATES)))
    chance[PASSED] = 1 - RATES
    chance[FAILED] = RATES
    chance[RETRIED] = RATES**3
    chance[FLAKY, _FLAKY], chance[FLAKY, _BROKEN] = RATES[_FLAKY], 1e-6
    chance[FLAKY, _HEALTHY] = 1e-6
    chance[ON_BRANCH] = RATES + BAD_PUSH
    chance[REPEATED] = twice + BAD_COMMIT
    share[[FAILED, RETRIED, FLAKY], _FLAKY] = 1
    share[ON_BRANCH, _FLAKY] = (RATES / (RATES + BAD_PUSH))[_FLAKY]
    share[[REPEATED, EXPLAINED], _FLAKY] = (twice / (twice + BAD_COMMIT))[_FLAKY]
    return chance, share


_JUMPS = _jumps()
_CHANCE, _FLAKE_SHARE = _likelihoods()
_RISES = RATES[None, :] - RATES[:, None] >= MIN_JUMP
_STAYS_HIDDEN = (1 - RATES[_FLAKY, None]) ** np.arange(600)


class Fit:
    """What the model makes of one history. A step is a stretch of equal results."""

    def __init__(self, batch: "_Batch", steps: slice, causes: bytes) -> None:
        self._batch, self._steps = batch, steps
        self.causes = causes
        """For each result, a pass's own mark, or the likelier cause of a failure."""

    @cached_property
    def starts(self) -> Integers:
        """Each step's first result."""
        starts = self._batch.starts[self._steps]
        return starts - starts[:1]

    @property
    def still_failing(self) -> float:
        """The chance that it now fails most of the time."""
        return float(self._batch.forward[self._steps.stop - 1, _MOSTLY_FAILING].sum())

    def fail_chance(self, ending_red: float = 1) -> float:
        """That the next result fails, if that share of its flakes outlast their retries."""
        parts = self._batch.forward[self._steps.stop - 1] @ _JUMPS * RATES
        return float(parts.sum() - (1 - ending_red) * parts[_FLAKY].sum())

    def clean_needed(self, flake: int) -> int:
        """How many passes in a row would be unlikely at the rate it had at that result."""
        batch, steps = self._batch, self._steps
        step = bisect_right(
            batch.starts, batch.starts[steps.start] + flake, steps.start, steps.stop
        )
        rates = batch.forward[max(step - 1, steps.start), _FLAKY]
        hidden = rates @ _STAYS_HIDDEN
        return int(np.count_nonzero(hidden > (1 - CONFIDENCE) * hidden[0]))

    @cached_property
    def jumps(self) -> tuple[Floats, Floats]:
        """For each step, the chances that the rate rose in it, and that it fell."""
        batch, steps = self._batch, self._steps
        both = batch.before[steps, :, None] * batch.matrices[batch.kinds[steps]]
        both *= batch.backward[steps, None, :]
        both /= both.sum(axis=(1, 2), keepdims=True)
        both[0] = 0
        return both[:, _RISES].sum(axis=1), both[:, _RISES.T].sum(axis=1)


class _Batch:
    """The steps of many histories, end to end."""

    def __init__(self, histories: list[bytes]) -> None:
        results = np.frombuffer(b"".join(histories), np.uint8)
        self.offsets = np.cumsum([0, *map(len, histories)])
        begins = np.concatenate(([True], results[1:] != results[:-1], [True]))
        begins[self.offsets] = True
        starts = np.flatnonzero(begins)
        self.starts = starts
        self.first = starts.searchsorted(self.offsets)
        self.symbols, self.lengths = results[starts[:-1]], np.diff(starts)
        self.matrices, self.kinds = _powers(self.symbols, self.lengths)
        counts = np.diff(self.first)
        self.before, self.forward = self._sweep(self.first[:-1], counts, 1, FIRST_SEEN)
        self.backward, _ = self._sweep(self.first[1:] - 1, counts, -1, np.ones(len(RATES)))

    def _sweep(
        self, origins: Integers, counts: Integers, direction: int, start: Floats
    ) -> tuple[Floats, Floats]:
        """The state on entering each step, and on leaving it."""
        matrices = self.matrices if direction > 0 else self.matrices.transpose(0, 2, 1).copy()
        entering, leaving = np.empty((2, len(self.kinds), len(RATES)))
        longest_first = np.argsort(-counts)
        origins, state = origins[longest_first], np.tile(start, (len(counts), 1))
        unfinished = (-counts[longest_first]).searchsorted(-np.arange(counts.max()))
        for step, active in enumerate(unfinished):
            at = origins[:active] + direction * step
            entering[at] = state = state[:active]
            # Half of all steps are one result, and those need no matrix of their own.
            chances = _CHANCE.take(self.symbols[at], axis=0)
            moved = state @ _JUMPS * chances if direction > 0 else state * chances @ _JUMPS.T
            long = np.flatnonzero(self.lengths[at] > 1)
            gathered = matrices.take(self.kinds[at[long]], axis=0)
            moved[long] = np.einsum("si,sij->sj", state.take(long, axis=0), gathered)
            leaving[at] = state = _scaled(moved)
        return entering, leaving

    def causes(self) -> bytes:
        """A stretch of failures is judged at its middle, since either end may belong next door."""
        bad = np.flatnonzero(self.symbols != PASSED)
        forward, backward = self.forward[bad], self.backward[bad]
        if (long := self.lengths[bad] > 2).any():
            steps = bad[long]
            half = self.lengths[steps] // 2
            matrices, kinds = _powers(self.symbols[steps], self.lengths[steps] - half)
            forward[long] = np.einsum("si,sij->sj", self.before[steps], matrices[kinds])
            matrices, kinds = _powers(self.symbols[steps], half)
            backward[long] = np.einsum("sij,sj->si", matrices[kinds], backward[long])
        state = _scaled(forward * backward)
        flake = (state * _FLAKE_SHARE[self.symbols[bad]]).sum(axis=1) >= 0.5
        broken = state[:, _BROKEN].sum(axis=1) >= 0.5
        causes = self.symbols.copy()
        causes[bad] = np.select([flake, broken], [FLAKE, BREAKAGE], UNCLEAR)
        return np.repeat(causes, self.lengths).tobytes()


def fit_all(histories: Iterable[bytes]) -> dict[bytes, Fit]:
    """Each history is a symbol a result, oldest first. Equal histories are fitted once."""
    distinct = [each for each in dict.fromkeys(histories) if each]
    if not distinct:
        return {}
    batch = _Batch(distinct)
    causes, first, offsets = batch.causes(), batch.first.tolist(), batch.offsets.tolist()
    return {
        history: Fit(batch, slice(*first[at : at + 2]), causes[offsets[at] : offsets[at + 1]])
        for at, history in enumerate(distinct)
    }


def chance_flaky(history: bytes) -> float:
    """That the results come from one steady flaky rate, and not from a healthy test."""
    counts = np.bincount(np.frombuffer(history, np.uint8), minlength=256)
    logs = (np.log(FIRST_SEEN) + counts @ np.log(_CHANCE))[:_JUST_BROKEN]
    return float(1 - _scaled(np.exp(logs - logs.max()))[_HEALTHY])


def cut_chances(history: bytes, cuts: Integers) -> Floats:
    """For each of these places, the chance that one steady rate gave way to another there.

    A rate that climbs through several states makes no single jump, and is found this way.
    """
    bad = np.frombuffer(history, np.uint8) != PASSED
    failed, total = np.cumsum(bad)[cuts - 1], bad.sum()
    hits = np.concatenate((failed, total - failed, [total]))[:, None]
    results = np.concatenate((cuts, len(bad) - cuts, [len(bad)]))[:, None]
    logs = hits * np.log(RATES) + (results - hits) * np.log1p(-RATES) - np.log(len(RATES))
    best = logs.max(axis=1)
    fits = best + np.log(np.exp(logs - best[:, None]).sum(axis=1))
    odds = fits[: len(cuts)] + fits[len(cuts) : -1] - fits[-1] + np.log(LEAPS)
    chances: Floats = np.exp(odds - np.logaddexp.reduce(odds, initial=0))
    return chances


def _powers(symbols: NDArray[np.uint8], lengths: Integers) -> tuple[Floats, Integers]:
    """The matrix of each distinct step, by repeated squaring, and which one each step has."""
    distinct, kinds = np.unique(lengths * 256 + symbols, return_inverse=True)
    left, square = distinct // 256, _JUMPS * _CHANCE[distinct % 256, None, :]
    matrices = np.tile(np.eye(len(RATES)), (len(distinct), 1, 1))
    while left.any():
        odd = left % 2 == 1
        matrices[odd] = matrices[odd] @ square[odd]
        square = square @ square
        square /= square.max(axis=(1, 2), keepdims=True)
        left //= 2
    return matrices, kinds


def _scaled(weights: Floats) -> Floats:
    scaled: Floats = weights / (weights @ np.ones(weights.shape[-1]))[..., None]
    return scaled
