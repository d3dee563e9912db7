"""The Action and the example recipes, with real runners, against stand-ins for the services."""

import re
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.real.ci_runners import Pipeline, Workflow
from tests.real.running import HERE, shell
from tests.reports import ROOT, write
from tests.services import GitHub, GitLab

SHARDED, FORKS, GITLAB = (
    (ROOT / "examples" / name).read_text()
    for name in ("github-actions.yml", "github-forks.yml", "gitlab-ci.yml")
)
FIVE_LINES = "jobs:\n  test:\n" + re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text())[0]  # fmt: skip
PYTEST = f"{sys.executable} -m pytest -q -p no:cacheprovider"


@pytest.fixture
def project(tmp_path):
    """A test fails where FAIL names it."""
    for suite, title in (("api", "pays"), ("web", "ships")):
        write(
            f"shop/e2e/{suite}.spec.js",
            "const { test, expect } = require('@playwright/test');\n"
            f"test('{title}', () => expect(process.env.FAIL || '').not.toContain('{title}'));",
        )
        write(
            f"shop/tests/{suite}/test_{suite}.py",
            f"import os\ndef test_{title}():\n    if '{title}' in os.environ.get('FAIL', ''): raise TimeoutError",
        )
    write("shop/playwright.config.js", "module.exports = { testDir: 'e2e', workers: 1 };")
    Path("shop/node_modules").symlink_to(HERE / "node_modules")
    shell("cd shop; git init -qb main; git add .; git -c user.name=Bot -c user.email=bot@example.com commit -qm Start")  # fmt: skip
    return tmp_path / "shop"


@pytest.fixture
def hub():
    with GitHub().running() as hub:
        yield hub


def _flaky(cli, *flags):
    return sorted(row["title"] for row in cli.rows("tests", *flags) if row["verdict"] == "flaky")


@pytest.mark.parametrize("shared", [False, True], ids=["artifacts", "remote"])
def test_github_through_every_kind_of_re_run(cli, project, hub, tmp_path, shared):
    workflow = Workflow(hub, project, SHARDED, caches := {})
    if shared:
        workflow.variables["FLAKETUI_REMOTE"] = str(tmp_path / "bucket")
    run = workflow.start()
    assert [workflow.job("test", shard, FAIL="pays ships") for shard in (0, 1)] == [False, False]
    assert not hub.comments
    assert workflow.job("flaketui")
    assert "2 failures: 2 new" in workflow.summary
    assert "2 failures: 2 new" in hub.comment(4)
    assert any(each["name"].startswith("flaky-tests") for each in hub.artifacts[run["id"]])

    hub.next_attempt(run)  # one of the failed jobs
    assert workflow.job("test", 0)
    assert workflow.job("flaketui")
    assert re.search(r"(?s)1 failure: 1 new.*not run again.*ships", hub.comment(4))

    hub.next_attempt(run)  # the last job alone
    assert workflow.job("flaketui")
    assert "1 failure" in workflow.summary

    hub.next_attempt(run, all_jobs=True)
    if shared:
        caches.clear()
    assert [workflow.job("test", shard, system="windows") for shard in (0, 1)] == [True, True]
    assert workflow.job("flaketui")
    assert "No failures" in hub.comment(4)
    assert not re.search("attempt [12] are gone", "".join(workflow.log))

    # The trunk cannot see the pull request's cache, and still learns of the red attempt.
    workflow.start("push")
    assert not workflow.job("test", 1, FAIL="ships")
    assert workflow.job("flaketui")
    assert "1 failure: 0 new, 1 known flaky" in workflow.summary
    assert "No failures" in hub.comment(4)
    assert _flaky(cli, "--db", workflow.home / "flaketui/history/flaketui.db") == ["pays", "ships"]
    if shared:
        cli("pull", tmp_path / "bucket")
        assert _flaky(cli) == ["pays", "ships"]
        assert len(cli.rows("results")) == 6


def test_a_fork_gets_a_summary_and_then_a_comment(cli, project, hub):
    workflow = Workflow(hub, project, FIVE_LINES, caches := {})
    workflow.variables["FLAKETUI_REMOTE"] = ""  # a secret, which a fork does not get
    run = workflow.start(source="fan/shop")
    assert not workflow.job("test", FAIL="pays")
    assert "1 failure" in workflow.summary
    assert not hub.comments

    hub.pulls.append({"number": 4, "head": {"label": "fan:fix", "sha": run["head_sha"]}})
    follower = Workflow(hub, project, FORKS, caches)
    follower.start("workflow_run", payload={"workflow_run": run}, file="flaketui.yml")
    assert follower.job("flaketui")
    assert re.search(r"(?s)1 failure.*fan:fix.*pays", hub.comment(4))


def test_the_job_that_comments_for_a_fork_starts_from_the_trunks_history(project, hub):
    workflow = Workflow(hub, project, FIVE_LINES.replace("npx playwright test", PYTEST), caches := {})  # fmt: skip
    trunk = workflow.start("push")
    assert not workflow.job("test", FAIL="pays")
    hub.next_attempt(trunk)
    assert workflow.job("test")
    hub.artifacts[trunk["id"]] = []  # expired, so only the cache knows of the flake

    run = workflow.start(source="fan/shop")
    assert not workflow.job("test", FAIL="pays")
    hub.pulls.append({"number": 4, "head": {"label": "fan:fix", "sha": run["head_sha"]}})
    follower = Workflow(hub, project, FORKS, caches)
    follower.start("workflow_run", payload={"workflow_run": run}, file="flaketui.yml")
    assert follower.job("flaketui")
    assert "1 known flaky" in hub.comment(4)


