"""Triage of a build as it now stands, however its reports came in."""

import json
from itertools import count

import pytest

from flaketui.times import MINUTE
from tests.reports import case, junit, now, write, zipped
from tests.services import GitHub

SHA = "c" * 40
SERVICES = {
    "flags": "",
    "github": f"GITHUB_ACTIONS=true GITHUB_RUN_ID=123 GITHUB_SHA={SHA} GITHUB_RUN_ATTEMPT={{attempt}} GITHUB_JOB=test RUNNER_NAME=m{{machine}}",
    "action": f"GITHUB_ACTIONS=true GITHUB_RUN_ID=123 GITHUB_SHA={SHA} GITHUB_RUN_ATTEMPT={{attempt}} GITHUB_JOB=test FLAKETUI_JOB_INDEX={{job}}",
    "gitlab": f"GITLAB_CI=true CI_PIPELINE_ID=123 CI_COMMIT_SHA={SHA} CI_JOB_NAME={{job}}",
    "buildkite": f"BUILDKITE=true BUILDKITE_BUILD_ID=123 BUILDKITE_COMMIT={SHA} BUILDKITE_RETRY_COUNT={{retries}} BUILDKITE_LABEL={{job}}",
    "azure": f"TF_BUILD=True BUILD_BUILDID=123 BUILD_SOURCEVERSION={SHA} SYSTEM_JOBATTEMPT={{attempt}} SYSTEM_JOBNAME={{job}}",
}  # fmt: skip


@pytest.fixture
def service():
    return "flags"


@pytest.fixture
def job(cli, monkeypatch, service):
    times, machines = count(now() - 60 * MINUTE, MINUTE), {}

    def run(name, attempt, *flags, **marks):
        # Each attempt's first job gets the machine that the first attempt's first job had.
        machine = next(machines.setdefault(attempt, count()))
        values = {"job": name, "attempt": attempt, "retries": attempt - 1, "machine": machine}
        for pair in SERVICES[service].format(**values).split():
            monkeypatch.setenv(*pair.split("="))
        if service == "flags":
            flags = ("--run-id", f"123.{attempt}".removesuffix(".1"), "--commit", SHA, *flags)
        cli.add(junit("a.xml", *map(case, marks, marks.values()), at=next(times)), *flags)

    return run


def _standing(cli, *flags):
    rows = cli.json("triage", "--format", "json", *flags)["rows"]
    return sorted((row["title"], row["run"]) for row in rows)


@pytest.mark.parametrize("service", SERVICES)
def test_the_failures_of_jobs_that_were_not_run_again_stand(cli, job):
    job("a", 1, pays="x", lists=".")
    job("b", 1, ships="x", tracks="~")
    job("a", 2, pays=".", lists="x")
    assert _standing(cli) == [("lists", "123.2"), ("ships", "123"), ("tracks", "123")]
    comment = cli("triage", "--format", "md").stdout
    assert "2 failures" in comment
    assert "2 of these were not run again since run 123." in comment
    job("a", 3, pays=".", lists=".")
    assert _standing(cli) == [("ships", "123"), ("tracks", "123")]
    assert _standing(cli, "--build", 123) == _standing(cli, "--commit", SHA) == _standing(cli)
    assert [row["title"] for row in cli.rows("triage")] == ["ships", "tracks"]
    assert [title for title, _ in _standing(cli, "--run", 123)] == ["pays", "ships", "tracks"]


def test_a_full_re_run_clears_all_but_what_it_skipped(cli, job):
    job("a", 1, pays="x", ships="x", lists=".")
    job("a", 2, pays=".", ships="-", lists=".")
    assert _standing(cli) == [("ships", "123")]


def test_a_failure_is_no_older_for_having_been_run_again(cli, job):
    for attempt in (1, 2, 3, 4):
        job("a", attempt, "--branch", "main", pays="x", lists=".")
    [row] = cli.json("triage", "--format", "json")["rows"]
    assert (row["run"], row["status"]) == ("123.4", "new")


def test_a_re_run_with_no_tests_leaves_the_build_as_it_stood(cli, job):
    job("a", 1, pays="x")
    assert _standing(cli, "--run", "123.2") == [("pays", "123")]
    assert "123.2 has no results" in cli("triage", "--run", "123.2").stderr
    cli("triage", "--run", "124.2", code=1)


def test_a_pass_elsewhere_clears_nothing(cli, job):
    job("a", 1, "--env", "python=3.11", pays="x")
    job("b", 1, "--env", "python=3.12", pays="x")
    job("c", 1, pays="x")
    job("b", 2, "--env", "python=3.12", pays=".")
    assert _standing(cli) == [("pays", "123")] * 2


def test_an_environment_that_only_one_import_knew_is_the_same_one(cli, job):
    job("a", 1, pays="x")
    job("a", 2, "--os", "linux", pays=".")
    assert _standing(cli) == []


