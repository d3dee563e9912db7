"""When a test's failure rate or duration really changed, and between which runs."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, compress, count
from math import sqrt
from operator import itemgetter, ne
from statistics import median
from typing import Literal, NamedTuple

from flaketui.analysis.grid import RAN, TRUNK, Track
from flaketui.analysis.stats import log_likelihood
from flaketui.analysis.streaks import Streak, episodes_of
from flaketui.analysis.verdicts import Assessment
from flaketui.model import ABSENT, FAILED, FLAKY, PASSED

MIN_LOG_LIKELIHOOD = 7.5
SUSPECT_WITHIN = 2.5
MIN_SIDE = 3
SLOWER_FACTOR, SLOWER_BY_MS, SLOWER_SIDE = 2, 250, 5
_BAD = bytes(mark in (FAILED, FLAKY) for mark in range(256))

ChangeKind = Literal["broke", "worse", "slower", "better", "fixed"]


@dataclass(frozen=True, slots=True)
class Change:
    kind: ChangeKind
    at: int
    """The first run after the change, as a position in the grid, like the two below."""
    last_before: int
    first_after: int
    """The change lies after the one and no later than the other."""
    before: tuple[int, int]
    after: tuple[int, int]
    """Bad results, of all results."""
    durations_ms: tuple[int, int] | None = None


class _Trial(NamedTuple):
    run: int
    bad: int
    results: int


def rate_changes(found: Assessment) -> list[Change]:
    """Oldest first."""
    changes = [
        change for episode in episodes_of(found.breakages) for change in _breakage(found, episode)
    ]
    if len(found.flakes) >= MIN_SIDE:
        broken = {(streak.track, column) for streak in found.breakages for column in streak.columns}
        trials = _trials(found, {flake.track for flake in found.flakes}, broken)
        cuts = sorted(_cuts(trials, 0, len(trials)))
        edges = [0, *cuts, len(trials)]
        for start, cut, end in zip(edges, cuts, edges[2:], strict=False):
            changes.append(_shift(trials[start:end], cut - start))
    return sorted(changes, key=lambda change: change.at)


def _trials(
    found: Assessment, tracks: set[Track], left_out: set[tuple[Track, int]] | None = None
) -> list[_Trial]:
    """The trunk's runs, and each repeat within them, with these environments pooled."""
    results: Counter[tuple[int, int]] = Counter()
    bad: Counter[tuple[int, int]] = Counter()
    for track in tracks:
        row = bytearray(track.row(found.key))
        for column in (column for home, column in left_out or () if home is track):
            row[column] = ABSENT
        marks = track.lines[TRUNK].pick(bytes(row))
        results.update(compress(track.trunk_trials, marks.translate(RAN)))
        bad.update(compress(track.trunk_trials, marks.translate(_BAD)))
    return [_Trial(name[0], bad.get(name, 0), results[name]) for name in sorted(results)]


def _total(trials: Sequence[_Trial]) -> tuple[int, int]:
    return sum(trial.bad for trial in trials), sum(trial.results for trial in trials)


def _breakage(found: Assessment, episode: list[Streak]) -> Iterator[Change]:
    first, last = min(each.runs[0] for each in episode), max(each.runs[-1] for each in episode)
    mended = all(streak.after is not None for streak in episode)
    if not episode[0].on_trunk or (mended and first == last):
        return
    others = [each for each in found.breakages if each not in episode]
    trials = _trials(
        found,
        {streak.track for streak in episode},
        {(streak.track, column) for streak in others for column in streak.columns},
    )
    before = [trial for trial in trials if trial.run < first]
    after = [trial for trial in trials if trial.run > last]
    during = _total([trial for trial in trials if first <= trial.run <= last])
    if before:
        yield Change("broke", first, before[-1].run, first, _total(before), during)
    if mended and after:
        yield Change("fixed", after[0].run, last, after[0].run, during, _total(after))


