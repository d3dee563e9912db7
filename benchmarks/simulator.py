"""A seeded CI history with planted truth, written as JUnit reports and imported for real."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from flaketui.ingest import ImportOptions, import_paths
from flaketui.model import RunMetadata
from flaketui.store.database import Store
from flaketui.times import HOUR, iso, parse_time

RUNS = 200
BUSY_RUNS = 440
"""With ten pull requests to each run of the trunk, so that the trunk still has about forty."""
OUTAGES = 4
BROWSERS = ("chromium", "webkit")
FLAKE_RATES = (0.02, 0.03, 0.05, 0.08, 0.12, 0.2, 0.3, 0.45, 0.65)
KINDS = {
    "stable": 270,
    "flaky": 54,
    "flaky in one browser": 9,
    "flake gets worse": 5,
    "mostly fails": 6,
    "flaky in bursts": 8,
    "always fails": 10,
    "always fails in one browser": 8,
    "regression": 16,
    "regression since fixed": 16,
    "breaks twice": 16,
    "bad pull request": 12,
    "two bad pull requests in one browser": 6,
}
FLAKY_KINDS = (
    "flaky",
    "flaky in one browser",
    "flake gets worse",
    "mostly fails",
    "flaky in bursts",
)
CHANGED_KINDS = ("flake gets worse", "regression", "regression since fixed", "breaks twice")
BURST_BEGINS, BURST_ENDS, BURST_RATE = 0.05, 0.2, 0.5
BREAKAGE_LENGTHS = (1, 2, 3, 5, 8, 12, 20)
_START = parse_time("2026-03-02")


@dataclass(frozen=True)
class Run:
    branch: str
    commit: str
    base: int
    """How many commits of main the code holds. A pull request inherits their breakages."""
    push: int = 0


@dataclass
class Planted:
    name: str
    kind: str
    rate: float = 0
    broken: range = range(0)
    """The commits of main at which it fails (or, for a flake that gets worse, is worse)."""
    broken_again: range = range(0)
    bursts: set[int] = field(default_factory=set)
    """The runs, by number, in which it is flaky."""
    bad_pushes: set[tuple[str, int]] = field(default_factory=set)
    flaked: int = 0


@dataclass
class History:
    tests: list[Planted]
    runs: list[Run]
    outages: set[int]


def main_commit(number: int) -> str:
    return f"{number:04x}".ljust(40, "a")


def _runs(rng: random.Random, busy: bool) -> list[Run]:
    runs, merged = [Run("main", main_commit(1), 1)], 1
    open_requests: list[Run] = []
    while len(runs) < (BUSY_RUNS if busy else RUNS):
        draw = rng.random()
        if draw < 0.08:
            runs.append(runs[-1])  # a job run again
        elif draw < (0.164 if busy else 0.62):
            merged += 1
            runs.append(Run("main", main_commit(merged), merged))
        else:
            commit = rng.randbytes(20).hex()
            if open_requests and rng.random() < 0.5:
                last = open_requests.pop(rng.randrange(len(open_requests)))
                run = Run(last.branch, commit, last.base, last.push + 1)
            else:
                run = Run(
                    f"pr-{len(runs)}", commit, max(merged - rng.randrange(2 if busy else 6), 1)
                )
            open_requests = [*open_requests[-3:], run]
            runs.append(run)
    return runs


def _tests(rng: random.Random, runs: list[Run]) -> Iterator[Planted]:
    commits = max(run.base for run in runs)
    requests = sorted({run.branch for run in runs} - {"main"})
    middle = commits // 4, commits * 4 // 5
    lengths = [each for each in BREAKAGE_LENGTHS if each <= commits // 5]
    for kind, number in KINDS.items():
        for index in range(number):
            test = Planted(f"{kind} {index}", kind)
            if kind in ("flaky", "flaky in one browser"):
                test.rate = FLAKE_RATES[index % len(FLAKE_RATES)]
            elif kind == "flake gets worse":
                test.rate, test.broken = 0.1, range(rng.randrange(*middle), 10**6)
            elif kind == "regression":
                test.broken = range(rng.randrange(5, commits - 2), 10**6)
            elif kind == "regression since fixed":
                start = rng.randrange(5, commits * 3 // 4)
                test.broken = range(start, start + rng.choice(lengths))
            elif kind == "breaks twice":
                start = rng.randrange(2, commits // 4)
                again = rng.randrange(commits // 2, commits * 3 // 4)
                test.broken = range(start, start + rng.choice(lengths))
                test.broken_again = range(again, again + rng.choice(lengths))
            elif kind == "mostly fails":
                test.rate = (0.75, 0.85, 0.9)[index % 3]
            elif kind == "flaky in bursts":
                for each in range(len(runs)):
                    going = each - 1 in test.bursts
                    if rng.random() < (1 - BURST_ENDS if going else BURST_BEGINS):
                        test.bursts.add(each)
            elif kind == "bad pull request":
                branch = rng.choice(requests)
                test.bad_pushes = {(branch, push) for push in range(9) if rng.random() < 0.6}
                test.bad_pushes.add((branch, 0))
            elif kind.startswith("two bad"):
                test.bad_pushes = {(branch, 0) for branch in rng.sample(requests, 2)}
            yield test


def _chance(test: Planted, number: int, run: Run, browser: str) -> float:
    """That one attempt fails."""
    if test.kind.endswith("in one browser") and browser != "webkit":
        return 0
    if test.kind == "flake gets worse":
        return 0.65 if run.base in test.broken else test.rate
    if number in test.bursts:
        return BURST_RATE
    broken = run.base in test.broken or run.base in test.broken_again
    broken = broken or (run.branch, run.push) in test.bad_pushes
    return 1 if broken or test.kind.startswith("always") else test.rate


def simulate(
    seed: int, store: Store, folder: Path, retries: int, commits: bool, busy: bool = False
) -> History:
    rng = random.Random(seed)
    runs = _runs(rng, busy)
    history = History(list(_tests(rng, runs)), runs, set(rng.sample(range(len(runs)), OUTAGES)))
    for number, run in enumerate(runs):
        struck = rng.uniform(0.15, 0.7) if number in history.outages else 0
        started_at = _START + number * (1 if busy else 3) * HOUR
        down = {test.name for test in history.tests if rng.random() < struck}
        suites = []
        for browser in BROWSERS:
            cases = []
            for test in history.tests:
                chance = 1 if test.name in down else _chance(test, number, run, browser)
                failed = next(
                    (n for n in range(retries + 1) if rng.random() >= chance), retries + 1
                )
                test.flaked += bool(failed) and 0 < chance < 1 and not struck
                cases.append(_case(test.name, failed, retries, test.name in down))
            suites.append(
                f'<testsuite name="shop.spec.ts" hostname="{browser}"'
                f' timestamp="{iso(started_at)}">'
                f"{''.join(cases)}</testsuite>"
            )
        path = folder / "junit.xml"
        path.write_text(f"<testsuites>{''.join(suites)}</testsuites>")
        flags = RunMetadata(
            run_id=str(number), branch=run.branch, commit=run.commit if commits else None
        )
        import_paths(store, [str(path)], ImportOptions(flags, _START + 10**4 * HOUR, folder))
    return history


def _case(name: str, failed: int, retries: int, cut_off: bool) -> str:
    said = f'message="{"connect ECONNREFUSED 10.0.0.1:80" if cut_off else "no"}"'
    notes = f'<flakyFailure {said} time="1"/>' * failed
    if failed > retries:
        notes = f"<failure {said}/>" + f'<rerunFailure {said} time="1"/>' * retries
    return f'<testcase classname="shop.spec.ts" name="{name}" time="1">{notes}</testcase>'
