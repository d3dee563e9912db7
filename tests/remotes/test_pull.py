"""`pull github`, against a local server that behaves as GitHub's docs say."""

import re
from pathlib import Path

import pytest

from flaketui.times import MINUTE, iso
from tests.reports import case, junit, now, write
from tests.servers import serving


@pytest.fixture
def pull(cli):
    return lambda *flags, code=0: cli("pull", "github", "acme/shop", *flags, code=code).stderr


def test_runs_come_with_their_facts_and_storage_never_gets_the_token(cli, hub, pull):
    hub.run(1)
    hub.artifact(1, "x", name="junit-windows")
    hub.run(2, head_branch="fix")
    hub.artifact(2, packed=False)
    pull()
    runs = {row["run"]: row for row in cli.rows("runs")}
    assert (runs["1"]["commit"], runs["1"]["failed"]) == (f"{1:040x}", 1)
    assert (runs["2"]["branch"], runs["2"]["url"][-7:]) == ("fix", "/runs/2")
    assert {row["run"]: row["os"] for row in cli.rows("results")} == {"1": "windows", "2": None}
    assert [request.headers.get("authorization") for request in hub.storage.requests] == [None] * 2


def test_it_resumes_after_a_fault_and_fetches_nothing_twice(cli, hub, pull):
    for number in (1, 2, 3):
        hub.run(number)
        hub.artifact(number)
    hub.faults.append(("artifacts/2/zip", 401, {}))
    assert "the same command resumes" in pull(code=1)
    assert len(cli.rows("runs")) == 1
    pull()
    asked = len(hub.api.requests)
    assert "Nothing new" in pull()
    assert (len(cli.rows("runs")), len(hub.storage.requests)) == (3, 3)
    assert len(hub.api.requests) == asked + 1


def test_a_run_still_going_is_visited_again(cli, hub, pull):
    hub.run(1, status="in_progress")
    hub.artifact(1, name="linux")
    pull()
    hub.artifact(1, "x", name="macos")
    pull()
    assert (len(cli.rows("runs")), len(cli.rows("results")), len(hub.storage.requests)) == (1, 2, 2)


def test_it_gets_past_the_cap_on_filtered_lists(cli, hub, pull):
    for number in range(1, 1051):
        hub.run(number, name="E2E" if number in (1, 500, 1050) else "Lint")
    for number in (1, 2, 500, 1050):
        hub.artifact(number)
    pull("--workflow", "E2E")
    assert {row["run"] for row in cli.rows("runs")} == {"1", "500", "1050"}


def test_filters_by_branch_name_and_date(cli, hub, pull):
    for number, branch in ((1, "main"), (4000, "fix"), (4001, "main")):
        hub.run(number, head_branch=branch)
        hub.artifact(number)
        hub.artifact(number, name="binaries")
    pull("--branch", "main", "--artifact", "rep*", "--since", "1d", "--workflow", "e2e.yml")
    assert [row["run"] for row in cli.rows("runs")] == ["4001"]
    assert len(hub.storage.requests) == 1
    assert hub.api.requests[0].path == "/repos/acme/shop/actions/workflows/e2e.yml/runs"


def test_expired_artifacts_and_short_rate_limits_do_not_stop_it(cli, hub, pull):
    for number in (1, 2):
        hub.run(number)
        hub.artifact(number, gone=number == 2)
    hub.faults += [("runs", status, {}, {"retry-after": 0}) for status in (403, 429)]
    assert "1 had expired" in pull()
    assert len(cli.rows("runs")) == 1


def test_a_long_rate_limit_says_when_to_come_back(hub, pull):
    spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": now() // 1000 + 3000}
    hub.faults.append(("runs", 403, {}, spent))
    assert "repeat the command in 5" in pull(code=1)


@pytest.mark.parametrize(("event", "proven"), [("push", True), ("pull_request", False)])
def test_equal_heads_prove_a_flake_unless_a_merge_was_tested(cli, hub, pull, event, proven):
    for number, mark in ((1, "x"), (200, ".")):
        hub.run(number, event=event, head_sha="a" * 40, head_branch="fix")
        hub.artifact(number, mark)
    pull()
    assert ("same-commit" in cli.rows("tests")[0]["evidence"]) == proven


def test_artifacts_go_to_their_attempts_and_a_re_run_proves_a_flake(cli, hub, pull):
    again = iso(hub.start + 30 * MINUTE)
    hub.run(1, run_attempt=2, run_started_at=again, event="pull_request", head_branch="fix")
    hub.artifact(1, "x")
    hub.artifact(1, ".", minute=31)
    pull()
    assert {row["run"]: row["outcome"] for row in cli.rows("results")} == {
        "1": "failed",
        "1.2": "passed",
    }
    assert cli.rows("tests")[0]["evidence"] == ["same-commit"]


