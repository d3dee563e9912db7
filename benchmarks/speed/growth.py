"""How CPU time grows when one thing about the reports grows tenfold."""

import json
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.speed.data import START
from benchmarks.speed.measuring import TURNS, Job, flaketui, fresh_import, in_turns, made, probe
from flaketui.cli.export import VIEW_NAMES
from flaketui.times import DAY, iso

MOST_GROWTH = 12
_TESTS_A_FILE = 20
_GITLAB = "GITLAB_CI=true", "CI_PIPELINE_ID=7", "CI_JOB_ID=8", f"CI_COMMIT_SHA={'ab' * 20}"


class Shape(NamedTuple):
    tests: int = 500
    runs: int = 30
    branches: int = 0
    """Each has one run of its own."""
    environments: int = 1
    packages: bool = False
    """Each environment has tests of its own."""
    errors: int = 3
    """How many different ones there are."""
    failing: float = 0.01
    together: int = 0
    """Tests that all flake in the same runs."""
    turnover: int = 0
    """Tests that each run loses and gains."""
    outages: bool = False
    """In every fourth run."""


def _word(number: int) -> str:
    """Letters, since digits would be masked and so join two errors."""
    return "".join(Random(number).choices("bcdfghklmnprstvz", k=7))


def ctrf_reports(folder: Path, shape: Shape) -> Path:
    folder.mkdir()
    random, runs = Random(1), shape.runs + shape.branches
    branches = dict(map(reversed, enumerate(random.sample(range(runs), shape.branches))))

    def test(number: int, run: int) -> dict[str, object]:
        found = {
            "name": f"test_case_{number}",
            "filePath": f"shop/module{number // _TESTS_A_FILE}.py",
            "status": "passed",
            "duration": random.randrange(1, 5000),
        }
        jointly = number < shape.together and run % 4 == 0
        if jointly or random.random() < shape.failing:
            found["message"] = f"{_word(random.randrange(shape.errors))}Error: it went wrong"
            flaky = jointly or random.random() < 0.5
            found |= {"flaky": True, "retries": 1} if flaky else {"status": "failed"}
        elif shape.outages and run % 4 == 3 and random.random() < 0.7:
            found |= {"status": "failed", "message": "Error: connect ECONNREFUSED"}
        return found

    for run in range(runs):
        start, commit = START + run * 29 * DAY // runs, random.randbytes(20).hex()
        for place in range(shape.environments):
            first = place * shape.tests * shape.packages + run * shape.turnover
            environment = {
                "buildId": str(run),
                "commit": commit,
                "branchName": f"topic-{branches[run]}" if run in branches else "main",
                "osPlatform": _word(place),
            }
            results = {
                "tool": {"name": "pytest"},
                "summary": {"start": start, "stop": start + 60_000},
                "environment": environment,
                "tests": [test(number, run) for number in range(first, first + shape.tests)],
            }
            report = {"reportFormat": "CTRF", "specVersion": "0.0.0", "results": results}
            (folder / f"{run}-{place}.json").write_text(json.dumps(report))
    return folder


def surefire_reports(folder: Path, classes: int, with_allure: bool) -> Path:
    """One run: a file for each class, and Allure's file for each test."""
    (surefire := folder / "target" / "surefire-reports").mkdir(parents=True)
    (allure := folder / "target" / "allure-results").mkdir()
    for number in range(classes):
        name, start = f"shop.Module{number}Test", START + number * 500
        cases = "".join(
            f'<testcase classname="{name}" name="case{n}" time="0.1">'
            f"{'<failure>boom</failure>' * (n + number % 20 == 0)}</testcase>"
            for n in range(5)
        )
        (surefire / f"TEST-{name}.xml").write_text(
            f'<testsuite name="{name}" timestamp="{iso(start)}">{cases}</testsuite>'
        )
        for n in range(5 * with_allure):
            labels = {"testClass": name, "testMethod": f"case{n}", "framework": "junit-platform"}
            result = {
                "uuid": f"{number}-{n}", "historyId": f"{number}-{n}", "name": f"case{n}",
                "fullName": f"{name}.case{n}", "start": start + n * 100,
                "stop": start + n * 100 + 100,
                "status": "failed" if n + number % 20 == 0 else "passed",
                "labels": [{"name": key, "value": value} for key, value in labels.items()],
            }  # fmt: skip
            (allure / f"{number}-{n}-result.json").write_text(json.dumps(result))
    return folder


