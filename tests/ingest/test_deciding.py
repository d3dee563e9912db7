"""Which reports are one run, and what a test that two of them hold means."""

import itertools
import json
from pathlib import Path
from random import Random

import pytest

from flaketui.ingest.decide import decide
from flaketui.ingest.decide.layout import lay_out
from flaketui.ingest.decide.pending import PendingReport
from flaketui.model import Attempt, Environment, ReportRecord, Result, RunMetadata, Test
from flaketui.times import DAY, HOUR, MINUTE, SECOND
from tests.databases import assert_summaries_match_the_rows, sql
from tests.reports import START, case, junit, playwright, write

COMMIT = ("--commit", "a" * 12)
RUN = (*COMMIT, "--run-id", "7")


def _cases(marks):
    return [case(name, mark) for name, mark in marks.items()]


def _counts(cli):
    return [(run["passed"], run["flaky"], run["failed"]) for run in reversed(cli.rows("runs"))]


def _random_reports(random):
    """Dense in time and short of names, so that every rule meets every other."""
    for number in range(random.randint(2, 7)):
        tests = random.sample("abcd", random.randint(1, 3))
        yield {
            "path": f"{random.choice(['api', 'web', 'api/run-2'])}/{number}.xml",
            "marks": {name: random.choice("..x") for name in tests},
            "at": START + random.randrange(0, 60, 6) * MINUTE + number * 10 * SECOND,
            "run_id": random.choice([None, None, "7"]),
            "commit": random.choice([None, "a" * 12, "a" * 12, "b" * 12]),
        }


def _pending(report):
    metadata = RunMetadata(report["run_id"], commit=report["commit"], started_at=report["at"])
    folder, name = report["path"].rsplit("/", 1)
    record = ReportRecord(
        report["path"], None, name, folder, "junit", 1, report["at"], report["at"] + SECOND, 0, None,
        metadata, origin=folder[:3],
    )  # fmt: skip
    results = [
        Result.of(
            Test.named("shop", name),
            Environment(),
            [Attempt("failed" if mark == "x" else "passed")],
        )
        for name, mark in report["marks"].items()
    ]
    return PendingReport(report["path"], record, results, metadata)


def _outline(plan):
    return [
        [(each.report.name, each.copy, list(each.indexes)) for each in lay_out(run)]
        for run in plan.runs
    ], [(each.report.name, each.reason) for each in plan.decisions]


def test_deciding_depends_on_no_order_and_places_every_result_once():
    random = Random(1)
    for _ in range(300):
        reports = list(map(_pending, _random_reports(random)))
        runs, reasons = _outline(decide(reports))
        assert _outline(decide(random.sample(reports, len(reports)))) == (runs, reasons)
        placed = [(name, index) for run in runs for name, _, indexes in run for index in indexes]
        assert sorted(placed) == sorted(
            (each.name, n) for each in reports for n in range(len(each.results))
        )


@pytest.mark.parametrize("seed", range(12))
def test_any_order_of_import_or_merge_gives_the_same_runs(cli, seed):
    random = Random(seed)
    imports = []
    for report in _random_reports(random):
        path = junit(report["path"], *_cases(report["marks"]), at=report["at"])
        flags = {"--run-id": report["run_id"], "--commit": report["commit"]}
        imports.append([path, *itertools.chain(*(each for each in flags.items() if each[1]))])
    for db in ("one.db", "other.db"):
        for arguments in random.sample(imports, len(imports)):
            cli.add(*arguments, "--db", db)
    for index, arguments in enumerate(imports):
        cli.add(*arguments, "--db", f"part{index % 2}.db")
    cli.add("part1.db", "part0.db", "--db", "merged.db")
    first, *others = (
        [cli.rows(view, "--db", db) for view in ("runs", "results")]
        for db in ("one.db", "other.db", "merged.db")
    )
    assert others == [first, first]
    assert_summaries_match_the_rows("merged.db")


