"""`hunt`, `verify` and `bisect`, with real pytest."""

import json
import os
import signal
import subprocess
import sys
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
from tests.releases import SCHEMA_6, release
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
        "        os.chdir(os.environ['HANG'][::-1])\n"
        "        print(server.pid, os.getpid(), file=open('pids.new', 'w'), flush=True)\n"
        "        os.rename('pids.new', 'pids')\n"
        "        time.sleep(300)\n"
        "def test_it(): assert not state",
    )
    # Spelt backwards, since a variable that names the project is pointed at the copy.
    variables = {**os.environ, "HANG": str(Path.cwd())[::-1]}
    hunt = subprocess.Popen([*FLAKETUI, "hunt", "test_it"], env=variables)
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


STATE = "currency = 'EUR'"
VICTIM_FILE = "import state\ndef test_total():\n    assert state.currency == 'EUR'\n    assert True"
POLLUTER_FILE = "import pytest, state\n{}\ndef test_switch():\n    {}\n    state.currency = 'USD'"


def polluted():
    write("state.py", STATE)
    write("test_a.py", VICTIM_FILE)
    write("test_b.py", POLLUTER_FILE.format("", "pass"))


def test_a_polluter_that_does_not_run_is_no_fix(cli):
    polluted()
    cli("hunt", "test_total")
    edits = {
        ("@pytest.mark.skip", "pass"): "`test_switch` did not run",
        ("import a_typo", "pass"): "some test files do not load",
        ("pytest.importorskip('absent')", "pass"): "still in test_b.py, and did not run",
        ("", "raise OSError"): "`test_switch` now fails",
    }
    for edit, reason in edits.items():
        write("test_b.py", POLLUTER_FILE.format(*edit))
        assert reason in cli("verify", "test_total", code=1).stdout


def test_a_removed_assertion_is_named_beside_the_answer(cli):
    polluted()
    cli("hunt", "test_total")
    write("test_a.py", VICTIM_FILE.replace("assert state", "# assert state"))
    said = cli("verify", "test_total").stdout
    assert "removed the assertion that failed: `assert state.currency == 'EUR'`" in said


def test_verify_in_a_commit_hook_of_a_linked_worktree_leaves_the_commit_whole(git, monkeypatch):
    git("worktree", "add", "-q", "-b", "topic", "linked")
    hook = write(".git/hooks/pre-commit", f"#!/bin/sh\n{' '.join(FLAKETUI)} verify test_total\n")
    monkeypatch.chdir("linked")
    polluted()
    git("add", ".")
    git("commit", "-qm", "Flake")
    (Path("..") / hook).chmod(0o755)
    write("test_b.py", "def test_switch(): pass")
    git("commit", "-qam", "Fix")
    assert git("show", "--name-only", "--format=%s").split() == ["Fix", "test_b.py"]
    assert git("branch", "--show-current") == "topic"


def test_files_are_as_old_as_they_were_when_the_clock_moves(cli, tmp_path_factory):
    outside = write(tmp_path_factory.mktemp("outside") / "today.sql", "")
    write("backups/today.sql", "")
    write(
        "test_a.py",
        f"""import os, pathlib, shutil, time
def test_it(tmp_path):
    (tmp_path / "new").touch()
    shutil.copy2("backups/today.sql", tmp_path / "copied")
    files = [*os.scandir("backups"), *tmp_path.iterdir(), pathlib.Path("{outside}")]
    assert [each for each in files if abs(time.time() - each.stat().st_mtime) > 600] == []
    assert time.localtime(os.path.getmtime("backups")).tm_year == 2040
    os.remove("backups/today.sql")""",
    )
    cli("reproduce", "test_it", "--clock", "2040-06-01T12:00")
    assert Path("backups/today.sql").exists()


def test_a_secret_parameter_is_not_printed_and_the_command_still_fails(cli):
    write(".env", "API_TOKEN=Zq7xK2mP9vLw4Rt8")
    write(
        "test_a.py",
        "import pytest\nstate = []\n@pytest.mark.parametrize('key', ['Zq7xK2mP9vLw4Rt8'])\n"
        "def test_logs_in(key): state.append(key)\ndef test_it(): assert not state",
    )
    done = cli("hunt", "test_it", "--json")
    assert "Zq7x" not in done.stdout + done.stderr
    assert b"Zq7x" not in Path("flaketui.db").read_bytes()
    assert "1 failed, 1 passed" in shell(json.loads(done.stdout)["command"]).stdout


def test_the_copy_of_a_killed_hunt_is_removed_by_the_next(tmp_path_factory, monkeypatch):
    temporary = tmp_path_factory.mktemp("temporary")
    monkeypatch.setenv("TMPDIR", str(temporary))
    write("test_a.py", "import os\ndef test_it(): os.kill(int(os.environ['HUNT']), 9); os._exit(0)")
    shell(f"HUNT=$$ exec {' '.join(FLAKETUI)} hunt test_it")
    assert list(temporary.glob("flaketui-*/copy"))
    write("test_a.py", "def test_it(): pass")
    assert shell(f"{' '.join(FLAKETUI)} reproduce test_it").returncode == 0
    assert not list(temporary.glob("flaketui-*"))


def test_a_condition_that_the_last_release_found_is_verified(cli, git, tmp_path_factory):
    released = tmp_path_factory.mktemp("released")
    release(SCHEMA_6, released)
    polluted()
    git("add", ".")
    git("commit", "-qm", "Flake")
    program = f"import sys; sys.path.insert(0, '{released}'); from flaketui.cli import main; main()"
    subprocess.run([sys.executable, "-c", program, "hunt", "test_total"], check=True)
    write("test_b.py", "def test_switch(): pass")
    git("commit", "-qam", "Fix")
    done = cli("verify", "test_total")
    assert "is fixed: the old code failed 6 of 6" in done.stdout
    assert "Hunting at" not in done.stderr
