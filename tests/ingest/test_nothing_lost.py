"""Real processes: at once, killed, out of disk, and without write access."""

import asyncio
import os
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from flaketui.times import HOUR
from tests.databases import assert_summaries_match_the_rows
from tests.explorer import explorer
from tests.processes import start_flaketui, wait_for
from tests.reports import START, case, history, junit

_TESTS = 300
# SIGKILL at the n-th step of SQLite's work, with so small a cache that the file is half written.
_DYING = """
import atexit, os, sys
from flaketui.cli import main
from flaketui.ingest import write
from flaketui.store import database
steps, connect = iter(range(int(sys.argv.pop()))), database._connect
def dying(uri):
    connection = connect(uri)
    connection.execute("PRAGMA cache_size = 1")
    connection.set_trace_callback(lambda _: next(steps, None) is None and os.kill(os.getpid(), 9))
    return connection
atexit.register(lambda: print(next(steps)))
database._connect, write.MOST_RESULTS = dying, 500
main()
"""


def _nights(folder, count, first=0):
    for night in range(first, first + count):
        cases = [case(f"test {n}", "x" if n == night else ".") for n in range(_TESTS)]
        junit(f"{folder}/{night}.xml", *cases, at=START + night * HOUR)


def _assert_complete(cli, nights):
    with closing(sqlite3.connect("flaketui.db")) as sql:
        assert sql.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    runs = cli.rows("runs")
    assert [(run["passed"], run["failed"]) for run in runs] == [(_TESTS - 1, 1)] * nights
    assert_summaries_match_the_rows("flaketui.db")


async def test_eight_importers_with_the_explorer_open(cli):
    _nights("shared", 2, first=100)
    cli.add("shared/100.xml")
    for number in range(8):
        _nights(number, 2, first=2 * number)
    async with explorer("flaketui.db") as screen:
        importers = [start_flaketui("import", number, "shared") for number in range(8)]
        ending = asyncio.gather(*(asyncio.to_thread(wait_for, each) for each in importers))
        while not ending.done():
            await screen.press("r")
        assert [code for code, _ in await ending] == [0] * 8
        await screen.press("r")
        assert "18 runs" in screen.screen
    _assert_complete(cli, 18)


def test_importers_may_race_to_create_the_database(cli):
    _nights("reports", 2)
    importers = [start_flaketui("import", "reports") for _ in range(4)]
    assert [wait_for(each)[0] for each in importers] == [0] * 4
    _assert_complete(cli, 2)


@pytest.mark.parametrize("share", [0.01, 0.05, 0.3, 0.6, 0.9])
def test_a_killed_import_leaves_a_sound_database_and_is_completed_by_repeating_it(cli, share):
    _nights("reports", 8)
    _, output = wait_for(
        start_flaketui("import", "reports", "--db", "whole.db", 10**9, program=("-c", _DYING))
    )
    step = round(int(output.split()[-1]) * share)
    assert wait_for(start_flaketui("import", "reports", step, program=("-c", _DYING)))[0] == -9
    assert {run["passed"] for run in cli.rows("runs")} <= {_TESTS - 1}
    cli.add("reports")
    _assert_complete(cli, 8)


def test_a_full_disk_loses_nothing(cli):
    _nights("reports", 1)
    cli.add("reports")
    _nights("reports", 20)
    room = Path("flaketui.db").stat().st_size + 20_000

    def full():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    code, output = wait_for(start_flaketui("import", "reports", preexec_fn=full))
    assert code == 1
    assert "nothing is lost" in output
    assert cli.rows("runs")
    cli.add("reports")
    _assert_complete(cli, 20)


def test_the_one_file_is_everything_even_while_the_explorer_has_it_open(cli):
    _nights("reports", 2)
    cli.add("reports/0.xml")
    with closing(sqlite3.connect("flaketui.db")) as reader:
        reader.execute("SELECT * FROM results").fetchall()
        cli.add("reports")
        shutil.copy("flaketui.db", "copy.db")
    assert cli.rows("results", "--db", "copy.db") == cli.rows("results")


def test_reading_the_file_and_its_folder_is_enough_to_explore_and_export():
    history({"pays": ".~."}, db="box/flaketui.db")
    Path("box/flaketui.db").chmod(0o444)
    Path("box").chmod(0o555)
    # Root obeys permissions once it gives up the capability to override them.
    drop = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []

    def run(*arguments):
        command = [*drop, sys.executable, "-m", "flaketui", *arguments, "--db", "box/flaketui.db"]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert "write access" in run("import", junit("new.xml", case("lists"))).stderr
    for name in ("txt", "svg"):
        assert "pays" in run("export", "--format", name).stdout
