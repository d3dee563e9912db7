"""One table of cases for `flaketui run`, with each real runner. In each the listed test fails."""

import os
import shlex
from pathlib import Path

import pytest

from tests.real.running import HERE, shell
from tests.real.suites import all_suites
from tests.reports import write

SUITES = all_suites()
_lists = {}


class Project:
    def __init__(self, suite, cli):
        self.suite, self.cli, self.marker = suite, cli, Path("later.ran").resolve()

    def run(self, command=None, **switches):
        self.marker.unlink(missing_ok=True)
        variables = {"MARKER": str(self.marker)} | dict.fromkeys(switches, "1")
        line = f"flaketui run -- {command or self.suite.command}"
        return shell(line, code=None, env=os.environ | variables)

    def failed(self):
        rows = self.cli.rows("results") if Path("flaketui.db").exists() else []
        titles = (row["title"].lower() for row in rows if row["outcome"] == "failed")
        return {word for title in titles for word in ("flaky", "later") if word in title}


@pytest.fixture(params=SUITES)
def project(request, cli, git):
    suite = SUITES[request.param]
    Path("node_modules").symlink_to(HERE / "node_modules")
    write(".gitignore", "node_modules")
    for name, text in suite.files.items():
        write(name, text)
    project = Project(suite, cli)
    if request.param not in _lists:
        green = project.run()
        assert green.returncode == 0, green.stdout + green.stderr
        assert [row["outcome"] for row in cli.rows("results")].count("passed") >= 2
        assert project.run(FLAKE=1).returncode != 0
        cli("quarantine", "add", suite.flaky, "--force")
        _lists[request.param] = Path("flaketui-quarantine.toml").read_text()
        Path("flaketui.db").unlink()
    write("flaketui-quarantine.toml", _lists[request.param])
    return project


def assert_green(project, done):
    assert done.returncode == 0, done.stdout + done.stderr
    assert project.marker.exists()
    if project.suite.adapter:
        assert "1 quarantined test failed, which does not fail the run" in done.stderr
        assert project.failed() == {"flaky"}
    else:
        assert "Left out of the run" in done.stderr
        assert project.failed() == set()


def test_a_listed_failure_alone(project):
    assert_green(project, project.run(FLAKE=1))


def test_beside_an_unlisted_failure(project):
    done = project.run(FLAKE=1, BUG=1)
    assert done.returncode != 0
    # The runner itself has failed, and not the backstop.
    assert "so did" not in done.stderr
    assert "later" in project.failed()


def test_with_a_load_error(project):
    for name, text in project.suite.unloadable.items():
        write(name, text)
    assert project.run(FLAKE=1).returncode != 0
    assert "No failures" not in project.cli("triage", "--format", "md").stdout


def test_with_a_crash(project):
    assert project.run(FLAKE=1, CRASH=1).returncode != 0
    assert "No failures" not in project.cli("triage", "--format", "md").stdout
    if project.suite.names_crashed_test:
        assert "later" in project.failed()


def test_with_an_error_outside_tests(project):
    assert project.run(FLAKE=1, OUTSIDE=1).returncode != 0
    for name in ("txt", "md"):
        said = project.cli("triage", "--format", name).stdout
        assert "the database is gone" in said
        assert "No failures" not in said


def test_with_a_stop_at_the_first_failure(project):
    assert_green(project, project.run(project.suite.stopping_command, FLAKE=1))
    assert project.run(project.suite.stopping_command, FLAKE=1, BUG=1).returncode != 0


@pytest.mark.parametrize("code", [0, 7])
def test_with_a_later_step(project, code):
    script = f"{project.suite.command}\ntouch step.ran\nexit {code}"
    done = project.run(f"bash -ec {shlex.quote(script)}", FLAKE=1)
    assert (done.returncode, Path("step.ran").exists()) == (code, True), done.stdout + done.stderr
