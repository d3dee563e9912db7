"""Environments as keys and values, and what a result remembers of where it ran."""

import pytest

from flaketui.times import MINUTE
from tests.databases import sql
from tests.reports import ONE_RUN, START, case, junit


@pytest.fixture
def matrix(cli):
    jobs = [
        ("3.11", "ubuntu-22.04", "x"),
        ("3.12", "ubuntu-22.04", "."),
        ("3.12", "alpine-3.20", "."),
    ]
    for number, (python, system, mark) in enumerate(jobs):
        path = junit("a.xml", case("a", mark), at=START + number * MINUTE)
        cli.add(
            path, "--run-id", 1, "--env", f"Python={python}", "--env", "db=sqlite", "--os", system
        )


@pytest.mark.usefixtures("matrix")
def test_any_key_tells_results_apart(cli):
    assert [(row["os"], row["env"], row["outcome"]) for row in cli.rows("results")] == [
        ("linux", {"db": "sqlite", "os_name": "alpine-3.20", "python": "3.12"}, "passed"),
        ("linux", {"db": "sqlite", "os_name": "ubuntu-22.04", "python": "3.11"}, "failed"),
        ("linux", {"db": "sqlite", "os_name": "ubuntu-22.04", "python": "3.12"}, "passed"),
    ]
    assert sql(
        "SELECT outcome, kind FROM results WHERE json_extract(env, '$.python') = '3.11'"
    ) == [("failed", "ci")]


@pytest.mark.usefixtures("matrix")
@pytest.mark.parametrize(
    ("terms", "results"),
    [
        ("env.python:3.12", 2), ("!env.python:3.12", 1), ("env.python:3.*", 3), ("env.node:unknown", 3),
        ("os:linux", 3), ("os:ubuntu", 2), ("os:alpine-3.20", 1), ("!os:alpine", 2), ("env.os:windows", 0),
    ],
)  # fmt: skip
def test_the_filter_takes_any_key(cli, terms, results):
    assert len(cli.rows("results", "--filter", terms)) == results


@pytest.mark.usefixtures("matrix")
def test_the_heatmap_picks_axes_that_vary_or_those_asked_for(cli):
    cells = cli.rows("heatmap")
    assert [(each["env"]["python"], each["env"]["os_name"], each["failures"]) for each in cells] == [
        ("3.11", "ubuntu-22.04", 1), ("3.12", "alpine-3.20", 0), ("3.12", "ubuntu-22.04", 0),
    ]  # fmt: skip
    assert "python × OS" in cli("export", "heatmap").stdout
    assert [each["results"] for each in cli.rows("heatmap", "--filter", "by:db,python")] == [1, 2]


@pytest.mark.parametrize(
    "flags", [["--env", "python"], ["--env", "a b=1"], ["--os", "mac", "--env", "os=linux"]]
)
def test_a_bad_key_is_refused(cli, flags):
    cli("import", junit("a.xml", case("a")), *flags, code=2)


def test_results_remember_their_order_through_a_rewrite_and_a_merge(cli):
    path = junit("a.xml", case("b"), case("c", "x"), case("a"), name="pytest")
    cli.add(path, "--db", "first.db")
    cli.add(path, "--db", "first.db", "--env", "python=3.12")
    cli.add("first.db")
    assert [(row["title"], row["position"], row["worker"]) for row in cli.rows("results")] == [
        ("a", 2, None), ("b", 0, None), ("c", 1, None),
    ]  # fmt: skip


def test_playwright_gives_the_worker_and_the_start(cli):
    cli.add(ONE_RUN / "report.json")
    ran = [row for row in cli.rows("results") if row["outcome"] != "skipped"]
    ran.sort(key=lambda row: row["position"])
    starts = [row["test_started_at"] for row in ran]
    assert starts == sorted(starts)
    assert len({row["worker"] for row in ran} - {None}) > 1
