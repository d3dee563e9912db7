"""Where a run's commit, branch, link and OS come from."""

import os
import sys
from pathlib import Path

import pytest

from flaketui.platforms import browser_in, system_in
from flaketui.times import DAY, HOUR, MINUTE, SECOND
from tests.reports import case, junit, now, playwright

SHA = "c0ffee" + "0" * 34
HERE = system_in(sys.platform)
SERVICES = {
    "github": (
        "GITHUB_ACTIONS=true GITHUB_RUN_ID=9 GITHUB_RUN_ATTEMPT=2 GITHUB_REPOSITORY=a/b GITHUB_SHA={} "
        "GITHUB_HEAD_REF=fix/it GITHUB_REF_NAME=4/merge",
        "9.2", "https://github.com/a/b/actions/runs/9/attempts/2",
    ),
    "gitlab": (
        "GITLAB_CI=true CI_PIPELINE_ID=9 CI_COMMIT_SHA={} CI_COMMIT_REF_NAME=fix/it CI_JOB_URL=https://ci/j",
        "9", "https://ci/j",
    ),
    "circleci": (
        "CIRCLECI=true CIRCLE_WORKFLOW_ID=w9 CIRCLE_SHA1={} CIRCLE_BRANCH=fix/it CIRCLE_BUILD_URL=https://ci/j",
        "w9", "https://ci/j",
    ),
    "jenkins": (
        "JENKINS_URL=https://ci BUILD_TAG=jenkins-shop-9 GIT_COMMIT={} GIT_BRANCH=origin/fix/it BUILD_URL=https://ci/j",
        "jenkins-shop-9", "https://ci/j",
    ),
    "buildkite": (
        "BUILDKITE=true BUILDKITE_BUILD_ID=b9 BUILDKITE_RETRY_COUNT=1 BUILDKITE_COMMIT={} "
        "BUILDKITE_BRANCH=fix/it BUILDKITE_BUILD_URL=https://ci/j",
        "b9.2", "https://ci/j",
    ),
    "azure": (
        "TF_BUILD=True BUILD_BUILDID=9 SYSTEM_JOBATTEMPT=1 BUILD_SOURCEVERSION={} "
        "BUILD_SOURCEBRANCH=refs/heads/fix/it SYSTEM_COLLECTIONURI=https://ci/o/ SYSTEM_TEAMPROJECT=p",
        "9", "https://ci/o/p/_build/results?buildId=9",
    ),
}  # fmt: skip


@pytest.fixture
def ci(monkeypatch):
    def enter(name="github"):
        for setting in SERVICES[name][0].format(SHA).split():
            monkeypatch.setenv(*setting.split("="))

    return enter


def _facts(cli, path, *flags):
    cli.add(path, *flags)
    row = cli.rows("results")[-1]
    return row["commit"], row["branch"], row["os"]


@pytest.mark.parametrize("service", SERVICES)
def test_each_ci_service(cli, ci, service):
    ci(service)
    assert _facts(cli, junit("a.xml", case("a"), at=now())) == (SHA, "fix/it", HERE)
    [run] = cli.rows("runs")
    assert (run["run"], run["url"]) == SERVICES[service][1:]


def test_flags_beat_the_report_and_the_report_beats_ci(cli, ci):
    ci()
    path = playwright(
        "a.json", {"a": "."}, at=now(), metadata={"gitCommit": {"hash": SHA, "branch": "own"}}
    )
    assert _facts(cli, path, "--os", "Win32") == (SHA, "own", "windows")
    assert _facts(cli, path, "--db", "b.db", "--commit", "1234567", "--branch", "given")
    assert cli.rows("runs", "--db", "b.db")[0]["branch"] == "given"


def test_old_reports_are_not_stamped(cli, ci, git):
    ci()
    assert _facts(cli, junit("a.xml", case("a"), at=now() - DAY)) == (None, None, None)
    assert "no commit" in cli("import", junit("b.xml", case("a"), at=now() - 2 * DAY)).stderr


def test_another_builds_report_gains_nothing_from_this_one(cli, ci):
    ci()
    metadata = {
        "ci": {"commitHash": "1" * 40, "buildHref": "https://github.com/a/b/actions/runs/8"}
    }
    assert _facts(cli, playwright("a.json", {"a": "."}, at=now(), metadata=metadata)) == (
        "1" * 40,
        None,
        None,
    )


