import random

import pytest

from benchmarks import accuracy
from flaketui.times import DAY
from tests.reports import START, case, history, junit, now, playwright, write

PASSES = "." * 20


def _verdict(cli, title="t", *arguments):
    row = cli.by_title("tests", *arguments)[title]
    return row["verdict"], row["class"], row["evidence"]


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        (PASSES, ("stable", None, [])),
        ("---", ("skipped", None, [])),
        ("x", ("broken", "always-failing", [])),
        ("xx-xx", ("broken", "always-failing", [])),
        (PASSES + "xxxx", ("broken", "regressed", [])),
        (PASSES + "xxxxxx" + PASSES, ("recovered", None, [])),
        ("....xxxxx.......xxxxxx....", ("recovered", None, [])),
        (PASSES + "x" + PASSES, ("stable", None, [])),
        ("~" + PASSES, ("flaky", "isolated", ["retry"])),
        (PASSES + "~" + PASSES + "~", ("flaky", "intermittent", ["retry"])),
        ("..~.~..~~.~.", ("flaky", "chronic", ["retry"])),
        ("...x......x-.....", ("flaky", "intermittent", ["pattern"])),
        ("x.xx.xxx.x.xxxx.xx.x.xxxxx", ("flaky", "chronic", ["pattern"])),
        ("..~..~...~.." + "x" * 8, ("broken", "regressed", ["retry"])),
        ("..~..~...~..x", ("flaky", "intermittent", ["retry", "pattern"])),
        (".~.~~..~.~" + "." * 30, ("recovered", None, ["retry"])),
    ],
)
def test_verdicts_need_no_commits(cli, marks, expected):
    history({"t": marks})
    assert _verdict(cli) == expected


def test_red_and_green_on_one_commit_is_proof(cli):
    history({"t": "..x..", "fixed": "..xx."}, commits="abccd")
    assert _verdict(cli) == ("flaky", "isolated", ["same-commit"])
    assert _verdict(cli, "fixed")[0] == "recovered"
    assert (
        cli.by_title()["t"]["reason"] == "Proven: 1 failure on code that also passed, in 5 results."
    )


def test_suspicion_is_told_from_proof(cli):
    history({"t": ".x...x.."})
    row = cli.by_title()["t"]
    assert (row["proven"], row["reason"]) == (False, "Suspected: 2 brief failures in 8 results.")


def test_red_for_days_on_a_commit_that_once_passed_is_broken(cli):
    history({"t": "......xxxxxx"}, commits="a" * 12, step=DAY)
    assert _verdict(cli) == ("broken", "regressed", [])


def test_always_failing_in_one_browser_is_broken_there(cli):
    history({"t": "." * 10}, browser="chromium", commits="a" * 10)
    history({"t": "x" * 10}, browser="webkit", commits="a" * 10)
    assert _verdict(cli) == ("broken", "always-failing", [])
    assert cli.by_title()["t"]["where"] == "only on webkit"
    assert _verdict(cli, "t", "--filter", "browser:chromium")[0] == "stable"


@pytest.mark.parametrize(
    ("marks", "branches"),
    [
        ("...x...x...x..", "mmmammmammmamm"),  # one pull request, pushed three times
        (".....x...x...x", "mamamamamamama"),  # one that comes and goes
        ("..xxxx..x..x..x..", "mmmmmmmmammbmmcmm"),  # inherited from main, since mended
        (
            "..x..." * 5 + PASSES,
            "".join(f"mm{pr}{pr}mm" for pr in "abcde") + "m" * 20,
        ),  # five bad pushes
    ],
)
def test_a_pull_requests_failures_are_not_flakes(cli, marks, branches):
    history({"t": marks}, branches=branches)
    assert _verdict(cli)[0] in ("stable", "recovered")
    assert cli.by_title()["t"]["flakes"] == 0


def test_a_branch_filter_judges_that_branch(cli):
    history({"t": ".x.x"}, branches="mama")
    assert _verdict(cli, "t", "--filter", "branch:pr-a")[0] == "broken"


@pytest.mark.parametrize(("flakes", "where"), [(2, None), (9, "only on webkit")])
def test_where_needs_the_counts(cli, flakes, where):
    history({"t": "." * 20}, browser="chromium")
    history({"t": ("~." * flakes).rjust(20, ".")}, browser="webkit")
    assert cli.by_title()["t"]["where"] == where


def test_a_rate_is_ranked_by_its_confidence_bound(cli):
    history({"few": " " * 198 + ".~", "many": "....~" * 40})
    assert list(cli.by_title("tests", "--sort", "rate")) == list(cli.by_title()) == ["many", "few"]


def test_cost(cli):
    history(
        {"slow": "..~..~....", "quick": ".x.x.x.x..", "broken": ".......xxx"},
        seconds=lambda title, _: 60 if title == "slow" else 1,
    )
    rows = cli.rows("tests")
    # The last of quick's failures shares its run with a real one.
    assert [(row["title"], row["wasted_ms"], row["red_runs"]) for row in rows] == [
        ("slow", 120_000, 0), ("quick", 4000, 3), ("broken", 0, 0),
    ]  # fmt: skip
    totals = cli.json("export", "--format", "json")["totals"]
    assert (totals["wasted_ms"], totals["red_runs"]) == (124_000, 3)


