"""Which runs may judge the trunk, prove a flake, or confirm a fix."""

from itertools import count
from pathlib import Path

import pytest

from flaketui.ingest import ImportOptions, import_paths
from flaketui.model import RunMetadata
from flaketui.store.database import Store
from flaketui.times import DAY, HOUR
from tests.reports import START, case, history, junit, now, write

SUITE = [f"other {number}" for number in range(7)]


@pytest.fixture
def add():
    """Imports a run for each mark of the test `t`, each of a new commit unless one is given."""
    numbers = count()

    def runs(marks, beside=SUITE, step=HOUR, **facts):
        with Store.open(Path("flaketui.db"), create=True) as store:
            for mark in marks:
                number = next(numbers)
                path = junit("a.xml", case("t", mark), *map(case, beside), at=START + number * step)
                given = {"branch": "main", "commit": f"{number:07x}".ljust(40, "a"), **facts}
                options = ImportOptions(RunMetadata(str(number), **given), now() + 10**4 * HOUR)
                import_paths(store, [str(path)], options)

    return runs


def _verdict(cli):
    return cli.by_title()["t"]["verdict"]


def _run_in_checkout(cli, marks, first=0):
    for number, mark in enumerate(marks, first):
        cli.add(junit("a.xml", case("t", mark), at=now() + number * 1000))


def test_an_uncommitted_edit_breaks_nothing(cli, git):
    _run_in_checkout(cli, "....")
    write("app.py", "edited")
    _run_in_checkout(cli, "xx.x.xxx", first=4)
    assert (_verdict(cli), cli.rows("changes")) == ("stable", [])
    assert "only with uncommitted changes" in cli.by_title()["t"]["reason"]


@pytest.mark.parametrize("marks", ["..~...", "..x...x..x.."])
def test_someone_at_a_desk_still_sees_flakes(cli, git, marks):
    write("app.py", "edited")
    _run_in_checkout(cli, marks)
    assert all(run["dirty"] for run in cli.rows("runs"))
    assert _verdict(cli) == "flaky"


def test_five_red_nights_are_broken_however_many_pull_requests_pass(cli, add):
    for night, mark in enumerate("..xxxxx"):
        add(mark)
        add("." * 12, branch=f"pr-{night}")
    assert (_verdict(cli), cli.by_title()["t"]["flakes"]) == ("broken", 0)


def test_the_trunk_is_the_one_that_is_set_else_the_one_that_ci_names(cli, add):
    add("..xxx", branch="release", default_branch="release")
    add(".....")
    assert _verdict(cli) == "broken"
    write("flaketui.toml", 'trunk = "main"')
    assert _verdict(cli) == "stable"


@pytest.mark.parametrize("kind", ["experiment", "local"])
@pytest.mark.parametrize("marks", ["....xxx", "......x"])
def test_burn_ins_do_not_hide_a_red_trunk(cli, add, kind, marks):
    add(marks)
    add("." * 20, beside=[], kind=kind, commit="0000006".ljust(40, "a"))
    assert _verdict(cli) == "broken"
    assert cli("triage").stdout.startswith("1 failure")


@pytest.mark.parametrize("kind", ["experiment", "local"])
def test_clean_runs_alone_do_not_clear_a_flake_seen_in_its_suite(cli, add, kind):
    add("~.~~.~.~")
    add("." * 40, beside=[], kind=kind)
    assert (_verdict(cli), cli.by_title()["t"]["clean_streak"]) == ("flaky", 0)
    assert "did not count" in cli("export", "--test", "t").stdout
    add("." * 40)
    assert _verdict(cli) == "recovered"


def test_a_burn_in_that_once_failed_can_confirm_a_fix_on_other_code(cli, add):
    add("~.~~.~.~")
    add(".x.x" + "." * 35, beside=[], kind="experiment", commit="a" * 40)
    assert (_verdict(cli), cli.by_title()["t"]["results"]) == ("flaky", 8)
    add("." * 35, beside=[], kind="experiment", commit="b" * 40)
    assert _verdict(cli) == "recovered"


