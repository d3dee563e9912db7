"""A test's failures as streaks: failures in a row, in one environment, on one branch."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from flaketui.analysis.grid import TRUNK, USUAL_TRUNKS, Track, positions
from flaketui.model import ABSENT, FAILED, PASSED, SuiteExecution

_STREAK = re.compile(rb"x(?:[ -]*x)*")
_NO_RESULT = b" -"
Rows = list[tuple[Track, bytes]]


@dataclass(slots=True, eq=False)
class Streak:
    track: Track
    line: str
    columns: list[int]
    runs: list[int]
    """Distinct, as positions in the grid."""
    before: int | None
    after: int | None
    """The columns of the passes on either side."""
    proven: list[int]
    """The columns whose very code also passed."""

    @property
    def on_trunk(self) -> bool:
        return self.line == TRUNK

    @property
    def branches(self) -> set[str | None]:
        return {self.track.executions[column].run.branch for column in self.columns}

    @property
    def on_mainline(self) -> bool:
        """On code that everyone builds on, as opposed to one pull request's."""
        if self.track.pooled:
            return len(self.branches) > 1 or self.first.run.branch in (None, *USUAL_TRUNKS)
        return self.on_trunk or self.line in USUAL_TRUNKS

    @property
    def failed_when_run_again(self) -> bool:
        if len(self.runs) == 1:
            return False
        codes = {self.track.same_code[column][0] for column in self.columns}
        return len(codes) < len(self.runs)

    @property
    def enclosed(self) -> bool:
        return self.before is not None and self.after is not None

    @property
    def first(self) -> SuiteExecution:
        return self.track.executions[self.columns[0]]

    @property
    def last(self) -> SuiteExecution:
        return self.track.executions[self.columns[-1]]


def streaks_in(track: Track, row: bytes) -> Iterator[Streak]:
    failed = positions(row, FAILED)
    if track.has_copies:
        row = _without_unrelated_passes(track, row, failed)
    for name in dict.fromkeys(map(track.line_names.__getitem__, failed)):
        line = track.lines[name]
        marks = line.pick(row)
        for match in _STREAK.finditer(marks):
            start, end = match.span()
            columns = line.columns[start:end]
            if end - start > 1:
                columns = [column for column in columns if row[column] == FAILED]
            before, after = start - 1, end
            while before >= 0 and marks[before] in _NO_RESULT:
                before -= 1
            while after < len(marks) and marks[after] in _NO_RESULT:
                after += 1
            yield Streak(
                track,
                name,
                columns,
                list(dict.fromkeys(map(track.order.__getitem__, columns))),
                line.columns[before] if before >= 0 else None,
                line.columns[after] if after < len(marks) else None,
                [column for column in columns if _same_code_passed(track, row, column)]
                if track.repeats_code
                else [],
            )


def _same_code_passed(track: Track, row: bytes, column: int) -> bool:
    group = track.same_code[column]
    return len(group) > 1 and any(row[other] in b".~" for other in group)


def _without_unrelated_passes(track: Track, row: bytes, failed: list[int]) -> bytes:
    """Another report of the run may be another Python or another OS, so its pass proves nothing."""
    masked = bytearray(row)
    for column in failed:
        for other in track.run_columns[track.order[column]]:
            if (
                track.executions[other].copy != track.executions[column].copy
                and row[other] == PASSED
            ):
                masked[other] = ABSENT
    return bytes(masked)


def episodes_of(streaks: list[Streak]) -> list[list[Streak]]:
    """Streaks that overlap on one branch are one event, seen from several environments."""
    episodes: list[list[Streak]] = []
    reach = -1
    for streak in sorted(streaks, key=lambda each: (each.line, each.runs[0])):
        if episodes and episodes[-1][0].line == streak.line and streak.runs[0] <= reach:
            episodes[-1].append(streak)
            reach = max(reach, streak.runs[-1])
        else:
            episodes.append([streak])
            reach = streak.runs[-1]
    return episodes