@pytest.mark.parametrize("flags", [(), COMMIT, RUN], ids=["bare", "commit", "run-id"])
@pytest.mark.parametrize(
    ("red", "green"),
    [
        ({"ok": "x", "own": "."}, {"ok": ".", "other": "."}),
        ({"ok": "x", "own": "."}, {"ok": "."}),
        ({"ok": "x"}, {"ok": "."}),
    ],
    ids=["overlapping", "subset", "identical"],
)
def test_a_namesake_in_another_package_clears_no_failure(cli, flags, red, green):
    junit("packages/api/junit.xml", *_cases(red))
    junit("packages/web/junit.xml", *_cases(green), at=START + MINUTE)
    assert "--project api" in cli("import", "packages", *flags).stderr
    assert _counts(cli) == [(len(red) + len(green) - 1, 0, 1)]
    assert not cli.by_title()["ok"]["proven"]


def test_the_same_tests_under_one_id_are_a_rerun_only_if_the_file_says_so(cli):
    junit("py311.xml", case("a", "x"))
    junit("py312.xml", case("a"), at=START + MINUTE)
    junit("rerun.xml", case("a"), at=START + MINUTE)
    cli.add("py311.xml", "py312.xml", *RUN)
    assert _counts(cli) == [(1, 0, 1)]
    Path("flaketui.db").unlink()
    cli.add("py311.xml", "rerun.xml", *RUN)
    assert _counts(cli) == [(0, 1, 0)]


@pytest.mark.parametrize(
    ("again", "after", "counts"),
    [
        ({"a": ".", "b": "x"}, MINUTE, (1, 1, 1)),
        ({"a": "."}, MINUTE, (2, 0, 2)),  # it leaves a failure out
        ({"a": ".", "b": "x"}, SECOND, (2, 0, 3)),  # it ran at the same time
    ],
)
def test_a_rerun_runs_just_the_failures_and_afterwards(cli, again, after, counts):
    junit("first.xml", *_cases({"a": "x", "b": "x", "c": "."}), time=30)
    junit("second.xml", *_cases(again), at=START + after, time=30)
    cli.add("first.xml", "second.xml", *RUN)
    assert _counts(cli) == [counts]


def test_two_frameworks_namesakes_stay_apart(cli):
    for name, mark, at in (("pytest", "x", START), ("Mocha Tests", ".", START + MINUTE)):
        junit(f"out/{name}.xml", case("ok", mark), at=at, name=name)
    cli.add("out", *COMMIT)
    assert _counts(cli) == [(1, 0, 1)]


def test_a_flag_that_makes_two_environments_one_overwrites_nothing(cli):
    tests = [
        {"name": "pays", "status": s, "browser": b}
        for s, b in (("failed", "firefox"), ("passed", "webkit"))
    ]
    cli.add(
        write("a.json", json.dumps({"results": {"tool": {"name": "x"}, "tests": tests}})),
        "--browser",
        "chromium",
    )
    assert _counts(cli) == [(1, 0, 1)]


def test_a_test_that_fails_only_in_bazels_last_try_is_red(cli):
    junit("logs/cart/test_attempts/attempt_1.xml", case("a", "x"), case("b"))
    junit("logs/cart/test.xml", case("a"), case("b", "x"), at=START + MINUTE)
    cli.add("logs")
    assert {row["title"]: row["outcome"] for row in cli.rows("triage")} == {
        "a": "flaky",
        "b": "failed",
    }


def test_a_label_stays_with_its_failure_when_runs_are_regrouped(cli):
    junit("r/a.xml", case("a"))
    junit("r/c.xml", case("c", "x"), at=START + 30 * MINUTE)
    cli.add("r")
    cli("label", "c", "actual_bug")
    cli.add(junit("r/b.xml", case("b"), at=START + 15 * MINUTE))
    assert _counts(cli) == [(2, 0, 1)]
    assert cli.rows("triage")[0]["concluded"] == "actual_bug"


def test_flags_describe_only_the_newest_run_of_a_folder(cli):
    for night, mark in enumerate("x.."):
        junit(f"out/{night}.xml", case("a", mark), at=START + night * HOUR)
    assert "earlier run" in cli("import", "out", *COMMIT, "--branch", "fix", "--os", "linux").stderr
    assert [(row["commit"], row["branch"], row["os"]) for row in cli.rows("results")] == [
        (None, None, "linux"), (None, None, "linux"), ("a" * 12, "fix", "linux"),
    ]  # fmt: skip
    before = cli.rows("results")
    assert cli.add("out", *COMMIT, "--branch", "fix", "--os", "linux")["imported"] == 0
    assert cli.rows("results") == before