def test_an_unknown_duration_is_no_cost_of_zero(cli):
    cli.add(junit("a.xml", case("t", "~", seconds="")))
    assert cli.by_title()["t"]["wasted_ms"] is None


def test_a_fix_is_confirmed_after_the_clean_results_promised(cli):
    flaky = "....~" * 8
    history({"t": flaky + "." * 5, "other": "." * 44 + "~"})
    row = cli.by_title()["t"]
    assert (row["verdict"], row["clean_streak"]) == ("flaky", 5)
    missing = row["clean_needed"] - 5
    assert (
        f"5 clean in a row; {missing} more for 95% confidence"
        in cli("export", "--test", "t").stdout
    )
    history({"t": " " * 45 + "." * (missing - 1), "other": " " * 45 + "." * (missing - 1)})
    assert _verdict(cli)[0] == "flaky"
    cli.add(junit("last.xml", case("t"), case("other"), at=START + 10 * DAY))
    assert [(row["title"], row["verdict"]) for row in cli.rows("tests")] == [
        ("other", "flaky"),
        ("t", "recovered"),
    ]


def test_a_test_that_no_longer_runs_is_marked_and_sinks(cli):
    history({"old": "~.~.~.~", "weekly": ".      .      .     ", "daily": "." * 19 + "~"})
    assert [(row["title"], row["gone"]) for row in cli.rows("tests")] == [
        ("daily", False),
        ("old", True),
        ("weekly", False),
    ]


def test_owners_come_from_codeowners(cli, git):
    write("web/e2e/shop.spec.ts", "")
    write("api/src/test/java/shop/Test.java", "")
    write(
        ".github/CODEOWNERS",
        "\ufeff* @all\r\n/web/ @org/web # not @nobody\r\n[Api] @org/api\r\n*.java\r\n",
    )
    cli.add(playwright("a.json", {"browser": "."}), junit("b.xml", case("java")))
    assert {title: row["owners"] for title, row in cli.by_title().items()} == {
        "browser": ["@org/web"],
        "java": ["@all", "@org/api"],
    }
    assert list(cli.by_title("tests", "--filter", "owner:api")) == ["java"]


def test_the_window_hangs_on_the_newest_run_that_is_not_in_the_future(cli):
    for name, at in {"old": START - 31 * DAY, "new": START, "future": now() + 400 * DAY}.items():
        cli.add(junit(f"{name}.xml", case(name), at=at))

    def titles(*arguments):
        return sorted(
            row["title"]
            for row in cli.json("export", "tests", "--format", "json", *arguments)["rows"]
        )

    assert titles() == ["new"]
    assert titles("--since", "2026-01-01") == ["new", "old"]
    assert titles("--since", "all") == ["future", "new", "old"]


def test_tests_that_fail_in_the_same_runs_are_linked(cli):
    rng = random.Random(1)
    shared, alone = ("".join(rng.choices(".~", [8, 1], k=80)) for _ in range(2))
    history({"a": shared, "b": shared, "c": alone})
    rows = cli.by_title()
    assert rows["a"]["fails_with"] == [{"test_id": rows["b"]["test_id"], "runs": shared.count("~")}]
    assert rows["c"]["fails_with"] == []


@pytest.mark.parametrize(("retries", "commits"), [(2, True), (0, False)])
def test_planted_truth(retries, commits):
    score = accuracy.score_simulation(1, retries, commits)
    assert score["flaketui right"] >= 0.98 * score["flaketui called"]
    assert score["flaketui right"] >= 0.95 * score["flaky"] > 0
    assert score["culprits"] >= 0.9 * score["regressions"]
    assert score["false changes"] < 0.01 * score["unchanged"]
    assert (score["outages found"], score["false outages"]) == (score["outages"], 0)


@pytest.mark.real
def test_puppeteers_real_history(corpus):
    score = accuracy.score_puppeteer(corpus / "history", hide_retries=False)
    assert score["flaketui right"] == score["flaketui called"] >= 46


def test_with_pull_requests_alone_a_lasting_failure_is_broken_and_one_is_not(cli):
    history({"t": "." * 12 + "x" * 12, "one": "." * 23 + "x"}, branches="abcdefghijklnopqrstuvwxy")
    assert (_verdict(cli), _verdict(cli, "one")[0]) == (("broken", "regressed", []), "stable")


def test_failing_every_retry_speaks_against_a_flake(cli):
    for run, mark in enumerate("..x...x...x.."):
        cli.add(playwright("a.json", {"t": "xxx" if mark == "x" else "."}, at=START + run * DAY))
    assert _verdict(cli)[0] == "stable"


def test_an_old_flake_does_not_excuse_being_red_now(cli):
    history({"t": "~" + "." * 60 + "xx"})
    assert _verdict(cli) == ("broken", "regressed", ["retry"])