def test_with_no_token_it_says_where_one_comes_from(hub, pull, monkeypatch):
    monkeypatch.delenv("GH_TOKEN")
    monkeypatch.setenv("PATH", "")
    assert "gh auth login" in pull(code=1)
    assert not hub.api.requests


def test_terms_are_replaced_on_the_way_in(hub, pull):
    hub.run(
        1,
        head_branch="globex-fix",
        head_commit={"message": "Pay Globex", "author": {"name": "CI Bot"}},
    )
    hub.artifact(1, "x", name="globex-report")
    pull("--terms", write("terms.txt", "Globex\nacme\npays"))
    stored = Path("flaketui.db").read_bytes()
    assert b"anonaa-fix" in stored
    assert not re.search(rb"(?i)globex|acme|pays|CI Bot", stored)


def test_a_workflow_is_found_by_its_name_whatever_its_runs_are_titled(cli, hub, pull):
    hub.workflows += [{"id": 5, "name": "E2E"}, {"id": 6, "name": "Lint"}]
    for number, workflow in ((1, 5), (2, 6)):
        hub.run(number, name="Deploy by dev", workflow_id=workflow)
        hub.artifact(number)
    pull("--workflow", "E2E")
    assert [row["run"] for row in cli.rows("runs")] == ["1"]


def test_a_servers_error_is_tried_again_on_either_host(cli, hub, pull, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    hub.run(1)
    hub.artifact(1)
    hub.faults += [("runs", 502, {}), ("zip", 503, {})]
    with serving(lambda _: (500, b"")) as storage:
        hub.faults.append(("zip", 302, b"", {"location": f"{storage.url}/1?sig=abc"}))
        said = pull()
    assert (said.count("trying again"), len(cli.rows("runs"))) == (3, 1)
    assert "sig=" not in said


@pytest.mark.parametrize(
    ("kept", "pulled_before", "said"),
    [
        ([], False, "Run 1: the results of attempt 1 are gone"),
        (["ships"], False, "Run 1: the results of 1 test in attempt 1 are gone"),
        (["pays", "ships"], False, None),
        ([], True, None),
    ],
    ids=["all jobs", "overwritten", "failed jobs", "stored"],
)
def test_it_says_when_an_attempts_results_are_gone(hub, pull, kept, pulled_before, said):
    hub.run(1)
    for title in ("pays", "ships"):
        hub.artifact(1, "x", name=title, title=title)
    if pulled_before:
        pull()
    hub.artifacts[1] = [each for each in hub.artifacts[1] if each["name"] in kept]
    hub.runs[0].update(run_attempt=2, run_started_at=iso(hub.start + 30 * MINUTE))
    hub.artifact(1, minute=31)
    output = pull()
    assert said in output if said else "gone" not in output


def test_artifact_names_say_which_of_two_like_jobs_ran_again(cli, hub, pull):
    hub.run(1, run_attempt=2, run_started_at=iso(hub.start + 30 * MINUTE))
    for name, mark, minute in (("old-1", ".", 2), ("new-1", "x", 3), ("old-2", ".", 31)):
        hub.artifact(1, mark, name=name, minute=minute)
    pull()
    assert [(row["title"], row["run"]) for row in cli.rows("triage")] == [("pays", "1")]


def test_a_forks_database_speaks_only_for_its_own_build_and_branch(cli, hub, pull):
    for run in (1, 7):
        report = junit("a.xml", case("pays", "x"), at=hub.start + run * MINUTE)
        cli.add(report, "--run-id", run, "--branch", "main", "--db", "theirs.db")
    names = {"repository": {"full_name": "acme/shop"}, "head_repository": {"full_name": "fan/shop"}}
    hub.run(1, event="pull_request", **names)
    hub.artifact(1)
    hub.files[1] = Path("theirs.db").read_bytes()
    pull()
    assert [(row["run"], row["branch"]) for row in cli.rows("runs")] == [("1", "fan:main")]


def test_pruned_runs_come_back_when_since_asks_for_them_and_not_otherwise(cli, hub):
    for number in (1, 4000):
        hub.run(number)
        hub.artifact(number)
    cli("pull", "github", "acme/shop")
    cli("prune", "--keep", "2d")
    for flags, fetched, runs in (([], 0, 1), (["--since", "7d"], 1, 2), (["--since", "7d"], 0, 2)):
        assert f"Fetched {fetched} artifact" in cli("pull", "github", "acme/shop", *flags).stderr
        assert len(cli.rows("runs")) == runs
