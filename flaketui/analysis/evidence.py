"""Sorts a test's failures into flakes and real breakages."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from flaketui.analysis.grid import TRUNK, Track, positions, ran
from flaketui.analysis.streaks import Rows, Streak, episodes_of, streaks_in
from flaketui.model import FAILED, FLAKY, PASSED, SuiteExecution
from flaketui.times import DAY

Kind = Literal["retry", "same-commit", "pattern"]

BLIP_RUNS = 2
SUSPICION_NEEDED = 2.0
BRANCH_WEIGHT = 0.7
UNLIKELY = 0.01
INHERITED_FOR = 14 * DAY
# Red for this long, on a commit that was once green, is a change outside the repository.
STUCK_RUNS, STUCK_TIME, SURELY_STUCK_RUNS = 5, DAY, 8
# Failing every retry, or again on the same commit, is what a real bug does.
PERSISTENT_WEIGHT = 0.4
_NEARBY = 20
_STALE_RUNS = 10


class Flake(NamedTuple):
    run: int
    """Its position in the grid."""
    track: Track
    column: int
    kind: Kind

    @property
    def execution(self) -> SuiteExecution:
        return self.track.executions[self.column]


@dataclass(slots=True)
class Evidence:
    flakes: list[Flake]
    """Oldest first."""
    others: list[Streak]
    """Failures that are no flakes."""
    breakages: list[Streak]
    """Of those, the ones that the test's flakiness cannot explain."""


def evidence_of(rows: Rows, retried: Callable[[SuiteExecution], bool]) -> Evidence:
    """`retried` says whether the test failed more than one attempt in an execution."""
    flakes = [
        Flake(track.order[column], track, column, "retry")
        for track, row in rows
        for column in positions(row, FLAKY)
    ]
    streaks = [streak for track, row in rows if FAILED in row for streak in streaks_in(track, row)]
    too_long = _too_long(rows, streaks)
    for streak in streaks:
        lasted = streak.last.run.ordered_at - streak.first.run.ordered_at
        if streak in too_long and len(streak.runs) >= (
            STUCK_RUNS if lasted > STUCK_TIME else SURELY_STUCK_RUNS
        ):
            streak.proven = []
    too_long |= _newly_red(rows, streaks, too_long, retried)
    excused = too_long | _inherited(rows, streaks, too_long)
    candidates = [each for each in streaks if each not in excused and not each.first.run.dirty]

    proven = bool(flakes) or any(streak.proven for streak in streaks)
    suspected = _suspicion(rows, candidates, retried) >= SUSPICION_NEEDED
    blips = {each for each in candidates if suspected or (proven and each.enclosed)}
    others = []
    for streak in streaks:
        for column in streak.columns:
            if column in streak.proven or streak in blips:
                kind: Kind = "same-commit" if column in streak.proven else "pattern"
                flakes.append(Flake(streak.track.order[column], streak.track, column, kind))
        if streak not in blips and streak.columns[-1] not in streak.proven:
            others.append(streak)
    flakes.sort(key=lambda flake: (flake.run, flake.column))
    return Evidence(flakes, others, [each for each in others if not flakes or each in too_long])


def _too_long(rows: Rows, streaks: list[Streak]) -> set[Streak]:
    """Streaks that the test's own failure rate makes unlikely.

    The rate starts from the blips alone, and grows with each longer streak that it explains.
    """
    waiting = [streak for streak in streaks if len(streak.runs) > BLIP_RUNS]
    if not waiting:
        return set()
    passes = {track: ran(row) - row.count(FAILED) for track, row in rows}
    accepted = [streak for streak in streaks if len(streak.runs) <= BLIP_RUNS]
    failures: Counter[Track] = Counter()
    habitual = sum(streak.on_trunk for streak in accepted) >= 3
    for streak in accepted:
        if habitual or streak.on_trunk or streak.enclosed or streak.proven:
            failures[streak.track] += len(streak.columns)
    unlikely = set()
    for streak in sorted(waiting, key=lambda each: len(each.runs)):
        own = failures[streak.track]
        rate = max(
            own / (own + passes[streak.track] + 1),
            failures.total() / (failures.total() + sum(passes.values()) + 1),
            _rate_nearby(streak, accepted),
        )
        if (len(accepted) + 1) * rate ** (len(streak.runs) - 1) < UNLIKELY / (
            10 if len(accepted) >= 5 else 1
        ):
            unlikely.add(streak)
        else:
            accepted.append(streak)
            failures[streak.track] += len(streak.columns)
    return unlikely


def _newly_red(
    rows: Rows,
    streaks: list[Streak],
    too_long: set[Streak],
    retried: Callable[[SuiteExecution], bool],
) -> set[Streak]:
    """Short streaks that are still going, and that the test's flakes so far cannot explain."""
    found = set()
    for streak in streaks:
        if streak.on_trunk and streak.after is None and not streak.proven:
            row = next(row for track, row in rows if track is streak.track)
            own = (each for each in streaks if each.track is streak.track and each is not streak)
            flakes = row.count(FLAKY) + sum(
                len(each.columns) for each in own if each not in too_long
            )
            attempts = len(streak.runs) * (2 if retried(streak.last) else 1)
            if attempts > 1 and ((flakes + 1) / (ran(row) + 1)) ** attempts < UNLIKELY:
                found.add(streak)
    return found