def test_a_shard_downloaded_by_a_later_job_gets_the_commit_but_not_the_os(cli, ci):
    ci()
    assert _facts(cli, junit("a.xml", case("a"), at=now() - HOUR)) == (SHA, "fix/it", None)


def test_a_fresh_local_run_takes_gits_facts(cli, git):
    assert _facts(cli, junit("a.xml", case("a"), at=now())) == (
        git("rev-parse", "HEAD"),
        "main",
        HERE,
    )


@pytest.mark.parametrize(
    "made", [{"at": now() - HOUR}, {"at": now() - 8 * MINUTE, "hostname": "runner-7"}]
)
def test_a_report_downloaded_to_a_desk_is_not_stamped(cli, git, made):
    assert _facts(cli, junit("a.xml", case("a"), **made)) == (None, None, None)


def test_a_report_from_before_the_last_checkout_has_no_commit(cli, git):
    earlier = now() - MINUTE
    path = junit("a.xml", case("a"), at=earlier)
    os.utime(path, (earlier / SECOND,) * 2)
    assert _facts(cli, path) == (None, None, HERE)


def test_an_undated_report_is_stamped_only_if_it_is_one_new_run_in_the_checkout(cli, git):
    for name in "12":
        junit(f"old/{name}.xml", case("a", seconds=name), at=None)
    assert _facts(cli, "old") == (None, None, None)
    cli.add(junit("target/a.xml", case("b"), at=None))
    assert cli.by_title("results")["b"]["commit"] == git("rev-parse", "HEAD")


@pytest.mark.parametrize(
    ("edited", "evidence"), [(None, ["same-commit"]), ("app.py", []), ("new_test.py", [])]
)
def test_a_dirty_tree_is_not_a_clean_commit(cli, git, edited, evidence):
    cli.add(junit("1.xml", case("a", "x"), at=now() - 2 * SECOND))
    if edited:
        Path(edited).write_text("fixed = True")
    cli.add(junit("2.xml", case("a"), at=now()))
    assert cli.by_title()["a"]["evidence"] == evidence


def test_a_report_left_from_an_earlier_job_counts_once(cli, ci, monkeypatch):
    ci()
    path = junit("a.xml", case("a"), at=now() - HOUR)
    cli.add(path)
    monkeypatch.setenv("GITHUB_RUN_ID", "10")
    assert cli.add(path)["duplicates"] == 1


def test_a_job_that_writes_the_same_bytes_again_counts_twice(cli, ci, monkeypatch):
    ci()
    cli.add(junit("a.xml", case("a"), at=None))
    assert cli.add("a.xml")["duplicates"] == 1
    monkeypatch.setenv("GITHUB_RUN_ATTEMPT", "3")
    assert cli.add(junit("a.xml", case("a"), at=None))["imported"] == 1


def test_names_of_browsers_and_systems():
    browsers = {
        "Mobile Safari": "webkit",
        "iPhone 14": "webkit",
        "Microsoft Edge": "chromium",
        "e2eFirefox": "firefox",
        "edge-cases": None,
        "setup": None,
    }
    systems = {
        "win32": "windows",
        "windows-latest": "windows",
        "darwin": "macos",
        "Mac OS X": "macos",
        "ubuntu-24.04": "linux",
    }
    assert {name: browser_in(name) for name in browsers} == browsers
    assert {name: system_in(name) for name in systems} == systems


def test_gitlab_tells_a_sibling_job_from_one_run_again(cli, ci, monkeypatch):
    ci("gitlab")
    for index, job in enumerate(["test: [3.12]", "test: [3.11]", "test: [3.12]"]):
        monkeypatch.setenv("CI_JOB_NAME", job)
        cli.add(junit("a.xml", case("a"), case("b"), at=now() - (3 - index) * MINUTE))
    assert [(run["run"], run["passed"]) for run in cli.rows("runs")] == [("9.2", 2), ("9", 4)]


def test_a_forks_main_is_not_this_repositorys(cli, ci, monkeypatch):
    ci()
    monkeypatch.setenv("GITHUB_HEAD_REF", "main")
    assert _facts(cli, junit("a.xml", case("a"), at=now()))[1] == "pull/4"
