"""`pull gitlab` and comments on merge requests, against a stand-in."""

from itertools import count

import pytest

from flaketui.errors import ServiceError
from flaketui.remotes.gitlab.client import api_url, find_token
from flaketui.times import HOUR, MINUTE
from tests.reports import case, history, junit, now, zipped
from tests.services import GitLab


@pytest.fixture
def lab(monkeypatch):
    times = count(now() - HOUR, MINUTE)

    def job(pipeline, name, fields=None, **marks):
        report = junit("made.xml", *map(case, marks, marks.values()), at=next(times)).read_text()
        archive = zipped({"out/a.xml": report}) if marks else None
        lab.finish(pipeline, lab.start(pipeline, name), archive, **fields or {})

    with GitLab().running() as lab:
        lab.job = job
        monkeypatch.setenv("CI_API_V4_URL", f"{lab.api.url}/api/v4")
        monkeypatch.setenv("CI_PROJECT_PATH", "acme/web/shop")
        monkeypatch.setenv("GITLAB_TOKEN", "lab-token")
        yield lab


def test_a_retry_proves_a_flake_and_the_other_jobs_failure_stands(cli, lab):
    build = lab.pipeline()
    lab.job(build, "e2e 1/2", pays="x")
    lab.job(build, "e2e 2/2", ships="x")
    lab.job(build, "compile", other=".")
    cli("pull", "gitlab", "--job", "e2e*")
    lab.job(build, "e2e 1/2", pays=".")
    assert "gone" not in cli("pull", "gitlab", "--job", "e2e*").stderr
    assert {title: row["verdict"] for title, row in cli.by_title().items()}["pays"] == "flaky"
    assert {(row["run"], row["commit"], row["branch"]) for row in cli.rows("runs")} == {
        (name, "a" * 40, "main") for name in (f"{build}", f"{build}.2")
    }
    [standing] = cli.json("triage", "--format", "json")["rows"]
    assert (standing["title"], standing["run"]) == ("ships", str(build))
    # Each archive once, and its host never gets the token.
    assert ["lab-token" in str(each.headers) for each in lab.storage.requests] == [False] * 3
    asked = len(lab.api.requests)
    assert "Nothing new" in cli("pull", "gitlab", "--job", "e2e*").stderr
    assert {each.path.split("/")[-1] for each in lab.api.requests[asked:]} == {"pipelines"}


def test_branches_of_merge_requests_forks_and_child_pipelines(cli, lab):
    refs = {
        "fix": lab.merge_request(1, "fix"),
        "fan:main": lab.merge_request(2, "main", source_project=2),
        "fork:main": lab.merge_request(3, "main", source_project=None),
        "child": "child",
    }
    expected = {}
    for branch, ref in refs.items():
        build = lab.pipeline(ref, source="parent_pipeline" if ref == "child" else "push")
        lab.job(build, "test", pays=".")
        expected[str(build)] = branch
    cli("pull", "gitlab")
    assert {row["run"]: row["branch"] for row in cli.rows("runs")} == expected


def test_it_says_what_it_could_not_get(cli, lab):
    build = lab.pipeline()
    lab.job(build, "test", {"status": "failed"})
    lab.job(build, "test", pays=".")
    lab.job(build, "old", {"artifacts_expire_at": "2026-01-01T00:00:00Z"})
    lab.job(build, "unit", {"artifacts": [{"file_type": "junit"}]})
    said = cli("pull", "gitlab").stderr
    assert f"Run {build}: the results of attempt 1 are gone" in said
    assert all(each in said for each in ("when: always", "1 had expired", "artifacts:paths"))


def test_a_limit_takes_the_newest_and_the_next_pull_goes_on(cli, lab):
    builds = [lab.pipeline() for _ in range(3)]
    for build in builds:
        lab.job(build, "test", pays=".")
    for taken in (builds[1:], builds):
        cli("pull", "gitlab", "--limit", 2)
        assert {int(row["run"]) for row in cli.rows("runs")} == set(taken)


@pytest.mark.parametrize("remote", ["git@lab.example:acme/web/shop.git", "ssh://git@lab.example:22/acme/web/shop", "https://ci:x@lab.example/acme/web/shop.git/"])  # fmt: skip
def test_the_project_comes_from_the_checkout(cli, lab, git, monkeypatch, remote):
    monkeypatch.delenv("CI_PROJECT_PATH")
    git("remote", "add", "origin", remote)
    lab.job(lab.pipeline(), "test", pays=".")
    assert "Fetched 1 artifact" in cli("pull", "gitlab").stderr


def test_without_a_token_it_names_the_variable(cli, lab, monkeypatch):
    monkeypatch.delenv("GITLAB_TOKEN")
    monkeypatch.setenv("CI_JOB_TOKEN", "job-token")
    assert "GITLAB_TOKEN" in cli("pull", "gitlab", code=1).stderr
    assert "job-token" not in str(lab.api.requests)