def test_another_commit_is_another_build(cli, job):
    job("a", 1, pays="x")
    job("b", 2, "--commit", "d" * 40, ships=".")
    assert _standing(cli) == []


@pytest.mark.parametrize("service", ["action", "gitlab"])
@pytest.mark.parametrize(("first", "again", "left"), [(".x", "b", 0), (".x", "a", 1), ("xx", "b", 1), ("xx", "ab", 0)])  # fmt: skip
def test_jobs_that_share_a_test_are_told_by_name(cli, job, first, again, left):
    for name, mark in zip("ab", first, strict=True):
        job(name, 1, pays=mark, lists=".")
    for name in again:
        job(name, 2, pays=".", lists=".")
    assert _standing(cli) == [("pays", "123")] * left


@pytest.mark.parametrize("service", ["flags", "github"])
@pytest.mark.parametrize(("first", "left"), [("..x.", 0), ("x.x.", 2), (".xx.", 1)])
def test_with_no_names_only_a_re_run_of_every_failed_job_clears(cli, job, first, left):
    job("a", 1, pays=first[0], lists=first[1])
    job("b", 1, pays=first[2], lists=first[3])
    job("b", 2, pays=".", lists=".")
    assert [title for title, _ in _standing(cli)].count("pays") == left


@pytest.fixture
def hub(monkeypatch):
    with GitHub().running() as hub:
        variables = {"API_URL": hub.api.url, "TOKEN": "may-write", "REPOSITORY": "acme/shop"}
        for name, value in variables.items():
            monkeypatch.setenv(f"GITHUB_{name}", value)
        yield hub


@pytest.mark.parametrize(("event", "head", "posted"), [("pull_request", SHA, [8]), ("pull_request", "d" * 40, []), ("push", SHA, [])])  # fmt: skip
def test_a_workflow_run_comments_on_the_request_that_it_tested(
    cli, job, hub, monkeypatch, event, head, posted
):
    job("a", 1, pays="x")
    hub.pulls.append({"number": 8, "head": {"label": "fan:main", "sha": head}})
    run = {"event": event, "head_branch": "main", "head_sha": SHA, "pull_requests": [{"number": 3}], "head_repository": {"full_name": "fan/shop"}}  # fmt: skip
    payload = {"workflow_run": run, "repository": {"full_name": "acme/shop"}}
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(write("event", json.dumps(payload))))
    cli("triage", "--comment")
    assert list(hub.comments) == posted


@pytest.mark.parametrize("service", ["github"])
def test_each_workflow_has_its_own_comment(cli, job, hub, monkeypatch):
    for attempt, workflow, mark in ((1, "e2e", "x"), (2, "unit", "."), (3, "unit", ".")):
        monkeypatch.setenv("GITHUB_WORKFLOW", workflow)
        job("a", attempt, **{workflow: mark})
        cli("triage", "--comment", "--pr", 4)
    assert ["No failures" in each["body"] for each in hub.comments[4]] == [False, True]


@pytest.mark.parametrize("service", ["action"])
def test_a_saved_file_holds_this_build_alone(cli, job):
    cli.add(junit("old.xml", case("pays")), "--run-id", 122)
    job("a", 1, pays="x")
    job("a", 2, pays=".")
    cli("ci", "save", "out/results.db")
    assert {row["run"] for row in cli.rows("runs", "--db", "out/results.db")} == {"123", "123.2"}


@pytest.mark.parametrize("service", ["action"])
def test_a_report_admits_that_the_pull_failed(cli, job, hub, monkeypatch):
    job("a", 1, pays=".")
    monkeypatch.setenv("GITHUB_REF", "refs/pull/4/merge")
    hub.faults.append(("/runs", 403, {}))
    assert "No failures" in cli("ci", "report").stdout
    assert "could not be fetched" in hub.comment(4)


def test_a_workflow_of_plain_commands_on_its_own_artifacts(cli, hub, monkeypatch):
    monkeypatch.setenv("GITHUB_REF", "refs/pull/4/merge")
    run = hub.start("pull_request", "fix", SHA)

    def attempt(label, **marks):
        for title, mark in marks.items():
            report = junit("a.xml", case(title, mark), at=now()).read_text()
            hub.upload(run, f"results-{title}-{run['run_attempt']}", zipped({"a.xml": report}))
        said = cli("pull", "github", "--workflow", "e2e.yml", "--artifact", "results-*").stderr
        cli("triage", "--run", f"{run['id']}{label}", "--format", "md", "--comment")
        hub.next_attempt(run)
        assert "gone" not in said
        return hub.comment(4).splitlines()[1]

    assert attempt("", pays="x", ships="x") == "### 2 failures: 2 new"
    assert attempt(".2", pays=".") == attempt(".3") == "### 1 failure: 1 new"
    assert attempt(".4", ships=".") == "### No failures"