@pytest.mark.parametrize(
    ("red", "green"),
    [
        ({"workflow": "nightly"}, {"workflow": "push"}),
        ({"beside": ["pays", "refunds", "bills"]}, {"beside": ["finds", "lists", "sorts"]}),
    ],
)
def test_a_namesake_elsewhere_neither_proves_a_flake_nor_mends(cli, add, red, green):
    for commit in "abcd":
        add("x", commit=commit * 40, **red)
        add(".", commit=commit * 40, **green)
    assert (_verdict(cli), cli.by_title()["t"]["flakes"], cli.rows("changes")) == ("broken", 0, [])
    add("...", **red)
    assert _verdict(cli) == "recovered"


def test_an_unknown_workflow_may_be_the_same(cli, add):
    add("x", commit="a" * 40, workflow="push")
    add(".", commit="a" * 40)
    assert cli.by_title()["t"]["evidence"] == ["same-commit"]


def test_fewer_namesakes_passing_clear_nothing(cli):
    facts = "--commit", "a" * 40, "--branch", "main", "--run-id"
    both = [junit(f"{name}/junit.xml", case("t", mark)) for name, mark in ("ax", "b.")]
    cli.add(*both, *facts, 1)
    cli.add(junit("b/junit.xml", case("t"), at=START + HOUR), *facts, 2)
    assert [row["flakes"] for row in cli.rows("tests")] == [0] * len(cli.rows("tests"))
    assert "broken" in {row["verdict"] for row in cli.rows("tests")}


@pytest.mark.parametrize(
    "message", ["TypeError: x is undefined", "connect ECONNREFUSED 10.0.0.1:80"]
)
def test_a_pull_request_that_breaks_many_tests_is_no_outage_without_evidence(cli, message):
    suite = {f"t{test}": "....." + ".x"[test < 20] for test in range(100)}
    history(suite, branches="mmmmma", messages=lambda *_: message)
    rows = cli.json("triage", "--format", "json")["rows"]
    assert (len(rows), {row["status"] for row in rows}) == (20, {"new"})


@pytest.mark.parametrize(
    ("marks", "branches", "commits"),
    [("....x.", "mmmmaa", "123455"), ("....xx", "mmmmab", "123456")],
)
def test_a_green_rerun_or_another_branch_is_evidence_of_an_outage(cli, marks, branches, commits):
    suite = {f"t{test}": marks if test < 10 else "......" for test in range(40)}
    history(suite, branches=branches, commits=commits)
    assert sum(run["outage"] for run in cli.rows("runs")) == marks.count("x")


def test_much_of_the_suite_red_for_nights_is_broken(cli):
    history({f"t{n}": "...." + ".x"[n < 10] * 3 for n in range(40)}, step=DAY)
    assert cli.by_title()["t0"]["verdict"] == "broken"


@pytest.mark.parametrize(("step", "verdict"), [(HOUR, "flaky"), (DAY, "broken")])
def test_red_a_night_after_green_on_one_commit_is_not_yet_proof(cli, add, step, verdict):
    add("......", step=step)
    add(".x", commit="a" * 40, step=step)
    assert _verdict(cli) == verdict


def test_two_failures_and_then_a_pass_on_one_commit_are_a_flake(cli):
    history({"t": "." * 12 + "xxx."}, commits="0123456789ab" + "cccc")
    row = cli.by_title()["t"]
    assert (row["verdict"], row["evidence"]) == ("flaky", ["same-commit"])


def test_a_test_that_exists_only_on_a_branch_and_never_passed_is_broken(cli):
    history({"old": ".....", "added": "   xx"}, branches="mmmaa")
    assert cli.by_title()["added"]["class"] == "always-failing"


def test_a_breakage_in_a_retired_workflow_does_not_last_for_ever(cli):
    for day, mark in enumerate("..xxx" + "." * 40):
        path = junit("r.xml", case("t", mark), at=START + day * DAY)
        flags = RunMetadata(str(day), branch="main", workflow="old" if day < 5 else "new")
        with Store.open(Path("flaketui.db"), create=True) as store:
            import_paths(store, [str(path)], ImportOptions(flags, now=START + 99 * DAY))
    assert cli.by_title("tests", "--since", "30d")["t"]["verdict"] == "stable"
