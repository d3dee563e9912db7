"""The plugin in a real pytest, against that pytest's own JUnit report."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.processes import PYTEST
from tests.releases import SCHEMA_6, release
from tests.reports import write

_SUITE = """
import subprocess, sys, pytest
tries = iter(range(9))

@pytest.mark.flaky(reruns=2)
def test_retried():
    print("attempt")
    assert next(tries) == 1

@pytest.fixture
def broken():
    raise OSError("no database")

def test_cannot_start(broken): ...

class TestCart:
    @pytest.mark.parametrize("route", ["/a::b[1]", "größe"])
    def test_routes(self, route):
        assert route.startswith("/")

@pytest.mark.xfail
def test_known():
    assert False

def test_starts_pytest_itself(tmp_path):
    (tmp_path / "test_inner.py").write_text("def test_inner(): assert False")
    assert subprocess.run([sys.executable, "-m", "pytest", tmp_path], cwd=tmp_path).returncode == 1
"""


@pytest.fixture(autouse=True)
def _project(monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTHONHASHSEED", "7")
    write("pytest.ini", "")
    write("flaketui.toml", 'keep = "output"')
    write("tests/test_shop.py", _SUITE)
    write("tests/test_unloadable.py", "import missing")


_FLAGS = ["-p", "pytest_rerunfailures", "--continue-on-collection-errors", "--junitxml=junit.xml"]


@pytest.mark.parametrize("workers", [[], ["-p", "xdist", "-n2"]], ids=["alone", "xdist"])
def test_it_agrees_with_junit_and_records_what_junit_drops(cli, workers):
    cli("run", "--", *PYTEST, *_FLAGS, *workers, code=1)
    cli.add("junit.xml", "--db", "junit.db")
    ours, theirs = (
        {row["test_id"]: row for row in cli.rows("results", *db)}
        for db in ([], ["--db", "junit.db"])
    )
    assert {key: row["outcome"] for key, row in ours.items()} == {
        key: row["outcome"] for key, row in theirs.items()
    }
    assert len(ours) == 7
    assert {row["signature"] for row in cli.rows("errors", "--db", "junit.db")} - {
        "(no message)"
    } < {row["signature"] for row in cli.rows("errors")}
    retried = cli.by_title("results")["test_retried"]
    assert [(each["status"], each["output"]) for each in retried["attempts"]] == [
        ("failed", "attempt"),
        ("passed", None),
    ]
    assert retried["attempts"][0]["message"].startswith("assert 0 == 1")
    assert retried["test_started_at"]
    assert sorted(row["position"] for row in ours.values()) == list(range(7))
    assert {row["worker"] for row in ours.values()} == ({0, 1} if workers else {0})
    assert cli.add("junit.xml")["results"] == 0


def test_init_writes_a_plugin_that_imports_by_itself_or_keeps_its_log(cli, git):
    write("conftest.py", cli("init", "pytest").stdout)
    command = [*PYTEST, "tests/test_shop.py", "-k", "routes"]
    for path in (os.defpath, f"{Path(sys.executable).parent}:{os.defpath}"):
        assert (
            subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True).returncode
            == 1
        )
    assert [(run["commit"], run["dirty"], run["failed"]) for run in cli.rows("runs")] == [
        (git("rev-parse", "HEAD"), True, 1)
    ]
    assert cli.add("flaketui-results")["results"] == 2
    cli("run", "--", *command, code=1)
    assert [run["failed"] for run in cli.rows("runs")] == [1, 1, 1]


def test_the_log_that_stays_behind_shows_no_secret(cli, monkeypatch, tmp_path_factory):
    secret = "Zq7xK2mP" + "9w4Rt8Lk"
    write("conftest.py", cli("init", "pytest").stdout)
    write(
        "tests/test_shop.py",
        "import os, pytest\n@pytest.mark.parametrize('key', [os.environ['API_TOKEN']])\n"
        "def test_key(key):\n    print(key)\n    raise OSError(key[::-1])",
    )
    private = tmp_path_factory.mktemp("private")
    variables = {"PATH": os.defpath, "API_TOKEN": secret, "TMPDIR": str(private)}
    done = subprocess.run(
        [*PYTEST, "tests/test_shop.py"], env=os.environ | variables, capture_output=True, text=True
    )
    [kept], [whole] = Path("flaketui-results").iterdir(), private.glob("*/*.jsonl")
    assert "OSError" in kept.read_text()
    assert secret not in kept.read_text()
    assert secret[::-1] not in kept.read_text()
    assert secret[::-1] in whole.read_text()
    assert str(whole) in done.stderr


def test_the_last_releases_plugin_and_list_keep_working(cli, lean_pytest, tmp_path_factory):
    old = tmp_path_factory.mktemp("release")
    run_old = release(SCHEMA_6, old)
    write("conftest.py", run_old("init", "pytest").decode())
    shutil.copy(old / "flaketui_pytest.py", ".")
    command = [*PYTEST, "tests/test_shop.py", "-k", "routes"]
    subprocess.run([*command, f"--junitxml={old / 'r.xml'}"], check=False)
    run_old("import", "r.xml")
    run_old("quarantine", "add", "test_routes[gr", "--force")
    shutil.copy(old / "flaketui-quarantine.toml", ".")
    cli("run", "--", *command)
    assert [(run["passed"], run["failed"]) for run in cli.rows("runs")] == [(1, 1)] * 2
