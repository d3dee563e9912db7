"""`flaketui run` with real pytest: it excuses quarantined tests, and fails closed."""

import json
import os
import shlex
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from flaketui.cli import run as run_module
from tests.processes import PYTEST
from tests.reports import case, history, junit, now, write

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
        assert "kept for `flaketui import" in cli("run", "--", *PYTEST).stderr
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


def test_one_failure_is_not_always(cli):
    assert "always fails" not in cli("run", "--", *PYTEST).stderr


def _unknown_runner(cases, code=1, at="now"):
    source = junit("node_modules/source.xml", *cases, at=now() + 1000 if at == "now" else at)
    return ["sh", "-c", f"cat {source} > out.xml; exit {code}"]


_FLAKY = case("test_flaky", "x", classname="test_shop")


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        (lambda: _unknown_runner([_FLAKY, case("b")]), 1, "Leave the listed tests out"),
        (lambda: _unknown_runner([_FLAKY], code=3), 3, "its exit code 3 stands"),
        (lambda: _unknown_runner([_FLAKY, case("b", "x")], code=0), 0, "2 failures"),
        (lambda: _unknown_runner([_FLAKY], at=now() - 10**8), 1, "the report of an earlier run"),
        (lambda: _unknown_runner([_FLAKY, "<testcase"]), 1, "not well-formed"),
        (lambda: _unknown_runner([]), 1, "holds no tests"),
        (lambda: ["sh", "-c", "exit 4"], 4, "Failed outside any test: `sh` exited with code 4"),
        (lambda: ["true"], 0, "wrote no new report"),
        (lambda: ["no-such-runner"], 127, "check the command"),
    ],
)
def test_an_unknown_runners_exit_code_stands(cli, command, code, words):
    stale = junit("stale.xml", _FLAKY, at=None)
    os.utime(stale, (1, 1))
    assert words in cli("run", "--", *command(), code=code).stderr


def _script(text):
    return "bash", "-c", text.replace("PYTEST", shlex.join(PYTEST))


_SECOND_TIME = "import os\ndef test_other():\n    assert os.environ.get('AGAIN')"


def test_the_backstop_fails_a_run_that_excused_a_test_and_hides_another(cli):
    write("test_more.py", _SECOND_TIME)
    said = cli("run", "--", *_script("PYTEST -p flaketui_adapter || true"), code=1).stderr
    assert "but so did test_more › test_other. Exit code 1." in said
    rerun = "PYTEST -p flaketui_adapter || AGAIN=1 PYTEST -p flaketui_adapter test_more.py"
    cli("run", "--", *_script(rerun))


def test_a_script_that_sets_its_own_python_path_still_loads_the_adapter(cli, lean_pytest):
    cli("run", "--", "bash", "-ec", "PYTHONPATH=src pytest -q; touch later")
    assert Path("later").exists()


def test_a_runner_that_a_test_starts_is_neither_excused_nor_recorded(cli, lean_pytest):
    inner = "assert subprocess.run(['pytest', 'test_shop.py']).returncode == 1"
    write("test_outer.py", f"import subprocess\ndef test_outer():\n    {inner}")
    cli("run", "--", "pytest", "test_outer.py")
    assert [row["title"] for row in cli.rows("results")] == ["test_outer"]


def test_it_needs_no_legacypath_plugin(cli):
    cli("run", "--", *PYTEST, "-p", "no:legacypath")


_SUBTESTS = """import os
def test_real():
    assert not os.environ.get("BUG")
def test_flaky(subtests):
    for row in (1, 2):
        with subtests.test(row=row):
            assert False
"""


@pytest.mark.parametrize(
    "flags", [[], ["-p", "rerunfailures", "--reruns=1"], _XDIST], ids=["alone", "reruns", "xdist"]
)
def test_a_listed_tests_subtests_cancel_no_other_failure(cli, monkeypatch, flags):
    write("test_shop.py", _SUBTESTS)
    flags = [each.replace("rerunfailures", "pytest_rerunfailures") for each in flags]
    cli("run", "--", *PYTEST, *flags)
    assert sorted(row["outcome"] for row in cli.rows("results")) == ["failed", "passed"]
    monkeypatch.setenv("BUG", "1")
    assert "but other tests did too" in cli("run", "--", *PYTEST, *flags, code=1).stderr


def test_a_test_with_subtests_that_passes_on_a_rerun_is_one_flaky_result(cli):
    write(
        "test_shop.py",
        "tries = []\n"
        + _SUBTESTS.replace("assert False", "tries.append(1); assert len(tries) > 2"),
    )
    cli("run", "--", *PYTEST, "-k", "flaky", "-p", "pytest_rerunfailures", "--reruns=1")
    [row] = cli.rows("results")
    assert [each["status"] for each in row["attempts"]] == ["failed", "passed"]


