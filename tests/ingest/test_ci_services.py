"""Forks, merges and indirect events: the cases where CI's plain variables mislead."""

import json
import sqlite3
from contextlib import closing

import pytest

from flaketui.ingest.ci import ci_metadata, variable_names
from flaketui.remotes.github.actions import _run
from flaketui.remotes.github.events import Event
from flaketui.workspace.owners import Owners
from tests.reports import case, junit, now, playwright, write

SHA = "c0ffee" + "0" * 34
GITHUB = "GITHUB_ACTIONS=true GITHUB_RUN_ID=9 GITHUB_REPOSITORY=acme/shop GITHUB_REF_NAME=main"
OURS = {"full_name": "acme/shop", "default_branch": "develop"}


def _variables(text):
    return dict(each.split("=") for each in text.split())


@pytest.fixture
def job(monkeypatch):
    def enter(text, event=None):
        for name, value in _variables(text).items():
            monkeypatch.setenv(name, value)
        if event:
            path = write(".git/event", json.dumps({"repository": OURS, **event}))
            monkeypatch.setenv("GITHUB_EVENT_PATH", str(path))

    return enter


def _code(cli, path, *flags):
    cli.add(path, *flags)
    [run] = cli.rows("runs")
    return run["commit"], run["branch"]


@pytest.mark.parametrize(
    ("variables", "branch"),
    [
        (f"{GITHUB} GITHUB_EVENT_NAME=merge_group GITHUB_REF_NAME=gh-readonly-queue/main/pr-4-c0ffee", "gh-readonly-queue/main/pr-4-c0ffee"),
        ("GITLAB_CI=true CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=develop CI_MERGE_REQUEST_SOURCE_PROJECT_PATH=fan/shop CI_MERGE_REQUEST_PROJECT_PATH=acme/shop", "fan:develop"),
        ("TF_BUILD=True SYSTEM_PULLREQUEST_SOURCEBRANCH=develop SYSTEM_PULLREQUEST_ISFORK=True SYSTEM_PULLREQUEST_PULLREQUESTNUMBER=4", "pull/4"),
        ("TF_BUILD=True SYSTEM_PULLREQUEST_SOURCEBRANCH=refs/heads/main SYSTEM_PULLREQUEST_PULLREQUESTID=4", "pull/4"),
        ("TF_BUILD=True SYSTEM_PULLREQUEST_SOURCEBRANCH=refs/heads/fix SYSTEM_PULLREQUEST_ISFORK=False", "fix"),
        ("JENKINS_URL=x CHANGE_ID=4 CHANGE_BRANCH=develop CHANGE_FORK=fan BRANCH_NAME=PR-4", "fan:develop"),
        ("JENKINS_URL=x ghprbPullId=4 ghprbSourceBranch=master GIT_BRANCH=master", "pull/4"),
        ("JENKINS_URL=x GERRIT_CHANGE_NUMBER=4 GERRIT_BRANCH=stable GIT_BRANCH=stable", "pull/4"),
        ("JENKINS_URL=x gitlabSourceBranch=main gitlabTargetBranch=main GIT_BRANCH=origin/main", "main"),
        ("CIRCLECI=true CIRCLE_BRANCH=main CIRCLE_PR_NUMBER=4", "pull/4"),
        ("BUILDKITE=true BUILDKITE_BRANCH=trunk BUILDKITE_PULL_REQUEST=4 BUILDKITE_PIPELINE_DEFAULT_BRANCH=trunk", "pull/4"),
        ("BUILDKITE=true BUILDKITE_BRANCH=main BUILDKITE_PULL_REQUEST=false", "main"),
    ],
)  # fmt: skip
def test_only_the_trunk_has_the_trunks_name(variables, branch):
    assert ci_metadata(_variables(variables)).branch == branch
    assert set(_variables(variables)) <= set(variable_names())


@pytest.mark.parametrize(("fork", "branch"), [({"full_name": "fan/shop"}, "fan:develop"), (None, "fork:develop"), (OURS, "develop")])  # fmt: skip
def test_a_job_and_the_api_name_a_forks_branch_and_the_workflow_alike(fork, branch):
    event = {"repository": OURS, "pull_request": {"head": {"ref": "develop", "repo": fork}}}
    variables = (
        f"{GITHUB} GITHUB_WORKFLOW_REF=acme/shop/.github/workflows/e2e.yml@refs/pull/4/merge"
    )
    in_job = ci_metadata(_variables(variables), Event.read(write("event", json.dumps(event))))
    listed = {"id": 9, "created_at": "2026-03-02", "event": "pull_request", "head_branch": "develop",
              "head_repository": fork, "repository": {"full_name": "acme/shop"}, "name": "Fix it",
              "path": ".github/workflows/e2e.yml"}  # fmt: skip
    for metadata in (in_job, _run(listed).metadata):
        assert (metadata.branch, metadata.workflow, metadata.kind) == (branch, "e2e.yml", "ci")
    assert in_job.default_branch == "develop"