def shard_reports(folder: Path, shards: int) -> Path:
    """One run with no id, in which each shard also runs the set-up test."""
    folder.mkdir()
    for shard in range(shards):
        names = [("setup", "signs in"), *((f"Module{shard}", f"case{n}") for n in range(20))]
        cases = "".join(f'<testcase classname="{home}" name="{name}"/>' for home, name in names)
        text = f'<testsuite timestamp="{iso(START + shard * 100)}">{cases}</testsuite>'
        (folder / f"{shard}.xml").write_text(text)
    return folder


class Axis(NamedTuple):
    small: int
    make: Callable[[Path, int], Path]
    variables: tuple[str, ...] = ()
    """Of the job that imports."""


def _ctrf(field: str, **others: float) -> Callable[[Path, int], Path]:
    return lambda path, size: made(path, ctrf_reports, Shape(**{**others, field: size}))


def _surefire(with_allure: bool) -> Callable[[Path, int], Path]:
    return lambda path, size: made(path, surefire_reports, size, with_allure)


AXES = {
    "tests": Axis(5000, _ctrf("tests", runs=12)),
    "runs": Axis(200, _ctrf("runs", tests=200)),
    "branches": Axis(200, _ctrf("branches", tests=200)),
    "environments": Axis(10, _ctrf("environments", tests=200, runs=20)),
    "packages": Axis(10, _ctrf("environments", tests=200, runs=20, packages=True)),
    "files": Axis(200, _surefire(False), _GITLAB),
    "files-with-allure": Axis(60, _surefire(True)),
    "shards": Axis(200, lambda path, size: made(path, shard_reports, size)),
    "turnover": Axis(200, _ctrf("runs", tests=100, turnover=5)),
    "outages": Axis(400, _ctrf("runs", tests=80, outages=True)),
    "errors": Axis(
        2000, lambda path, size: _ctrf("errors", failing=0.1, tests=size // 4)(path, size)
    ),
    "flaking-together": Axis(84, _ctrf("together", tests=20_000, runs=16, failing=0)),
}


def _work(reports: Path, variables: tuple[str, ...]) -> dict[str, Job]:
    db = reports.with_name(f"{reports.name}.db")
    views = [name for name in VIEW_NAMES if name not in ("results", "history")]
    export = "export", "--db", db
    return {
        "import": fresh_import(reports, db, variables),
        **{name: flaketui(*export, name) for name in ("results", "history")},
        **{
            name: flaketui(*export, name, "--format", "txt" if name == "summary" else "json")
            for name in views
        },
        "report": flaketui(*export, "--format", "html"),
        "explorer": probe("explorer", db, "j enter escape 2 3 4 5 6 7"),
    }


def table(folder: Path, only: list[str]) -> None:
    columns = {}
    for name in only or AXES:
        small, make, variables = AXES[name]
        few, many = (
            _work(make(folder / f"{name}-{size}", size), variables) for size in (small, 10 * small)
        )
        cells = columns[f"{name}, {small:,} to {10 * small:,}"] = {}
        for work in few:
            before, after = map(min, in_turns(few[work], many[work], turns=min(TURNS, 2)))
            ratio = after.seconds / before.seconds
            cells[work] = f"{ratio:.1f}{', missed' * (ratio > MOST_GROWTH)} ({after.seconds:.1f} s)"
    print(f"\n| Work | {' | '.join(columns)} |\n|{' --- |' * (len(columns) + 1)}")
    for work in next(iter(columns.values())):
        print(f"| {work} | {' | '.join(cells[work] for cells in columns.values())} |", flush=True)
