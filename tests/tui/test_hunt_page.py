import asyncio
from pathlib import Path

import psutil
import pytest

from tests.explorer import explorer
from tests.hunting import shell
from tests.reports import SAMPLE, write

pytestmark = pytest.mark.usefixtures("lean_pytest")

# The polluter waits for a file, so that the test decides how long the hunt takes.
TESTS = """import os, time
state = []
def test_spoils():
    state.append(1)
    open("FOLDER/pid", "w").write(str(os.getpid()))
    while not os.path.exists("FOLDER/go"): time.sleep(0.01)
def test_it(): assert not state
"""


@pytest.fixture
def stored(cli):
    write("test_a.py", TESTS.replace("FOLDER", Path.cwd().as_posix()))
    write("go", "")
    shell("pytest --junitxml=r.xml")
    cli.add("r.xml")
    for name in ("go", "pid"):
        Path(name).unlink()


async def under_way(ui):
    assert "It runs `pytest` many times" in await ui.press("slash", *"test_it", "enter", "H")
    assert ui.app.hunt is None
    await ui.press("enter")
    while not (Path("pid").exists() and Path("pid").read_text()):
        assert ui.app.hunt.running
        await asyncio.sleep(0.02)


async def test_a_hunt_starts_after_its_command_is_shown_and_runs_while_one_browses(stored):
    async with explorer() as ui:
        await under_way(ui)
        assert "Hunting: H shows it" in await ui.press("escape")
        write("go", "")
        await ui.app.finished("hunt")
        assert "fails after `test_spoils`" in ui.app.message.plain
        assert "Alone: 0 of 8 failed" in await ui.press("H", "y")
        assert ui.app.clipboard == "pytest test_a.py::test_spoils test_a.py::test_it"


async def test_quitting_stops_the_hunt(stored):
    async with explorer() as ui:
        await under_way(ui)
        runner = psutil.Process(int(Path("pid").read_text()))
    assert not (await asyncio.to_thread(psutil.wait_procs, [runner], 20))[1]


async def test_a_test_whose_code_is_elsewhere_is_not_hunted():
    async with explorer(SAMPLE) as ui:
        assert "is not in this project" in await ui.press("H")
