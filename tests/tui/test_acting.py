"""Acting without leaving the explorer: quarantine, undo, selection and a suspect's diff."""

import json
from pathlib import Path

import pytest

from flaketui.times import HOUR
from flaketui.workspace.quarantine import FILE_NAME
from tests.explorer import explorer
from tests.reports import START, case, history, junit, write

TESTS = {"pays": ".~.~.~", "ships": ".~..~.", "broken": "xxxxxx"}
DEFAULTS = ("enter", "enter", "enter")


def listed(cli):
    return json.loads(cli("quarantine", "list", "--format", "json").stdout)["rows"]


async def test_quarantine_asks_for_the_reason_the_ticket_and_the_expiry(cli):
    history(TESTS)
    async with explorer() as ui:
        # Typed ahead, with letters that are also keys.
        ui.type_ahead("space", *"quite racy [b]", "enter", *"QA-7", "enter")
        await ui.app.settled()
        assert "Expires (3 of 3)" in ui.screen
        assert "is not a date" in await ui.press(*"soon", "enter")
        assert "in the past" in await ui.press("ctrl+u", *"2001-01-01", "enter")
        assert not Path(FILE_NAME).exists()
        await ui.press("ctrl+u", *"2999-01-01", "enter")
        assert ui.app.state.filter_text == ""
    [entry] = listed(cli)
    assert (entry["title"], entry["reason"]) == ("pays", "quite racy [b]")
    assert (entry["ticket"], entry["expires"]) == ("QA-7", "2999-01-01")


async def test_escape_cancels_a_quarantine_and_keeps_the_filter():
    history(TESTS)
    async with explorer() as ui:
        await ui.press("/", *"ships", "enter", "space", "a", "enter", "escape")
        assert (ui.app.prompt, ui.app.state.filter_text) == (None, "ships")
    assert not Path(FILE_NAME).exists()


async def test_undo_steps_back_through_each_change_and_keeps_comments(cli):
    history(TESTS)
    original = write(FILE_NAME, "# Ask QA first.\n").read_bytes()
    async with explorer() as ui:
        await ui.press("space", "enter", *"QA-7", "enter", "enter")
        added = Path(FILE_NAME).read_bytes()
        assert "Released" in await ui.press("space")
        assert listed(cli) == []
        await ui.press("u")
        assert (Path(FILE_NAME).read_bytes(), "[Q]" in ui.cursor) == (added, True)
        await ui.press("r", "u", "u")
        assert (Path(FILE_NAME).read_bytes(), "[Q]" in ui.cursor) == (original, False)


async def test_undo_does_not_overwrite_an_edit_made_elsewhere(cli):
    history(TESTS)
    async with explorer() as ui:
        await ui.press("space", *DEFAULTS)
        cli("quarantine", "add", "ships")
        assert "has been edited since" in await ui.press("u")
    assert len(listed(cli)) == 2


async def test_selected_rows_are_copied_and_quarantined_together_apart_from_broken_ones(cli):
    history(TESTS)
    async with explorer() as ui:
        assert "3 tests selected" in await ui.press("x", "x", "x")
        await ui.press("s", "y")
        assert set(ui.app.clipboard.split()) == {row["test_id"] for row in cli.rows("tests")}
        assert "Left out 1 broken test" in await ui.press("space", *DEFAULTS)
        assert {each["title"] for each in listed(cli)} == {"pays", "ships"}
        assert "selected" not in await ui.press("u")
        assert not Path(FILE_NAME).exists()
        assert "selected" not in await ui.press("x", "escape")


@pytest.fixture
def breakage(cli, git):
    """The test breaks in a run that tested two new commits."""

    def commit(subject, text):
        write("app.py", text)
        git("commit", "-qam", subject)
        return git("rev-parse", "HEAD")

    good = commit("Add tax", "tax = 1\n")
    commit("Double the tax", "tax = 2  # [/b] \x1b]0;title\x07\x1b[31mred\n")
    bad = commit("Tidy up", "tax = 2\n")
    for run in range(16):
        mark, tested = (".", good) if run < 10 else ("x", bad)
        report = junit("r.xml", case("total", mark), at=START + run * HOUR)
        cli.add(report, "--commit", tested, "--branch", "main", "--run-id", str(run))


@pytest.mark.parametrize("view", ["1", "7", "n"])
async def test_d_shows_each_suspects_diff_as_plain_text(breakage, view):
    async with explorer() as ui:
        assert "2 commits to suspect" in await ui.press(view, "d")
        assert "Double the tax" in ui.cursor
        screen = await ui.press("enter")
        assert "-tax = 1" in screen
        assert "+tax = 2  # [/b] red" in screen
        assert "\x1b" not in screen


async def test_d_says_when_the_commit_is_not_in_the_checkout_or_there_is_none(git):
    history({"total": "." * 10 + "x" * 6, "sound": "." * 16}, commits="a" * 10 + "b" * 6)
    async with explorer() as ui:
        assert "does not have that commit" in await ui.press("d")
        assert "No commit is under suspicion" in await ui.press("escape", "j", "d")
