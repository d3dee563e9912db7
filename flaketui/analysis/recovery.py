"""Whether a flake has stopped where it used to happen."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from flaketui.analysis.evidence import Evidence, results_of
from flaketui.analysis.grid import only, positions, ran
from flaketui.analysis.runs import MUCH_SMALLER, code_names
from flaketui.model import FAILED, FLAKY, PASSED, SuiteExecution

MIN_CLEAN = 30
"""Real flakes come in bursts, with quiet stretches of up to about this many results between."""
LONGEST_PAUSE = 200
"""A flake that has paused before must stay away twice as long, up to this many results."""


class Recovery(NamedTuple):
    clean: int
    """Passes since the last flake, where it used to flake."""
    needed: int
    flakes: int
    results_before: int
    at: int
    """When it last flaked, or once it has recovered, when it did so."""
    uncounted: int = 0
    """Passes since then that say nothing, such as those of the test alone."""

    @property
    def missing(self) -> int:
        return max(self.needed - self.clean, 0)


def recovery_of(evidence: Evidence, test: int, experiments: Sequence[SuiteExecution]) -> Recovery:
    history, row, flakes = evidence.history, evidence.row, list(evidence.flakes)
    last, fit = flakes[-1], evidence.flake_fit
    result = len(results_of(evidence.unexplained[: last + 1])) - 1
    needed = max(fit.clean_needed(result) if fit else 0, MIN_CLEAN)
    if len(flakes) > 1:
        pause = max(ran(row[one + 1 : other]) for one, other in pairwise(flakes[-MIN_CLEAN:]))
        needed = max(needed, min(2 * pause, LONGEST_PAUSE))
    since = history.run_columns[history.order[last]][-1] + 1
    counted = row
    if not (history.all_on_trunk and history.uniform and history.even):
        # A test that fails beside its neighbours may pass for ever without them.
        company = history.sizes * MUCH_SMALLER > history.sizes[flakes].min()
        if history.sizes[flakes].min() > 1:
            company &= history.sizes > 1
        counted = only(row, company & history.informative & history.comparable(row, last))
    clean, at = counted.count(PASSED, since), history.runs[last].ordered_at
    uncounted = row.count(PASSED, since) - clean
    if clean >= needed:
        passes = np.flatnonzero(np.frombuffer(counted, np.uint8)[since:] == PASSED)
        at = history.runs[since + passes[needed - 1]].ordered_at
    elif experiments:
        more, others = _burn_in_passes(evidence, test, at, experiments)
        clean, uncounted = clean + more, uncounted + others
    return Recovery(clean, needed, len(flakes), ran(row[:since]), at, uncounted)


def _burn_in_passes(
    evidence: Evidence, test: int, since: int, experiments: Sequence[SuiteExecution]
) -> tuple[int, int]:
    """Those that count and those that do not.

    An experiment's pass counts if the same tests made it fail in an earlier one, on other code.
    """
    history = evidence.history
    own = [
        each
        for each in experiments
        if each.marks[test : test + 1].strip(b" -") and each.environment == history.environment
    ]
    failing_company, failing_code = set(), set()
    counted = others = 0
    for each, code in zip(own, code_names([each.run for each in own]), strict=True):
        company = frozenset(at for mark in b".~x" for at in positions(each.marks, mark))
        if each.marks[test] in (FAILED, FLAKY):
            failing_company.add(company)
            failing_code.add(code)
            counted = others = 0
        elif each.run.ordered_at > since:
            fair = company in failing_company and code not in failing_code
            if fair and history.trunk.heeds(each.run):
                counted += 1
            else:
                others += 1
    return counted, others