@pytest.mark.parametrize("event", ["pull_request_target", "workflow_run", "repository_dispatch", "issue_comment"])  # fmt: skip
@pytest.mark.parametrize("says_so", [False, True], ids=["junit", "playwright"])
def test_an_indirect_events_commit_comes_back_from_neither_git_nor_the_report(
    cli, git, job, event, says_so
):
    tip = git("rev-parse", "HEAD")
    job(f"{GITHUB} GITHUB_EVENT_NAME={event} GITHUB_SHA={tip}")
    metadata = {"gitCommit": {"hash": tip, "branch": "main"}, "ci": {"commitHash": tip}}
    path = (
        playwright("a.json", {"a": "x"}, at=now(), metadata=metadata)
        if says_so
        else junit("a.xml", case("a", "x"), at=now())
    )
    assert _code(cli, path) == (None, f"{event}/9")
    listed = {"id": 9, "created_at": "2026-03-02", "event": event, "head_sha": tip, "head_branch": "main"}  # fmt: skip
    pulled = _run(listed)
    assert (pulled.metadata.commit, pulled.metadata.branch) == (None, f"{event}/9")
    assert pulled.doubtful_commit == tip


def test_an_indirect_event_takes_the_commit_that_the_job_checked_out(cli, git, job):
    source = {"head_branch": "main", "head_repository": {"full_name": "fan/shop"}}
    job(f"{GITHUB} GITHUB_EVENT_NAME=workflow_run GITHUB_SHA={SHA}", {"workflow_run": source})
    assert _code(cli, junit("a.xml", case("a"), at=now())) == (git("rev-parse", "HEAD"), "fan:main")


def test_a_workflow_that_follows_a_push_to_the_trunk_keeps_its_commit(cli, job):
    source = {"head_branch": "develop", "head_sha": SHA, "head_repository": OURS, "event": "push"}
    job(f"{GITHUB} GITHUB_EVENT_NAME=workflow_run GITHUB_SHA={SHA}", {"workflow_run": source})
    assert _code(cli, junit("a.xml", case("a"), at=now())) == (SHA, "develop")


def test_a_flag_may_still_name_the_doubted_commit(cli, job):
    job(f"{GITHUB} GITHUB_EVENT_NAME=repository_dispatch GITHUB_SHA={SHA}")
    assert _code(cli, junit("a.xml", case("a"), at=now()), "--commit", SHA)[0] == SHA


def test_a_downloaded_report_that_names_the_pull_requests_base_has_no_commit(cli):
    ci = {"commitHash": SHA, "prBaseHash": SHA, "prHref": "https://github.com/acme/shop/pull/4"}
    assert _code(cli, playwright("a.json", {"a": "x"}, metadata={"ci": ci})) == (None, "pull/4")


def test_playwrights_bare_branch_does_not_make_a_fork_the_trunk(cli, job):
    job(f"GITLAB_CI=true CI_COMMIT_SHA={SHA} CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=main CI_MERGE_REQUEST_IID=4")  # fmt: skip
    metadata = {"ci": {"commitHash": SHA, "branch": "main"}}
    assert _code(cli, playwright("a.json", {"a": "x"}, at=now(), metadata=metadata))[1] == "pull/4"


@pytest.mark.parametrize(("variables", "kind"), [("", "local"), ("CI=false", "local"), ("CI=true", "ci"), (GITHUB, "ci")])  # fmt: skip
def test_a_run_knows_its_kind_and_default_branch(cli, git, job, variables, kind):
    git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/develop")
    job(variables)
    cli.add(junit("a.xml", case("a"), at=now()))
    with closing(sqlite3.connect("flaketui.db")) as sql:
        stored = sql.execute("SELECT kind, default_branch FROM runs").fetchall()
    assert stored == [(kind, "develop")]


_CODEOWNERS = """
* @all
[Docs] @writers
docs/
!docs/drafts/
^[Tests][2] @qa
e2e/cart.spec.ts @cart
*.spec.ts
[unclosed @nobody
[DOCS]
docs/api/ @api
docs/drafts/a.md @late
"""


@pytest.mark.parametrize(
    ("path", "owners"),
    [
        ("web/docs/a.spec.ts", ("@all", "@writers", "@qa")),
        ("web/docs/api/a.md", ("@all", "@api")),
        ("docs/drafts/a.md", ("@all",)),
        ("e2e/cart.spec.ts", ("@all", "@qa")),
    ],
)
def test_gitlab_combines_sections(path, owners):
    assert Owners(_CODEOWNERS, on_gitlab=False).of(path) == owners


@pytest.mark.parametrize(("on_gitlab", "owners"), [(False, ("@all",)), (True, ("@e2e",))])
def test_only_gitlab_matches_a_relative_path_at_any_depth(on_gitlab, owners):
    assert Owners("* @all\ntests/e2e/ @e2e", on_gitlab).of("web/tests/e2e/a.ts") == owners