def test_the_action_installs_itself_and_applies_the_quarantine(cli, project, hub, monkeypatch):
    monkeypatch.chdir(project)
    shell(
        f"flaketui run -- {PYTEST}; flaketui quarantine add test_pays --reason slow; rm flaketui.db"
    )
    text = FIVE_LINES.replace("npx playwright test", f"{PYTEST} -k \"(pays or $ALSO)\"\n          environment: db=pg")  # fmt: skip
    workflow = Workflow(hub, project, text, {}, installed=False)
    workflow.start()
    write("tests/conftest.py", "import os\nassert os.environ['LD_LIBRARY_PATH'] == '/opt/shop'")
    assert workflow.job("test", FAIL="pays", ALSO="ships", LD_LIBRARY_PATH="/opt/shop")
    assert re.search(r"(?s)1 quarantined.*db=pg", hub.comment(4))
    assert "1 failed, 1 passed" in "".join(workflow.log)
    assert [each.name for each in (workflow.home / "flaketui/bin").iterdir()] == ["flaketui"]


def test_the_action_takes_the_images_python_if_the_hosts_cannot_run_there(project, hub, tmp_path):
    """The host's is built for a newer libc than the container has, but its pip is of use."""
    write(tmp_path / "tools/bin/python", "#!/bin/sh\necho 'GLIBC_2.38 not found'; exit 1")
    (tmp_path / "tools/bin/python").chmod(0o755)
    (tmp_path / "tools/lib").mkdir()
    (tmp_path / "tools/lib/python3.12").symlink_to(sysconfig.get_path("stdlib"))
    write(tmp_path / "debian/ensurepip.py", "raise SystemExit('install python3-venv')")
    workflow = Workflow(hub, project, FIVE_LINES.replace("npx playwright test", PYTEST), {}, False)
    workflow.variables["SETUP_PYTHON"] = str(tmp_path / "tools/bin/python")
    workflow.start()
    assert not workflow.job("test", FAIL="pays", PYTHONPATH=str(tmp_path / "debian"))
    assert "1 failure" in hub.comment(4)


def test_trouble_in_the_action_leaves_the_tests_to_decide(project, hub):
    workflow = Workflow(hub, project, FIVE_LINES.replace("npx playwright test", PYTEST), {}, False)
    workflow.variables |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": ""}
    workflow.start()
    assert [workflow.job("test", FAIL=failing) for failing in ("", "pays")] == [True, False]
    workflow.installed, workflow.token = True, "revoked"
    workflow.variables["FLAKETUI_REMOTE"] = str(project / "playwright.config.js/no-folder")
    assert workflow.job("test")
    assert "could not be fetched" in workflow.summary


@pytest.mark.parametrize(
    "steps",
    [
        f"""[{{run: '{PYTEST} --junitxml="out/a b.xml"'}},
             {{uses: OWNER/flaketui@main, if: always(), with: {{reports: "out/*.xml\\n"}}}}]""",
        f"""[{{uses: OWNER/flaketui@main, with: {{working-directory: tests, run: "true\\n{PYTEST} --junitxml=a.xml | cat\\n"}}}}]""",
    ],
    ids=["reports of an earlier step", "a script"],
)
def test_other_ways_to_give_the_tests(project, hub, steps):
    workflow = Workflow(hub, project, f"jobs:\n  test:\n    steps: {steps}", {})
    workflow.start()
    assert not workflow.job("test", FAIL="pays")
    assert "1 failure" in hub.comment(4)


def test_gitlab_through_retries_and_a_new_pipeline(cli, project, monkeypatch):
    with GitLab().running() as lab:
        pipeline = Pipeline(lab, project, GITLAB, merge_request=4)
        assert [pipeline.job("test", e, FAIL="pays ships") for e in ("api", "web")] == [False] * 2
        assert not lab.comments
        assert pipeline.job("flaketui")
        assert "2 failures: 2 new" in lab.comment(4)

        assert pipeline.job("test", "api")
        assert re.search(r"(?s)1 failure: 1 new.*not run again.*ships", lab.comment(4))
        assert pipeline.job("test", "web")
        assert "No failures" in lab.comment(4)

        again = Pipeline(lab, project, GITLAB, merge_request=4)
        assert [again.job("test", e, FAIL="ships") for e in ("api", "web")] == [True, False]
        assert again.job("flaketui")
        assert "1 failure: 0 new, 1 known flaky" in lab.comment(4)

        monkeypatch.setenv("GITLAB_HOST", lab.api.url)
        monkeypatch.setenv("GITLAB_TOKEN", "lab-token")
        cli("pull", "gitlab", "acme/web/shop")
        assert (_flaky(cli), len(cli.rows("results"))) == (["test_pays", "test_ships"], 6)


def test_gitlab_with_no_token_still_triages_its_own_pipeline(project):
    with GitLab().running() as lab:
        pipeline = Pipeline(lab, project, GITLAB, merge_request=4, token="")
        assert not pipeline.job("test", "api", FAIL="pays")
        assert pipeline.job("flaketui")
        assert re.search(r"(?s)1 failure.*No comment was posted", "".join(pipeline.log))


def test_gitlab_keeps_the_projects_pins_away_from_flaketui(project):
    write(project / "requirements.txt", "pytest\nclick==8.1.7\n")
    with GitLab().running() as lab:
        pipeline = Pipeline(lab, project, GITLAB, merge_request=4, installs=True)
        assert not pipeline.job("test", "api", FAIL="pays")
        assert "Saved 1 result" in "".join(pipeline.log)
        assert "requires click" not in "".join(pipeline.log)
