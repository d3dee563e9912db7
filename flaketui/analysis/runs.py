"""Which runs count as the trunk, which tested the same code, and which ran the same suite."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from flaketui.identity.masks import mask_of
from flaketui.model import Run, SuiteExecution, same_commit
from flaketui.times import MINUTE

USUAL_TRUNKS = ("main", "master", "trunk", "develop")
BURN_IN_TESTS = 5
"""A burn-in runs one test, perhaps with a few that set it up."""
MUCH_SMALLER = 3
"""A run that is this many times smaller than the suite is not a run of the suite."""
_BACK_TO_BACK = 15 * MINUTE
_SUITES_REMEMBERED = 200


@dataclass(frozen=True, slots=True)
class Trunk:
    name: str | None
    burn_ins: frozenset[int] = frozenset()
    """By key, the runs that are experiments, or are too small to be anything else."""
    uses_all_branches: bool = False
    """The trunk has no clean run, so the runs of all branches are used in its place."""
    mostly_dirty: bool = False
    """Nearly all runs have uncommitted changes, so there is little else to learn from."""

    @classmethod
    def among(cls, runs: Sequence[Run], name: str | None, burn_ins: frozenset[int]) -> "Trunk":
        full = [run for run in runs if run.key not in burn_ins]
        uses_all_branches = not any(map(cls(name).owns, full))
        clean = sum(not run.dirty for run in full)
        return cls(
            name, burn_ins, uses_all_branches, clean < min(max(3, len(full) / 10), len(full) / 2)
        )

    def owns(self, run: Run) -> bool:
        """It is a clean run of the trunk's own code."""
        return not run.dirty and (run.branch == self.name if run.branch else not run.merged)

    def includes(self, run: Run) -> bool:
        """Its results count as the trunk's."""
        return run.key not in self.burn_ins and (
            self.is_informative(run) if self.uses_all_branches else self.owns(run)
        )

    def is_informative(self, run: Run) -> bool:
        """Its failures can be a sign of flakiness."""
        return self.mostly_dirty or not run.dirty


def trunk_name(runs: Sequence[Run], checkouts_default: str | None = None) -> str | None:
    """The default branch as CI or git names it, else as the runs suggest."""
    branches = Counter(run.branch for run in runs if run.kind != "experiment")
    # Prefer CI's answer to git's, since a clone of a clone names whichever branch was checked out.
    named = [run for run in runs if run.default_branch]
    named.sort(key=lambda run: run.kind == "ci")
    if named:
        return named[-1].default_branch
    for name in (checkouts_default, *USUAL_TRUNKS):
        if name and name in branches:
            return name
    # With pull requests alone, none of them is the default branch.
    if not branches:
        return None
    (commonest, its_runs), *others = branches.most_common(2)
    return commonest if all(its_runs >= 2 * other_runs for _, other_runs in others) else None


def burn_ins(runs: Sequence[Run], executions: Sequence[SuiteExecution]) -> frozenset[int]:
    """Experiments, and the runs of a few tests out of a suite that were not imported as such."""
    found = {run.key for run in runs if run.kind == "experiment"}
    # Each run of the suite, with its size, and each run that may be a burn-in of it.
    suites: list[tuple[int, list[bytes]]] = []
    doubtful: list[Run] = []
    for _, group in groupby(executions, lambda each: each.run.key):
        members = list(group)
        run, rows = members[0].run, [each.marks for each in members]
        size = max(len(marks.translate(None, b" -")) for marks in rows)
        if run.key in found or not size:
            continue
        whole = _suite_around(rows, suites) if size <= BURN_IN_TESTS else 0
        if size * MUCH_SMALLER <= whole or (size < whole and members[-1].repeat):
            found.add(run.key)
        elif size * 2 <= whole and (not doubtful or _repeats(doubtful[-1], run)):
            # In a suite of two, only repetition tells a burn-in from a deleted test.
            doubtful.append(run)
            found.update(each.key for each in doubtful[-2:] if len(doubtful) > 1)
        else:
            doubtful.clear()
            suites.append((size, rows))
    return frozenset(found)


def _suite_around(rows: list[bytes], suites: list[tuple[int, list[bytes]]]) -> int:
    """The size of the latest full run that ran these tests."""
    marks = max(rows, key=lambda each: len(each.translate(None, b" -")))
    ends = len(marks) - len(marks.lstrip(b" -")), len(marks.rstrip(b" -")) - 1
    for size, earlier in reversed(suites[-_SUITES_REMEMBERED:]):
        if all(any(row[test : test + 1].strip() for row in earlier) for test in ends):
            return size
    return 0


def _repeats(earlier: Run, run: Run) -> bool:
    same_code = bool(run.commit) and run.commit == earlier.commit
    return same_code or run.ordered_at - earlier.ordered_at <= _BACK_TO_BACK


def code_ids(runs: Sequence[Run]) -> list[object]:
    """Equal for runs that are known to have tested the very same code."""
    # One commit may be written both in full and abbreviated.
    full_ids, longest = {}, ""
    for commit in sorted({run.commit for run in runs if run.commit}, reverse=True):
        if not longest or not same_commit(commit, longest):
            longest = commit
        full_ids[commit] = longest

    def name(run: Run) -> object:
        if not run.commit or run.dirty:
            return run.key
        # Running a pull request's job again keeps its merge commit. Another build may merge anew.
        return (run.label.partition(".")[0], run.commit) if run.merged else full_ids[run.commit]

    return list(map(name, runs))


def suite_numbers(executions: Sequence[SuiteExecution]) -> list[int]:
    """Two suites differ if each has tests of its own, and they share at most half the smaller."""
    by_run: dict[int, int] = defaultdict(int)
    for execution in executions:
        by_run[execution.run.key] |= mask_of([execution])
    recent: list[tuple[int, int]] = []
    numbers: dict[int, int] = {}
    for run, tests in by_run.items():
        numbers[run] = len(numbers)
        for at, (number, theirs) in enumerate(recent):
            shared = (tests & theirs).bit_count()
            if 2 * shared > min(tests.bit_count(), theirs.bit_count()):
                numbers[run] = number
                # A part of a suite does not replace the whole as the thing to compare with.
                tests = theirs if shared == tests.bit_count() else tests
                del recent[at]
                break
        recent = [(numbers[run], tests), *recent[:_SUITES_REMEMBERED]]
    return [numbers[execution.run.key] for execution in executions]