@pytest.mark.parametrize(
    ("host", "variables", "sent"),
    [
        (None, {}, True),
        ("lab.example", {}, False),
        ("lab.example", {"GITLAB_HOST": "https://Lab.example/"}, True),
        ("lab.example:8443", {"GITLAB_HOST": "lab.example"}, False),
        ("gitlab.com", {"GITLAB_HOST": "lab.example"}, False),
        (None, {"CI_API_V4_URL": "https://lab.example/git/api/v4"}, True),
        ("gitlab.com", {"CI_API_V4_URL": "https://lab.example/api/v4"}, False),
        (None, {"CI_API_V4_URL": "https://lab.example/api/v4", "GITLAB_HOST": "gitlab.com"}, False),
    ],
)
def test_the_token_is_chosen_only_for_its_own_host(host, variables, sent):
    variables = variables | {"GITLAB_TOKEN": "t0ken"}
    if sent:
        assert find_token(variables, api_url(variables, host)) == "t0ken"
    else:
        with pytest.raises(ServiceError, match="is not sent to"):
            find_token(variables, api_url(variables, host))


@pytest.mark.parametrize(
    ("variables", "flags"),
    [
        ({"GITLAB_CI": "true", "CI_MERGE_REQUEST_IID": "4", "CI_PROJECT_PATH": "fan/shop", "CI_MERGE_REQUEST_PROJECT_PATH": "acme/web/shop"}, ()),
        ({"GITLAB_CI": "true", "CI_OPEN_MERGE_REQUESTS": "acme/web/shop!4"}, ()),
        ({}, ("--repo", "acme/web/shop", "--mr", 4)),
    ],
)  # fmt: skip
def test_a_comment_is_posted_once_and_then_updated(cli, lab, monkeypatch, variables, flags):
    pasted = {"id": 1, "body": "<!-- flaketui triage -->\npasted", "author": {"id": 8}}
    lab.comments[4] = [pasted]
    history({"t": ".x"}, messages=lambda *_: "see !12")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert "Posted the comment on acme/web/shop!4" in cli("triage", "--comment", *flags).stderr
    assert "!12" not in lab.comments[4][1]["body"]
    history({"t": "  ."})
    assert "Updated" in cli("triage", "--comment", *flags).stderr
    assert pasted["body"].endswith("pasted")
    assert ["No failures" in each["body"] for each in lab.comments[4]] == [False, True]


@pytest.mark.parametrize("trouble", ["two requests", "no token", 403, 502])
def test_trouble_never_fails_the_job_or_posts_twice(cli, lab, monkeypatch, trouble):
    history({"t": ".x"})
    monkeypatch.setenv("GITLAB_CI", "true")
    others = ",acme/web/shop!5" * (trouble == "two requests")
    monkeypatch.setenv("CI_OPEN_MERGE_REQUESTS", f"acme/web/shop!4{others}")
    if trouble == "no token":
        monkeypatch.delenv("GITLAB_TOKEN")
    elif trouble in (403, 502):
        lab.faults.append(("POST", trouble, {}))
    assert "No comment was posted" in cli("triage", "--comment").stderr
    assert not lab.comments


def test_a_report_that_its_job_imported_counts_once_when_pulled(cli, lab, monkeypatch):
    build = lab.pipeline()
    for name, marks in (("a", {"pays": "x"}), ("b", {"ships": "x"}), ("a", {"pays": "."})):
        lab.job(build, name, **marks)
        for key, value in {"PIPELINE_ID": build, "JOB_NAME": name, "COMMIT_SHA": "a" * 40}.items():
            monkeypatch.setenv(f"CI_{key}", str(value))
        monkeypatch.setenv("GITLAB_CI", "true")
        cli.add("made.xml")
    cli("pull", "gitlab")
    assert len(cli.rows("results")) == 3
    assert [row["title"] for row in cli.rows("triage")] == ["ships"]


def test_with_no_access_token_a_retried_job_reads_its_own_pipeline(cli, lab, monkeypatch):
    build = lab.pipeline()
    lab.job(build, "e2e 1/2", pays="x")
    lab.job(build, "e2e 2/2", ships="x")
    lab.job(build, "e2e 1/2", pays=".")
    monkeypatch.delenv("GITLAB_TOKEN")
    variables = {
        "GITLAB_CI": "true", "CI_PIPELINE_ID": build, "CI_JOB_ID": lab.jobs[build][-1]["id"],
        "CI_JOB_TOKEN": "job-token", "CI_COMMIT_SHA": "a" * 40, "CI_COMMIT_BRANCH": "main",
    }  # fmt: skip
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    assert "1 failure" in cli("ci", "report", "--if-retried").stdout
    assert "job-token" not in str([each.headers for each in lab.storage.requests])

    with GitLab().running() as other:
        cli("pull", "gitlab", "--host", other.api.url, code=None)
        assert "job-token" not in str([each.headers for each in other.api.requests])