def test_an_xdist_group_is_no_part_of_a_name(cli):
    write("test_shop.py", "import pytest\n@pytest.mark.xdist_group('db')\n" + _SUITE)
    cli("run", "--", *PYTEST, *_XDIST, "--dist=loadgroup", "--junitxml=out.xml")
    cli.add("out.xml", "--db", "junit.db")
    for db in ("flaketui.db", "junit.db"):
        assert cli.by_title("tests", "--db", db).keys() == {"test_flaky", "test_fine"}


def test_each_command_is_its_own_run_unless_ci_names_the_build(cli, git, monkeypatch):
    write("test_more.py", _SECOND_TIME)
    cli("run", "--", *PYTEST, "test_more.py", code=1)
    monkeypatch.setenv("AGAIN", "1")
    cli("run", "--", *PYTEST, "-k", "fine")
    assert [(run["failed"], run["kind"]) for run in cli.rows("runs")] == [
        (0, "local"),
        (1, "local"),
    ]
    for name, value in {"GITHUB_ACTIONS": "true", "GITHUB_RUN_ID": "77"}.items():
        monkeypatch.setenv(name, value)
    cli("run", "--", *PYTEST, "-k", "flaky")
    assert "No failures" in cli("run", "--", *PYTEST, "test_more.py").stderr
    newest = cli.rows("runs")[0]
    assert (newest["run"], newest["passed"], newest["failed"]) == ("77", 1, 1)


def test_the_test_that_a_timeout_kills_is_stored_as_failed(cli):
    write("test_shop.py", "import time\ndef test_first(): pass\ndef test_hangs(): time.sleep(60)")
    cli(
        "run",
        "--",
        *PYTEST,
        "-p",
        "pytest_timeout",
        "--timeout=0.5",
        "--timeout-method=thread",
        code=1,
    )
    rows = cli.by_title("results")
    assert (rows["test_first"]["outcome"], rows["test_hangs"]["outcome"]) == ("passed", "failed")
    assert "died while this test was running" in rows["test_hangs"]["attempts"][0]["message"]


@pytest.mark.parametrize(
    "conftest",
    [
        "raise OSError('the <b>database</b> is gone')",
        "import pytest\ndef pytest_collection(): pytest.exit('the <b>database</b> is gone')",
    ],
    ids=["import", "exit"],
)
def test_an_error_outside_any_test_leads_triage_and_the_comment(cli, conftest):
    write("conftest.py", conftest)
    assert cli("run", "--", *PYTEST, code=None).exit_code != 0
    said, comment = (cli("triage", "--format", name).stdout for name in ("txt", "md"))
    assert said.startswith("Failed outside any test")
    assert "the <b>database</b> is gone" in said
    assert "### Failed outside any test" in comment
    assert "database" in comment
    assert "<b>" not in comment


def test_a_jobs_error_stands_until_that_job_is_run_again(cli, monkeypatch):
    def job(name, *words, code=0):
        variables = {"GITLAB_CI": "true", "CI_PIPELINE_ID": "9", "CI_JOB_NAME": name}
        for key, value in variables.items():
            monkeypatch.setenv(key, value)
        cli("run", "--", *words, code=code)
        return cli.json("triage", "--format", "json")["error"]

    job("api", "sh", "-c", "echo no api; exit 1", code=1)
    job("web", "sh", "-c", "echo no web; exit 1", code=1)
    assert "no web" in job("api", *PYTEST, "-k", "fine")
    write("test_web.py", "def test_web(): pass")
    assert job("web", *PYTEST, "test_web.py") is None


_SECRET = "Zq7xK2mP" + "9w4Rt8Lk"
_LEAKING = "import os\ndef test_key(): assert os.environ['API_TOKEN'] == 'x'\n"


def _files_with_the_secret(folder):
    files = (each for each in Path(folder).rglob("*") if each.is_file())
    return [each for each in files if _SECRET.encode() in each.read_bytes()]


def test_results_that_cannot_be_imported_are_kept_redacted(cli, monkeypatch):
    monkeypatch.setenv("API_TOKEN", _SECRET)
    write("test_shop.py", _LEAKING)
    write("flaketui.db", "damaged")
    cli("run", "--", *PYTEST, code=1)
    assert _files_with_the_secret(".") == []
    assert cli.add("flaketui-results", "--db", "other.db")["results"] == 1


def test_the_next_command_removes_the_log_of_one_that_was_killed(
    cli, monkeypatch, tmp_path_factory
):
    temporary = tmp_path_factory.mktemp("temporary")
    monkeypatch.setenv("API_TOKEN", _SECRET)
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", None)
    write("test_shop.py", _LEAKING + "def test_kills(): os.kill(os.getppid(), 9); os._exit(1)")
    subprocess.run([sys.executable, "-m", "flaketui", "run", "--", *PYTEST], check=False)
    assert _files_with_the_secret(".") == []
    assert len(_files_with_the_secret(temporary)) == 1
    cli("run", "--", "true")
    assert list(temporary.iterdir()) == []
