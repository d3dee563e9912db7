"""Windows, and terminals without UTF-8, as far as they can be played on a POSIX machine."""

import os
import select
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from flaketui import programs
from flaketui.remotes.bucket import Bucket
from flaketui.runners.launching import Launcher
from tests.reports import write


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(programs, "WINDOWS", True)


def test_a_hunt_finds_a_program_by_its_bare_name_on_windows(windows, tmp_path):
    write("tools/npx.exe", '#!/bin/sh\necho "started $1"')
    Path("tools/npx.exe").chmod(0o755)
    launcher = Launcher(tmp_path, {"PATH": str(tmp_path / "tools")}, tmp_path)
    assert launcher.run(["npx", "jest"], {}, time.monotonic() + 30) == (0, "started jest\n")


@pytest.mark.parametrize(
    ("name", "found"),
    [("npx", "tools/npx.cmd"), ("./gradlew", "shop/gradlew.bat"), ("mvnw", "shop/mvnw.cmd")],
)
def test_a_batch_file_wins_over_the_shell_script_beside_it(windows, tmp_path, name, found):
    write(found, "")
    write(found.rpartition(".")[0], "")
    line = programs.popen_args([name, "test"], {"PATH": str(tmp_path / "tools")}, tmp_path / "shop")
    assert line.replace('"', "").endswith(f"/c {tmp_path / found} test")


@pytest.mark.parametrize(
    ("title", "quoted"),
    [
        ("^a|b&c$", '"^a|b&c$"'),
        ('says "hi" & exit', '"says ""hi"" & exit"'),
        ("%PATH%", '"%%cd:~,%PATH%%cd:~,%"'),
        ("C:\\out\\", '"C:\\out\\\\"'),
        ("", '""'),
    ],
)
def test_cmd_does_not_act_on_a_tests_name(windows, title, quoted):
    write("npx.cmd", "")
    assert programs.popen_args(["npx", "-t", title], {}).endswith(f' -t {quoted}"')


def test_a_command_keeps_its_backslashes_on_windows(windows):
    words = programs.split_command(r'.venv\Scripts\pytest -c "C:\My Shop\pytest.ini"')
    assert words == [r".venv\Scripts\pytest", "-c", r"C:\My Shop\pytest.ini"]


@pytest.mark.parametrize(
    ("remote", "folder"),
    [("C:\\history", "C:\\history"), ("C:/history", "C:/history"), ("file:///C:/history", "C:/history")],
)  # fmt: skip
def test_a_drive_letter_is_not_a_scheme(windows, remote, folder):
    Bucket(remote, {}, create=True)
    assert Path(folder).is_dir()


@contextmanager
def _latin1_terminal(*arguments):
    """Yields a function that types bytes, and returns the output up to the awaited ones."""
    ours, theirs = pytest.importorskip("pty").openpty()
    variables = {**os.environ, "PYTHONIOENCODING": "latin-1", "COLUMNS": "120", "LINES": "24"}
    command = [sys.executable, "-m", "flaketui", *arguments]

    def until(awaited, typed=b""):
        os.write(ours, typed)
        output = b""
        while awaited not in output:
            assert select.select([ours], [], [], 30)[0], output
            output += os.read(ours, 2**16)
        return output

    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=variables)
    try:
        yield until
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


@pytest.fixture
def accented_test(cli):
    report = '<testsuite><testcase classname="shop" name="café 日本 č end"><failure/></testcase></testsuite>'
    cli("import", write("r.xml", report))


def test_the_explorer_draws_and_reads_keys_in_latin1(accented_test):
    with _latin1_terminal() as until:
        screen = until(b"caf\xe9 ???? c end")
        assert b"\\u" not in screen
        assert b"+--" in screen or b"---" in screen
        assert b"Traceback" not in until(b"\xe9t\xe9", typed=b"/\xe9t\xe9")


def test_an_export_is_in_the_terminals_encoding_but_utf8_in_a_pipe(accented_test):
    with _latin1_terminal("export", "results") as until:
        assert b"caf\xe9 ???? c end" in until(b"end")
    piped = subprocess.check_output(
        [sys.executable, "-m", "flaketui", "export", "results"],
        env={**os.environ, "PYTHONIOENCODING": "latin-1"},
    )
    assert "café 日本".encode() in piped