def test_a_report_left_in_the_folder_keeps_its_own_commit(cli):
    for number, commit in enumerate("ab"):
        junit(f"out/{number}.xml", case("t", "x."[number]), at=START + number * MINUTE)
        cli.add("out", "--commit", commit * 12)
    assert [(row["commit"][0], row["outcome"]) for row in cli.rows("results")] == [
        ("a", "failed"),
        ("b", "passed"),
    ]


def test_a_branch_given_alone_describes_a_whole_history(cli):
    for night in range(3):
        junit(f"out/{night}.xml", case("a"), at=START + night * 2 * DAY)
    cli.add("out", "--branch", "main")
    assert [run["branch"] for run in cli.rows("runs")] == ["main"] * 3


def test_links_are_followed_once_and_never_silently_dropped(cli):
    junit("cache/testlogs/test.xml", case("a"))
    Path("out").mkdir()
    for name, target in (
        ("logs", "../cache/testlogs"),
        ("loop", "."),
        ("up", ".."),
        ("gone.xml", "nowhere"),
    ):
        Path("out", name).symlink_to(target)
    notes = cli("import", "out").stderr
    assert _counts(cli) == [(1, 0, 0)]
    assert "out/gone.xml was passed over" in notes
    assert "out/up was passed over" in notes


def test_a_report_that_is_named_like_an_attachment_is_mentioned(cli):
    junit("out/a.xml", case("a"))
    junit(f"out/data/{'ab' * 20}.xml", case("b"))
    assert "named like an attachment" in cli("import", "out").stderr
    assert list(cli.by_title()) == ["a"]


def test_a_dry_run_gives_each_reason_and_stores_nothing(cli):
    playwright("first.json", {"a": "x", "b": "."})
    playwright("again.json", {"a": "."}, at=START + 5 * MINUTE)
    assert (
        "Would import 3 results in 1 run" in cli("import", ".", "--run-id", 7, "--dry-run").stderr
    )
    assert not Path("flaketui.db").exists()
    cli.add("first.json", "--run-id", 7)
    before = Path("flaketui.db").read_bytes()
    assert cli(
        "import", "again.json", "first.json", "--run-id", 7, "--dry-run"
    ).stdout.splitlines() == [
        "again.json: 1 result in run 7: it has the run id 7; it runs again what failed in the stored first.json, so it adds attempts.",
        "first.json: already counted in run 7: it has the same bytes as the stored first.json.",
    ]
    assert [each["duplicate"] for each in cli.add("first.json", "--dry-run")["decisions"]] == [True]
    assert Path("flaketui.db").read_bytes() == before


def test_a_run_knows_its_kind_and_an_experiment_joins_no_other(cli):
    cli.add(junit("a.xml", case("a")))
    cli.add(junit("b.xml", case("b"), at=START + MINUTE), "--kind", "experiment")
    cli.add(junit("c.xml", case("c"), at=START + 2 * MINUTE), "--run-id", 7)
    assert [run["kind"] for run in cli.rows("runs")] == ["ci", "experiment", "local"]
    assert list(cli.by_title("results", "--filter", "kind:ci")) == ["c"]


def test_the_fingerprint_of_a_report_is_fixed(cli):
    """It is stored: were it to change, old reports that are saved anew would count twice."""
    cli.add(junit("a.xml", case("a", "~"), case("b")))
    assert sql("SELECT fingerprint FROM reports") == [("2-38b5e4e225594a8e06bec01b052ec5fe",)]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("module", "expected"),
    [("tests.test_cart", [(0, 0, 1), (1, 0, 0)]), ("tests.test_other", [(1, 0, 1)])],
)
def test_a_suite_that_did_not_load_and_then_ran_is_two_runs(cli, order, module, expected):
    entries = [case(module, "x", classname=""), case("test_total", classname="tests.test_cart")]
    for number, entry in enumerate(entries[::order]):
        cli.add(junit("a.xml", entry, at=START + number * MINUTE, name="pytest"), *COMMIT)
    assert _counts(cli) == expected[::order]
