"""Tells environments apart by their reports' file names, where nothing else names them.

One suite may run twice on each commit, as into junit-mysql.xml and junit-postgres.xml. If a test
keeps failing in one file and passing in the other, the files are two environments, and the pair
of results proves no flake.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import permutations

from flaketui.identity.masks import mask_of
from flaketui.model import FAILED, PASSED, Environment, SuiteExecution

REPORT = "report"
"""The environment key that is added."""
Names = frozenset[str]
"""The file names of one run's reports."""
# More sets of names than this on one commit are a burn-in, and not a matrix.
_MOST_NAMES = 12
_RERUN = re.compile(r"re-?run|retry|retries|attempt|again|last[-_]?failed", re.IGNORECASE)
_COUNTER = re.compile(r"(?<![\d.])0*\d(?!\d|\.\d)")


def with_report_environments(
    executions: list[SuiteExecution], read_names: Callable[[], Mapping[int, Names]]
) -> list[SuiteExecution]:
    """`read_names` gives the names by run. It is called only if two commits ran more than once."""
    commits = _repeated_commits(executions)
    if len(commits) < 2:
        return executions
    names = read_names()
    labels = dict(_labels(commits, names))
    placed = []
    for each in executions:
        if label := labels.get((each.environment, names.get(each.run.key, frozenset()))):
            extra = tuple(sorted((*each.environment.extra, (REPORT, label))))
            each = each._replace(environment=each.environment._replace(extra=extra))
        placed.append(each)
    return placed


def _repeated_commits(executions: list[SuiteExecution]) -> list[list[SuiteExecution]]:
    """The executions of each commit that several runs tested in one environment, oldest first."""
    groups: dict[tuple[str, Environment], list[SuiteExecution]] = defaultdict(list)
    for each in executions:
        if each.run.commit and not (each.copy or each.repeat):
            groups[each.run.commit, each.environment].append(each)
    return [each for each in groups.values() if len(each) > 1]


def _labels(
    commits: list[list[SuiteExecution]], names: Mapping[int, Names]
) -> Iterator[tuple[tuple[Environment, Names], str]]:
    # For each commit, the tests that failed under the first names and passed under the second.
    differing: dict[tuple[Environment, Names, Names], list[int]] = defaultdict(list)
    for commit in commits:
        by_names = defaultdict(list)
        for each in commit:
            by_names[names.get(each.run.key, frozenset())].append(each)
        if not 1 < len(by_names) <= _MOST_NAMES:
            continue
        passed = {key: mask_of(own, PASSED) for key, own in by_names.items()}
        failed = {key: mask_of(own, FAILED) & ~passed[key] for key, own in by_names.items()}
        for red, green in permutations(by_names, 2):
            differing[commit[0].environment, red, green].append(failed[red] & passed[green])
    for (environment, red, green), masks in differing.items():
        steady = _in_a_row(masks)
        for reversed_on_a_commit in differing[environment, green, red]:
            steady &= ~reversed_on_a_commit
        if steady and _may_be_environments(red - green, green - red):
            yield (environment, red), min(red - green).rsplit(".", 1)[0]
            yield (environment, green), min(green - red).rsplit(".", 1)[0]


def _in_a_row(masks: list[int]) -> int:
    """The tests in three masks in a row, or in both if there are only two."""
    if len(masks) == 2:
        return masks[0] & masks[1]
    found = 0
    for first, second, third in zip(masks, masks[1:], masks[2:], strict=False):
        found |= first & second & third
    return found


def _may_be_environments(one: Names, other: Names) -> bool:
    """Not if their names say that one repeats the other, as rerun.xml or run-2.xml do."""
    uncounted = [{_COUNTER.sub("", name) for name in each} for each in (one, other)]
    says_rerun = any(map(_RERUN.search, one | other))
    return bool(one and other) and uncounted[0] != uncounted[1] and not says_rerun