def _rate_nearby(streak: Streak, accepted: list[Streak]) -> float:
    """A flake that has just got worse is judged by its recent rate."""
    columns = streak.track.lines[streak.line].columns
    start, end = columns.index(streak.columns[0]), columns.index(streak.columns[-1]) + 1
    neighbours = [
        each for each in accepted if each.track is streak.track and each.line == streak.line
    ]
    rate = 0.0
    for side in (set(columns[max(start - _NEARBY, 0) : start]), set(columns[end : end + _NEARBY])):
        hits = [len(side.intersection(each.columns)) for each in neighbours]
        if sum(map(bool, hits)) >= 3:
            rate = max(rate, sum(hits) / len(side))
    return rate


def _inherited(rows: Rows, streaks: list[Streak], too_long: set[Streak]) -> set[Streak]:
    """Failures on a branch that left the trunk while the test was failing there."""
    on_branches = [streak for streak in streaks if not streak.on_trunk]
    # With no branch names, a stale pull request is a blip just before or after the breakage.
    inherited = {
        streak
        for source in too_long
        if not source.first.run.branch
        for streak in streaks
        if streak.track is source.track
        and not streak.first.run.branch
        and source.columns[0] - _STALE_RUNS <= streak.columns[0] <= source.columns[-1] + _STALE_RUNS
    }
    for source in streaks if on_branches else ():
        if not source.on_trunk or source.proven:
            continue
        executions = source.track.executions
        lasting = source in too_long or _elsewhere(rows, source) == "failed"
        for streak in on_branches:
            if streak.track is not source.track or streak.runs[0] < source.runs[0]:
                continue
            if source.after is None or streak.columns[0] < source.after:
                inherited.add(streak)
            elif lasting and streak.before is None:
                since_fix = streak.first.run.ordered_at - executions[source.after].run.ordered_at
                if since_fix <= INHERITED_FOR:
                    inherited.add(streak)
    return inherited


def _elsewhere(rows: Rows, streak: Streak) -> Literal["passed", "failed"] | None:
    """How the test did in the other environments of the streak's first run."""
    marks = {
        row[column]
        for track, row in rows
        if track is not streak.track
        for column in track.run_columns.get(streak.runs[0], ())
    }
    if PASSED in marks or FLAKY in marks:
        return "passed"
    return "failed" if FAILED in marks else None


def _suspicion(
    rows: Rows, candidates: list[Streak], retried: Callable[[SuiteExecution], bool]
) -> float:
    """Points for short failures. A bad push explains any one branch, so each counts once."""
    blips = [streak for streak in candidates if len(streak.runs) <= BLIP_RUNS + 1]
    if len(blips) < 2:
        return 0
    on_trunk = 0.0
    on_branches: dict[str, float] = {}
    for episode in episodes_of(blips):
        weight = max(_weight(rows, streak) for streak in episode)
        if all(each.failed_when_run_again or retried(each.first) for each in episode):
            weight *= PERSISTENT_WEIGHT
        line = (
            (episode[0].first.run.branch or TRUNK) if episode[0].track.pooled else episode[0].line
        )
        if line == TRUNK:
            on_trunk += weight
            if on_trunk >= SUSPICION_NEEDED:
                return on_trunk
        else:
            on_branches[line] = max(on_branches.get(line, 0), weight)
    if not on_trunk and not rows[0][0].pooled:
        # A flake strikes anywhere. One that spares the trunk this often is pull requests' doing.
        trunk_results = sum(ran(track.lines[TRUNK].pick(row)) for track, row in rows)
        share_elsewhere = 1 - trunk_results / sum(ran(row) for _, row in rows)
        if share_elsewhere ** len(on_branches) < 0.05:
            return 0
    return on_trunk + sum(on_branches.values())


def _weight(rows: Rows, streak: Streak) -> float:
    elsewhere = _elsewhere(rows, streak) if len(rows) > 1 else None
    length = len(streak.runs)
    if streak.track.pooled:
        return 0.25 if length > 1 or elsewhere == "failed" else BRANCH_WEIGHT
    if streak.on_trunk:
        if elsewhere == "failed" and not streak.first.run.branch:
            return 0.25  # it may well be a pull request
        if streak.before is None and streak.after is None:
            return 0
        if length > BLIP_RUNS or not streak.enclosed:
            return BRANCH_WEIGHT if length == 1 else 0.5
        # A bad commit breaks every environment, and is seldom mended by the very next run.
        return 1 if length == 1 and elsewhere != "failed" else BRANCH_WEIGHT
    if length > 1 or elsewhere == "failed":
        return 0.25 if streak.enclosed else 0
    return BRANCH_WEIGHT if streak.enclosed or elsewhere == "passed" else 0.5
