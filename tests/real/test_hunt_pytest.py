"""`hunt`, `verify` and `bisect`, with real pytest."""

import os
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from tests.hunting import (
    FLAKETUI,
    VICTIM,
    copy_the_shop,
    files,
    fix_the_shop,
    shell,
)
from tests.reports import write

pytestmark = pytest.mark.usefixtures("lean_pytest")


def test_a_renamed_polluter_or_a_skip_is_no_fix(cli):
    copy_the_shop()
    cli("hunt", VICTIM)
    settings = Path("tests/test_settings.py")
    settings.write_text(settings.read_text().replace("test_switch_currency", "test_euros"))
    assert cli.json("verify", VICTIM, "--json", code=1)["failed"] == 1
    write("tests/test_cart.py", "import pytest\n@pytest.mark.skip\ndef test_total(): pass")
    assert "Cannot tell" in cli("verify", VICTIM, code=1).stdout


def test_with_no_hunt_before_the_fix_verify_hunts_in_the_last_commit(cli, git):
    copy_the_shop()
    git("add", ".")
    git("commit", "-qm", "Open the shop")
    fix_the_shop()
    answer = cli.json("verify", VICTIM, "--json")
    assert (answer["fixed"], answer["cause"], answer["runs"]) == (True, "order", 6)
    assert len(git("worktree", "list").splitlines()) == 1


PLANTED = {
    "needs": "state = []\ndef test_fill(): state.append(1)\ndef test_it(): assert state",
    "repeat": "state = []\ndef test_it():\n    state.append(1)\n    assert len(state) == 1",
    "seed": "import random\nrandom.seed(0)\ndef test_it(): assert random.random() > 0.1",
    "clock": "from datetime import date\ndef test_it(): assert date.today() == date.today()",
    "always": "def test_it(): assert False",
}


@pytest.mark.parametrize("cause", PLANTED)
def test_each_cause_gives_a_command_that_fails(cli, cause):
    write("test_a.py", PLANTED[cause])
    found = cli.json("hunt", "test_a.py::test_it", "--json")
    assert found["cause"] == cause
    done = shell(found["command"])
    assert (done.returncode, "FAILED test_a.py::test_it" in done.stdout) == (1, True)


def test_a_file_left_by_a_polluter_is_traced_and_no_older_file_is_removed(cli):
    write("notes.txt", "mine")
    write(
        "test_a.py",
        "import os, pathlib\n"
        "def test_it(): assert not os.path.exists('lock')\n"
        "def test_locks():\n"
        "    open('lock', 'w').close()\n"
        "    os.remove('notes.txt')\n"
        "    pathlib.Path('notes.txt').write_text('mine')\n"
        "def test_other(): pass",
    )
    project = files()
    assert cli.json("hunt", "test_it", "--json")["culprits"] == ["test_a.py::test_locks"]
    assert files() == project


def test_the_projects_workers_retries_and_reports_are_kept_out(cli):
    copy_the_shop()
    command = "pytest -p xdist -p rerunfailures -n 2 --reruns 2 --junitxml=r.xml tests"
    write("flaketui.toml", f'command = "{command}"')
    found = cli.json("hunt", VICTIM, "--json")
    assert not Path("r.xml").exists()
    assert "1 failed, 1 passed in" in shell(found["command"]).stdout


def test_a_healthy_test_gets_no_cause_and_no_proof(cli):
    write("test_a.py", "def test_it(): pass")
    said = cli("hunt", "test_it", "--budget", "15s", code=1).stdout
    assert "never failed" in said
    assert "Alone: 0 of" in said
    assert "Cannot tell" in cli("verify", "test_it", "--budget", "15s", code=1).stdout


def test_ctrl_c_leaves_no_process_and_the_next_hunt_goes_on(cli, monkeypatch):
    write(
        "test_a.py",
        "import os, subprocess, time\nstate = []\n"
        "def test_spoils():\n"
        "    state.append(1)\n"
        "    if 'HANG' in os.environ:\n"
        "        server = subprocess.Popen(['sleep', '300'], start_new_session=True)\n"
        "        print(server.pid, os.getpid(), file=open('pids.new', 'w'), flush=True)\n"
        "        os.rename('pids.new', 'pids')\n"
        "        time.sleep(300)\n"
        "def test_it(): assert not state",
    )
    hunt = subprocess.Popen([*FLAKETUI, "hunt", "test_it"], env={**os.environ, "HANG": "1"})
    while not Path("pids").exists() and hunt.poll() is None:
        time.sleep(0.02)
    started = [psutil.Process(int(each)) for each in Path("pids").read_text().split()]
    hunt.send_signal(signal.SIGINT)
    assert hunt.wait() == 130
    _, alive = psutil.wait_procs(started, timeout=1)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
    resumed, anew = (cli.json("hunt", "test_it", "--json") for _ in range(2))
    assert resumed["culprits"] == anew["culprits"] == ["test_a.py::test_spoils"]
    assert resumed["launches"] == anew["launches"] - 1


@pytest.mark.parametrize("install", ["path", "finder"])
def test_bisect_tests_each_commits_code_and_not_the_editable_install(
    cli, git, monkeypatch, tmp_path, install
):
    write(
        "tests/test_a.py",
        "import till\ndef test_opens(): till.open_up()\ndef test_it(): assert till.float_ == 0",
    )
    commits = []
    for number in range(6):
        leak = int(number >= 4)
        write(
            "lib/till.py",
            f"float_ = 0 # {number}\ndef open_up():\n    global float_; float_ += {leak}",
        )
        git("add", "lib", "tests")
        git("commit", "-qm", f"Change {number}")
        commits.append(git("rev-parse", "HEAD"))
    if install == "path":
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "lib"))
    else:
        write(
            "site-packages/finder.py",
            "import importlib.util, sys\nclass Finder:\n"
            "    def find_spec(self, name, *_):\n"
            "        if name == 'till':\n"
            f"            return importlib.util.spec_from_file_location(name, '{tmp_path}/lib/till.py')\n"
            "sys.meta_path.append(Finder())",
        )
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site-packages"))
        monkeypatch.setenv("PYTEST_PLUGINS", "finder")
    found = cli.json("bisect", "test_it", "--good", commits[0], "--json")
    assert (found["commit"], found["probability"] > 0.95) == (commits[4], True)
    if install == "path":
        assert "No commit is to blame" in cli("bisect", "test_it", "--good", commits[4]).stdout
        assert "knows no commit" in cli("bisect", "test_it", "--good", "nope", code=2).stderr
    assert (git("rev-parse", "HEAD"), len(git("worktree", "list").splitlines())) == (commits[-1], 1)
