"""Is a failure the change's doing? The real builds are scored in the last test."""

import pytest

from benchmarks import pull_requests
from flaketui.analysis.change_chance import NEW_FROM, Unexplained, change_chances
from flaketui.times import HOUR
from tests.reports import START, case, history, junit, write

FLAKY = ".~..~...~..~..~....~"
MAIN = "m" * len(FLAKY)


def judged(cli, *arguments):
    rows = cli.json("triage", "--format", "json", *arguments)["rows"]
    assert all((row["status"] == "new") == (row["change_chance"] >= NEW_FROM) for row in rows)
    return {row["title"]: row for row in rows}


def test_a_branchs_own_failures_never_excuse_it(cli):
    history(
        {"t": FLAKY + "xxx"},
        branches=MAIN + "aaa",
        messages=lambda _, run: "NoSuchMethodError: enabled" if run >= len(FLAKY) else "boom",
    )
    assert [judged(cli, "--run", run)["t"]["status"] for run in (20, 21, 22)] == ["new"] * 3


def test_a_known_flake_that_keeps_failing_on_one_branch_is_that_branchs(cli):
    history({"t": FLAKY + "xxxxx"}, branches=MAIN + "aaaaa")
    first, last = (judged(cli, "--run", run)["t"] for run in (20, 24))
    assert (first["status"], last["status"]) == ("known-flaky", "new")
    assert last["history"].endswith("But it has now failed 5 runs of this change in a row.")


def test_another_branch_that_kept_failing_is_no_excuse(cli):
    history({"t": "." * 10 + "xxx" + ".x"}, branches="m" * 10 + "aaa" + "mb")
    assert judged(cli)["t"]["status"] == "new"


def test_a_failure_that_was_merged_does_not_excuse_the_trunk(cli):
    history({"t": "." * 10 + "xx"}, branches="m" * 10 + "am")
    assert judged(cli)["t"]["status"] == "new"


def test_a_test_that_fails_on_many_branches_and_never_on_the_trunk_is_doing_its_job(cli):
    history({"lint": "..x" * 20}, branches="".join(f"mm{each}" for each in "abcdefghijklnopqrstu"))
    assert judged(cli)["lint"]["status"] == "new"
    assert cli.by_title()["lint"]["verdict"] == "stable"


def test_a_test_that_fails_again_on_each_failing_commit_is_not_flaky(cli):
    history({"lint": "." + "xx." * 4}, branches="maaabbbcccddd", commits="0112334556778")
    assert cli.by_title()["lint"]["verdict"] == "stable"


def test_a_pass_on_the_same_commit_settles_it(cli):
    history({"t": "....x.x"}, branches="mmmmaaa", commits="0123444")
    for run in (4, 6):
        row = judged(cli, "--run", run)["t"]
        assert (row["status"], row["history"]) == ("known-flaky", "The same code passed in run 5.")


def test_far_more_flakes_than_usual_are_the_changes_doing():
    def chances(count):
        failures = [Unexplained(file, 0.04, seen_before=True) for file in range(count)]
        return change_chances(failures, files=300, usual=5)

    assert max(chances(5)) < NEW_FROM < min(chances(112))


def test_the_sentence_counts_the_flakes_that_had_this_error(cli):
    history({"t": FLAKY + "x"}, messages=lambda _, run: "other" if run < 9 else "boom")
    row = judged(cli)["t"]
    assert row["history"] == "It flaked in 6 of 20 earlier results, 3 of them with this error."


def test_a_proven_flakes_wrong_value_is_not_called_a_bug(cli):
    history({"flake": FLAKY + "x", "steady": "." * 20 + "x"}, messages=lambda *_: "assert 4 == 5")
    labels = {title: row["label"] for title, row in judged(cli).items()}
    assert labels == {"flake": "needs_review", "steady": "actual_bug"}


@pytest.mark.parametrize(("edited", "status"), [("test_a.py", "new"), ("notes.md", "known-flaky")])
def test_a_flaky_test_is_not_excused_by_a_change_that_edits_it(cli, git, edited, status):
    write("test_a.py", "")
    git("add", ".")
    git("commit", "-qm", "Add the test")
    for run, mark in enumerate(FLAKY + "x"):
        if mark == "x":
            git("checkout", "-qb", "topic")
            write(edited, "# edited")
            git("add", edited)
            git("commit", "-qm", "Edit")
        junit("r.xml", case("t", mark, classname="test_a"), at=START + run * HOUR)
        branch = git("branch", "--show-current")
        commit = git("rev-parse", "HEAD")
        cli.add("r.xml", "--run-id", run, "--branch", branch, "--commit", commit)
    assert judged(cli)["t"]["status"] == status


@pytest.mark.real
def test_ozones_real_pull_requests(corpus):
    score = pull_requests.score(corpus / "history")["flaketui"]
    missed = {m: s for m, s in score.items() if s[0] > pull_requests.MEASURES[m] * s[1]}
    assert not missed
