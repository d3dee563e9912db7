import asyncio
from pathlib import Path

import psutil
import pytest

from flaketui.workspace.last_commands import remember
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
    async with explorer(size=(80, 80)) as ui:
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


async def test_the_default_command_is_the_last_one_used_and_is_not_passed_on(stored):
    remember(Path.cwd(), ["pytest"], ["pytest", "-q"])
    async with explorer() as ui:
        assert "It runs `pytest -q` many times" in await ui.press("H")
        await ui.press("c", "enter", "y")
        assert "--command" not in ui.app.clipboard


async def test_an_edited_command_is_the_one_that_hunts(stored):
    async with explorer() as ui:
        assert "No closing quotation" in await ui.press("H", "c", *" '", "enter")
        assert "It runs `pytest --nonsense`" in await ui.press("backspace", *"--nonsense", "enter")
        await ui.press("enter")
        await ui.app.finished("hunt")
        assert "`pytest --nonsense` did not start" in await ui.press("y")
        assert ui.app.clipboard.endswith("'--command=pytest --nonsense'")


async def test_selected_tests_run_again_once_their_command_is_shown(cli):
    write("test_b.py", "def test_good(): open('ran', 'a').write('x')\ndef test_bad(): assert 1 == 2\n")  # fmt: skip
    shell("pytest --junitxml=r.xml")
    cli.add("r.xml")
    async with explorer(size=(100, 70)) as ui:
        assert "It runs `pytest` for each test" in await ui.press("x", "x", "R")
        assert Path("ran").read_text() == "x"
        await ui.press("enter")
        await ui.app.finished("hunt")
        screen = " ".join((await ui.press("g")).split())
        assert "x exit code 1 test_b › test_bad" in screen
        assert ". no failure test_b › test_good" in screen
        assert "assert 1 == 2" in screen
        assert Path("ran").read_text() == "xx"


async def test_a_test_whose_code_is_elsewhere_is_not_hunted():
    async with explorer(SAMPLE) as ui:
        assert "is not in this project" in await ui.press("H")
        assert "is not in this project" in await ui.press("R")
