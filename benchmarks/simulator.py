"""A seeded CI history with planted truth, written as JUnit reports and imported for real."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from flaketui.ingest.importer import import_paths
from flaketui.ingest.surroundings import Surroundings
from flaketui.model import RunMetadata
from flaketui.store.database import Store
from flaketui.times import HOUR, iso, parse_time

RUNS = 200
OUTAGES = 4
BROWSERS = ("chromium", "webkit")
FLAKE_RATES = (0.02, 0.03, 0.05, 0.08, 0.12, 0.2, 0.3, 0.45, 0.65)
KINDS = {
    "stable": 270,
    "flaky": 54,
    "flaky in one browser": 9,
    "flake gets worse": 5,
    "always fails": 10,
    "always fails in one browser": 8,
    "regression": 16,
    "regression since fixed": 16,
    "bad pull request": 12,
}
FLAKY_KINDS = ("flaky", "flaky in one browser", "flake gets worse")
CHANGED_KINDS = ("flake gets worse", "regression", "regression since fixed")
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
    bad_pushes: set[tuple[str, int]] = field(default_factory=set)
    flaked: int = 0


@dataclass
class History:
    tests: list[Planted]
    runs: list[Run]
    outages: set[int]


def main_commit(number: int) -> str:
    return f"{number:04x}".ljust(40, "a")


def _runs(rng: random.Random) -> list[Run]:
    runs, merged = [Run("main", main_commit(1), 1)], 1
    open_requests: list[Run] = []
    while len(runs) < RUNS:
        draw = rng.random()
        if draw < 0.08:
            runs.append(runs[-1])  # a job run again
        elif draw < 0.62:
            merged += 1
            runs.append(Run("main", main_commit(merged), merged))
        else:
            commit = rng.randbytes(20).hex()
            if open_requests and rng.random() < 0.5:
                last = open_requests.pop(rng.randrange(len(open_requests)))
                run = Run(last.branch, commit, last.base, last.push + 1)
            else:
                run = Run(f"pr-{len(runs)}", commit, max(merged - rng.randrange(6), 1))
            open_requests = [*open_requests[-3:], run]
            runs.append(run)
    return runs


def _tests(rng: random.Random, runs: list[Run]) -> Iterator[Planted]:
    commits = max(run.base for run in runs)
    requests = sorted({run.branch for run in runs} - {"main"})
    for kind, number in KINDS.items():
        for index in range(number):
            test = Planted(f"{kind} {index}", kind)
            if kind in ("flaky", "flaky in one browser"):
                test.rate = FLAKE_RATES[index % len(FLAKE_RATES)]
            elif kind == "flake gets worse":
                test.rate, test.broken = 0.1, range(rng.randrange(30, commits - 20), 10**6)
            elif kind == "regression":
                test.broken = range(rng.randrange(5, commits - 2), 10**6)
            elif kind == "regression since fixed":
                start = rng.randrange(5, commits - 25)
                test.broken = range(start, start + rng.choice((1, 2, 3, 5, 8, 12, 20)))
            elif kind == "bad pull request":
                branch = rng.choice(requests)
                test.bad_pushes = {(branch, push) for push in range(9) if rng.random() < 0.6}
                test.bad_pushes.add((branch, 0))
            yield test


def _chance(test: Planted, run: Run, browser: str) -> float:
    """That one attempt fails."""
    if test.kind.endswith("in one browser") and browser != "webkit":
        return 0
    if test.kind == "flake gets worse":
        return 0.65 if run.base in test.broken else test.rate
    broken = run.base in test.broken or (run.branch, run.push) in test.bad_pushes
    return 1 if broken or test.kind.startswith("always") else test.rate


def simulate(seed: int, store: Store, folder: Path, retries: int, commits: bool) -> History:
    rng = random.Random(seed)
    runs = _runs(rng)
    history = History(list(_tests(rng, runs)), runs, set(rng.sample(range(RUNS), OUTAGES)))
    for number, run in enumerate(runs):
        struck = rng.uniform(0.15, 0.7) if number in history.outages else 0
        started_at = _START + number * 3 * HOUR
        down = {test.name for test in history.tests if rng.random() < struck}
        suites = []
        for browser in BROWSERS:
            cases = []
            for test in history.tests:
                chance = 1 if test.name in down else _chance(test, run, browser)
                failed = next(
                    (n for n in range(retries + 1) if rng.random() >= chance), retries + 1
                )
                test.flaked += bool(failed) and 0 < chance < 1 and not struck
                cases.append(_case(test.name, failed, retries))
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
        import_paths(
            lambda: store, [str(path)], flags, Surroundings(_START + 10**4 * HOUR, folder, {})
        )
    return history


def _case(name: str, failed: int, retries: int) -> str:
    notes = '<flakyFailure message="no" time="1"/>' * failed
    if failed > retries:
        notes = '<failure message="no"/>' + '<rerunFailure message="no" time="1"/>' * retries
    return f'<testcase classname="shop.spec.ts" name="{name}" time="1">{notes}</testcase>'
