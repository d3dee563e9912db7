"""`flaketui run` with real pytest: it excuses quarantined tests, and fails closed."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from flaketui.cli import run as run_module
from tests.reports import case, history, junit, now, write

PYTEST = (sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider")
_LISTED = '[[test]]\nfile = "test_shop"\ntitle = "{}"\nrunner = "pytest"\n'
_SUITE = "def test_flaky():\n    assert 1 == 2\n\ndef test_fine():\n    pass\n"


@pytest.fixture(autouse=True)
def _project(monkeypatch):
    # Loading every installed plugin would take most of each run's time.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    write("pytest.ini", "")
    write("test_shop.py", _SUITE)
    write("flaketui-quarantine.toml", _LISTED.format("test_flaky"))


@pytest.mark.parametrize("flags", [[], ["-p", "xdist", "-n2"]], ids=["alone", "xdist"])
def test_a_quarantined_test_runs_and_does_not_fail_the_run(cli, capfd, flags):
    said = cli("run", "--env", "python=3", "--", *PYTEST, *flags).stderr
    assert "1 failed, 1 passed" in capfd.readouterr().out
    assert "test_shop › test_flaky [quarantined]" in said
    assert said.endswith("1 quarantined test failed, which does not fail the run. Exit code 0.\n")
    rows = cli.rows("results")
    assert [(row["outcome"], row["env"]) for row in rows] == [
        ("passed", {"python": "3"}),
        ("failed", {"python": "3"}),
    ]
    assert not Path("flaketui-results").exists()


_XDIST, _COV = ["-p", "xdist", "-n1"], ["-p", "pytest_cov", "--cov=.", "--cov-fail-under=100"]
_UNCOVERED = {"test_more.py": "def unused():\n    return 1\n"}


@pytest.mark.parametrize(
    ("files", "flags", "code"),
    [
        pytest.param({"test_more.py": "def test_flaky():\n    assert False"}, [], 1, id="another failure"),
        pytest.param({"test_more.py": "import missing"}, [], 2, id="collection error"),
        pytest.param({"test_more.py": "import missing"}, _XDIST, 1, id="collection error under xdist"),
        pytest.param({"test_shop.py": "import os\ndef test_flaky():\n    os._exit(1)"}, _XDIST, 1, id="crashed worker"),
        pytest.param({"test_shop.py": "import os\ndef test_flaky():\n    os._exit(1)"}, [], 1, id="crash with no report"),
        pytest.param({}, ["-k", "nothing"], 5, id="no tests"),
        pytest.param({}, ["-x"], 1, id="-x"),
        pytest.param({}, ["--maxfail=1", *_XDIST], 2, id="--maxfail under xdist"),
        pytest.param(_UNCOVERED, _COV, 1, id="coverage"),
        pytest.param(_UNCOVERED, [*_COV, "--no-cov-on-fail", *_XDIST], 1, id="coverage under xdist"),
        pytest.param({"conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 1"}, [], 1, id="another plugin"),
        pytest.param(
            {"conftest.py": "import pytest\n@pytest.fixture(scope='session', autouse=True)\ndef db():\n    yield\n    1 / 0"},
            ["-k", "flaky"], 1, id="a shared fixture's teardown",
        ),
        pytest.param({"flaketui-quarantine.toml": _LISTED.format("test_flaky") + "expires = 2020-01-01"}, [], 1, id="expired"),
        pytest.param({"flaketui-quarantine.toml": "[[test"}, [], 1, id="unreadable list"),
    ],
)  # fmt: skip
def test_it_fails_closed(cli, files, flags, code):
    for name, text in files.items():
        write(name, text)
    cli("run", "--", *PYTEST, *flags, code=code)


def test_trouble_in_flaketui_never_reddens_a_green_run(cli, monkeypatch):
    monkeypatch.setattr(run_module, "_PATIENCE_S", 0)
    history({"pays": "."})
    with closing(sqlite3.connect("flaketui.db")) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        assert "were not imported, and stay in" in cli("run", "--", *PYTEST).stderr
    assert cli.add("flaketui-results")["results"] == 2
    monkeypatch.setenv("FLAKETUI_REMOTE", "test_shop.py/remote")
    write("flaketui.toml", "keep = [")
    said = cli("run", "--", *PYTEST).stderr
    assert "history was not brought up to date" in said
    assert "flaketui.toml was left out" in said


def test_with_a_remote_each_job_sees_the_others_runs(cli, monkeypatch):
    monkeypatch.setenv("FLAKETUI_REMOTE", "remote")
    write("flaketui.toml", f"command = {json.dumps(PYTEST)}")
    for db in ("one.db", "other.db"):
        cli("run", "--db", db)
    assert len(cli.rows("runs", "--db", "other.db")) == 2


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_reaches_the_runner_behind_a_shell(number):
    script = "import time, pathlib, signal\nsignal.signal(%d, lambda *_: (pathlib.Path('heard').touch(), exit(0)))\nprint('ready', flush=True)\ntime.sleep(60)"
    write("runner.py", script % number)
    command = [
        sys.executable,
        "-m",
        "flaketui",
        "run",
        "--",
        "sh",
        "-c",
        f"{sys.executable} runner.py; true",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(number)
        assert process.wait(60) != 0
    assert Path("heard").exists()


def test_it_warns_of_entries_that_need_attention(cli):
    soon = datetime.now(UTC).date() + timedelta(days=2)
    write(
        "flaketui-quarantine.toml",
        f"{_LISTED.format('test_flaky')}expires = {soon}\n{_LISTED.format('test_deleted')}",
    )
    for hour in range(6):
        cli.add(
            junit(
                "old.xml",
                case("test_flaky", "x", classname="test_shop"),
                at=now() - (hour + 5) * 3_600_000,
            ),
            "--os",
            sys.platform,
        )
    said = cli("run", "--", *PYTEST).stderr
    assert "test_flaky ends in 2 days" in said
    assert "test_deleted matches no test" in said
    assert "test_flaky now always fails" in said


def _other_runner(cases, code=1, output="", at="now"):
    """Only a stand-in gives each of these faults on demand. tests/real has Jest and Mocha."""
    source = junit("node_modules/source.xml", *cases, at=now() + 1000 if at == "now" else at)
    return ["sh", "-c", f"echo '{output}'; cat {source} > out.xml; exit {code}"]


_FLAKY = case("test_flaky", "x", classname="test_shop")


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        (lambda: _other_runner([_FLAKY, case("b")]), 0, "does not fail the run"),
        (
            lambda: _other_runner([_FLAKY, case("b", "x")]),
            1,
            "1 test failed outside the quarantine",
        ),
        (lambda: _other_runner([_FLAKY], code=3), 3, "not the exit code for failed tests"),
        (
            lambda: _other_runner([_FLAKY], output="coverage threshold for lines not met"),
            1,
            "its output says",
        ),
        (lambda: [*_other_runner([_FLAKY]), "--bail"], 1, "set to stop at a failure"),
        (lambda: _other_runner([_FLAKY], at=now() - 10**8), 1, "the report of an earlier run"),
        (lambda: _other_runner([_FLAKY, "<testcase"]), 1, "not well-formed"),
        (lambda: _other_runner([]), 1, "holds no tests"),
        (lambda: ["sh", "-c", "exit 1"], 1, "wrote no new report"),
        (lambda: ["no-such-runner"], 127, "check the command"),
    ],
)
def test_another_runner_is_excused_only_where_its_reports_account_for_it(cli, command, code, words):
    stale = junit("stale.xml", _FLAKY, at=None)
    os.utime(stale, (1, 1))
    assert words in cli("run", "--", *command(), code=code).stderr