def _gains(trials: Sequence[_Trial], best_only: bool = False) -> dict[int, float]:
    """For each place to cut between two runs, how much better two rates fit than one."""
    bad = [0, *accumulate(map(itemgetter(1), trials))]
    results = [0, *accumulate(map(itemgetter(2), trials))]
    runs = list(map(itemgetter(0), trials))
    cuts = list(compress(count(1), map(ne, runs, runs[1:])))
    if best_only:
        cuts = cuts[bisect_left(cuts, MIN_SIDE) : bisect_right(cuts, len(trials) - MIN_SIDE)]
        # The gain is convex along a stretch of passes, so it is greatest at one of its ends.
        seen = [-1, *map(bad.__getitem__, cuts), -2]
        cuts = list(compress(cuts, map(ne, seen, seen[2:])))
    whole = log_likelihood(bad[-1], results[-1])
    return {
        cut: log_likelihood(bad[cut], results[cut])
        + log_likelihood(bad[-1] - bad[cut], results[-1] - results[cut])
        - whole
        for cut in cuts
    }


def _cuts(trials: list[_Trial], start: int, end: int) -> Iterator[int]:
    part = trials[start:end]
    gains = _gains(part, best_only=True)
    if not gains:
        return
    cut = max(gains, key=gains.__getitem__)
    if gains[cut] < MIN_LOG_LIKELIHOOD:
        return
    sides = part[:cut], part[cut:]
    bad_runs = max(sum(trial.bad > 0 for trial in side) for side in sides)
    if bad_runs >= MIN_SIDE and gains[cut] / _dispersion(sides) >= MIN_LOG_LIKELIHOOD:
        yield start + cut
        yield from _cuts(trials, start, start + cut)
        yield from _cuts(trials, start + cut, end)


def _dispersion(sides: Sequence[Sequence[_Trial]]) -> float:
    """Above 1 when environments fail together, which makes their results weaker evidence."""
    surprise, counted = 0.0, 0
    for side in sides:
        bad, results = _total(side)
        if 0 < bad < results:
            rate = bad / results
            counted += len(side)
            surprise += sum(
                (trial.bad - rate * trial.results) ** 2 / (trial.results * rate * (1 - rate))
                for trial in side
            )
    return max(surprise / counted, 1) if counted else 1


def _shift(trials: list[_Trial], cut: int) -> Change:
    gains = _gains(trials)
    likely = [each for each, gain in gains.items() if gain >= gains[cut] - SUSPECT_WITHIN]
    before, after = _total(trials[:cut]), _total(trials[cut:])
    worse = after[0] * before[1] > before[0] * after[1]
    runs = trials[cut].run, trials[min(likely) - 1].run, trials[max(likely)].run
    return Change("worse" if worse else "better", *runs, before, after)


def slowdown(found: Assessment, durations: Mapping[Track, Sequence[int]]) -> Change | None:
    """`durations` has one for each of a track's columns, negative if unknown."""
    changes = []
    for track, times in durations.items():
        row = track.row(found.key)
        columns = [c for c in track.lines[TRUNK].columns if row[c] == PASSED and times[c] >= 0]
        passes = [times[column] for column in columns]
        if cut := _slower_from(passes):
            run = track.order[columns[cut]]
            trials = _trials(found, {track})
            before = _total([trial for trial in trials if trial.run < run])
            after = _total([trial for trial in trials if trial.run >= run])
            medians = round(median(passes[:cut])), round(median(passes[cut:]))
            last_fast = track.order[columns[cut - 1]]
            if last_fast < run:
                changes.append(Change("slower", run, last_fast, run, before, after, medians))
    return min(changes, key=lambda change: change.at, default=None)


def _slower_from(times: list[int]) -> int | None:
    if len(times) < 2 * SLOWER_SIDE:
        return None
    if not _much_slower(
        old := median(times[: 2 * SLOWER_SIDE - 1]), new := median(times[-SLOWER_SIDE:]), 0.8
    ):
        return None
    boundary = sqrt(max(old, 1) * new)
    slow = [0, *accumulate(time > boundary for time in times)]

    def misplaced(cut: int) -> int:
        return slow[cut] + len(times) - cut - (slow[-1] - slow[cut])

    cut = min(range(SLOWER_SIDE, len(times) - SLOWER_SIDE + 1), key=misplaced)
    clean_cut = slow[cut] <= 0.1 * cut and slow[-1] - slow[cut] >= 0.9 * (len(times) - cut)
    return cut if clean_cut and _much_slower(median(times[:cut]), median(times[cut:])) else None


def _much_slower(old: float, new: float, leeway: float = 1) -> bool:
    return new >= old * SLOWER_FACTOR * leeway and new - old >= SLOWER_BY_MS * leeway
