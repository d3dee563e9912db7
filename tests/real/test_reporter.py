"""The reporter, and Playwright's own reports, from real runs in Chromium."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.real.running import shell
from tests.reports import ROOT, write

_IMPORTS = "const { test, expect } = require('@playwright/test');\n"
_REPORTER = "['./flaketui-reporter.cjs']"


@pytest.fixture
def suite(cli, playwright_project):
    def make(tests, settings="", reporter=_REPORTER):
        assert _REPORTER in cli("init", "playwright").stdout
        playwright_project(f"reporter: [['dot'], {reporter}], {settings}")
        write("e2e/a.spec.js", _IMPORTS + tests)

    return make


def test_results_arrive_by_themselves_with_what_stock_reports_lack(cli, git, suite):
    suite(
        """test('pays', async ({ page }) => {
          await page.setContent('<button>Pay now</button>');
          await page.getByText(test.info().retry ? 'Pay now' : 'Pay later').click({ timeout: 500 });
        });""",
        "retries: 1, projects: [{ name: 'desk', use: { trace: 'retain-on-failure' } }]",
    )
    shell("npx playwright test")
    [row] = cli.rows("results")
    assert (row["outcome"], row["project"], row["browser"], row["os"]) == (
        "flaky",
        "desk",
        "chromium",
        "linux",
    )
    assert cli.rows("triage")[0]["trace"]
    assert not list(Path("flaketui-results").iterdir())
    write(".gitignore", "node_modules\ntest-results\nflaketui.db\n")
    git("add", "-A")
    git("commit", "-qm", "Add tests")
    shell("npx playwright test")
    runs = {run["dirty"]: run["commit"] for run in cli.rows("runs")}
    assert runs == {True: git("rev-parse", "HEAD~"), False: git("rev-parse", "HEAD")}


def test_shards_workers_and_a_last_failed_rerun_are_one_run(cli, suite):
    tests = "for (const n of [1, 2, 3, 4, 5, 6]) test(`t${n}`, () => expect(n > 1 || !!process.env.AGAIN).toBe(true));"
    suite(tests, "fullyParallel: true")
    run = "FLAKETUI_RUN_ID=7 npx playwright test --workers=2"
    shell(f"{run} --shard=1/2 & {run} --shard=2/2 --output=other; wait")
    shell(f"AGAIN=1 {run} --last-failed")
    [run] = cli.rows("runs")
    assert (run["run"], run["passed"], run["flaky"], run["failed"]) == ("7", 5, 1, 0)


def test_a_killed_run_keeps_its_finished_tests(cli, suite):
    wait = "while (!require('fs').existsSync('flaketui-results')) await new Promise(r => setTimeout(r, 20));"
    suite(
        f"test('done', () => {{}}); test('kills', async () => {{ {wait} "
        "await new Promise(r => setTimeout(r, 200)); process.kill(process.ppid, 'SIGKILL'); });"
    )
    assert shell("npx playwright test", code=None).returncode
    cli.add("flaketui-results")
    assert list(cli.by_title("results")) == ["done"]


@pytest.mark.parametrize(
    "options", ["command: 'not-installed'", "db: 'e2e'", "outputDir: 'e2e/a.spec.js/x'"]
)
def test_it_never_fails_the_suite(cli, suite, options):
    suite("test('pays', () => {});", reporter=f"['./flaketui-reporter.cjs', {{ {options} }}]")
    assert "flaketui" in shell("npx playwright test").stderr
    if "outputDir" not in options:
        assert cli.add("flaketui-results")["results"] == 1


@pytest.mark.parametrize("folder", ["playwright-report", "blob-report"])
def test_an_uploaded_report_brings_its_traces(cli, suite, folder):
    suite(
        """test('pays', async ({ page }) => {
          await page.setContent('<button>Pay now</button>');
          await page.getByRole('button', { name: 'Pay new' }).click({ timeout: 500 });
        });""",
        "projects: [{ use: { trace: 'retain-on-failure' } }]",
        "['html', { open: 'never' }], ['blob']",
    )
    shell("npx playwright test", code=1)
    artifact = shutil.make_archive("artifact", "zip", folder)
    shutil.rmtree("test-results")
    cli.add(artifact)
    [row] = cli.rows("triage")
    assert (row["label"], "Pay now" in str(row["evidence"])) == ("ui_drift", True)


def test_the_example_workflow_passes_actionlint():
    actionlint = Path(os.environ["FLAKETUI_TOOLS"], "env", "bin", "actionlint")
    subprocess.run([actionlint, *ROOT.glob("examples/github-*.yml")], check=True)
