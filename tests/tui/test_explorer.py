import asyncio
import random
import re
import shutil
import threading
from contextlib import closing
from pathlib import Path

import pytest

from flaketui.history.history import History
from flaketui.history.window import Since
from flaketui.present.registry import TABS
from flaketui.store.database import Store
from flaketui.times import HOUR
from flaketui.tui.app import Explorer
from flaketui.tui.bindings import BINDINGS, VIEW_KEYS
from flaketui.tui.external_programs import editor_command
from flaketui.tui.loader import DataLoader
from flaketui.tui.row_actions import RowActions
from flaketui.views import slow
from flaketui.workspace.project import Project
from tests.explorer import LARGE, SMALL, Driver, explorer
from tests.reports import ONE_RUN, ROOT, SAMPLE, START, case, history, junit, write


async def test_all_five_panes_follow_the_cursor():
    async with explorer(SAMPLE, LARGE) as ui:
        for words in (
            "History · auth › user login",
            "10% → 61%",
            "toHaveURL",
            "Environments",
            "100%┤",
        ):
            assert words in ui.screen
        screen = await ui.press("j", "j")
        for words in (
            "History · checkout › pays by card",
            "Only on webkit",
            "Frame was detached",
            "@shop/payments",
        ):
            assert words in screen
        assert "toHaveURL" not in screen


async def test_a_small_terminal_reaches_each_pane_with_tab():
    async with explorer(SAMPLE) as ui:
        assert "Environments" not in ui.screen
        await ui.press("tab")
        for words in ("macos", "to fail its next", "toHaveURL", "100%┤"):
            assert words in await ui.press("tab")
        assert "Verdict" not in await ui.press("+")
        await ui.press("escape")
        await ui.pilot.resize_terminal(*LARGE)
        await ui.app.settled()
        assert all(words in ui.screen for words in ("Verdict", "Environments", "toHaveURL"))


async def test_down_to_an_attempts_full_error_and_back(cli):
    cli.add(ONE_RUN / "report.json")
    async with explorer() as ui:
        await ui.press("/", *"total", "enter")
        before = ui.screen
        assert "2 attempts" in await ui.press("enter", "enter")
        await ui.press("j", "enter")
        assert 'Received: "$57.00"' in ui.screen
        assert "actions/runs/9000000042" in await ui.press("G")
        await ui.press("o")
        assert ui.app.clipboard.endswith("/runs/9000000042")
        assert await ui.press("escape", "escape", "escape") == before
        assert "of 12" in await ui.press("escape")


async def test_groups_cells_and_runs_open_their_tests():
    async with explorer(SAMPLE) as ui:
        await ui.press("2", "j", "j")
        assert ui.cursor.split()[2] == "12"
        assert "1 of 12" in await ui.press("enter")
        assert "Matrix › webkit macos" in await ui.press("3", "G", "l", "enter")
        assert "chromium" not in ui.screen
        assert "Outage" in await ui.press("4", "s")
        assert "CONNECTION_REFUSED" in await ui.press("enter")


async def test_sort_window_and_a_filter_that_matches_nothing():
    async with explorer(SAMPLE) as ui:
        await ui.press("s", "s")
        assert "by failures" in ui.screen
        assert "90 days · 112 runs" in await ui.press("w")
        assert "No test matches the filter" in await ui.press("/", *"qj1")
        assert "user login" in await ui.press("escape")
        assert "choose from" in await ui.press("/", *"verdict:odd", "enter")


async def test_help_lists_every_key():
    async with explorer(SAMPLE, (100, 70)) as ui:
        screen = await ui.press("?")
        assert all(key.tooltip in screen for key in BINDINGS if key.group != VIEW_KEYS)
        assert "user login" in await ui.press("?")


async def test_the_palette_runs_what_was_typed_however_soon_enter_follows():
    async with explorer(SAMPLE) as ui:
        for typed, page in (("go to plan", "Plan"), ("slow", "Slow"), ("accuracy", "Accuracy")):
            ui.type_ahead(":", *typed, "enter")
            await ui.app.settled()
            assert ui.app.state.page.name == page
        ui.type_ahead(":", *"quitx", "enter")
        await ui.app.settled()
        assert ui.app.is_running
        assert "No command matches" in await ui.press(":", "z", "z")


async def test_a_view_that_is_loading_says_so_and_q_does_not_wait_for_it(monkeypatch):
    started, release = threading.Event(), threading.Event()
    monkeypatch.setattr(slow, "slowest", lambda _: started.set() or (release.wait(60) and []))
    try:
        async with explorer(SAMPLE, LARGE) as ui:
            ui.type_ahead("6", "j", "enter")
            await asyncio.to_thread(started.wait, 60)
            await ui.pilot.pause()
            assert "Loading…" in ui.screen
            assert "user login" not in ui.screen
            ui.type_ahead("q")
            while ui.app.is_running:
                await asyncio.sleep(0)
        assert ui.app.return_code == 0
        assert ui.app.loader._lock.locked()
    finally:
        release.set()


async def test_keys_typed_ahead_act_on_the_page_that_they_were_meant_for():
    async with explorer(SAMPLE) as ui:
        ui.type_ahead("4", "enter", "/", *"query", "enter", "enter")
        await ui.app.settled()
        assert [each.page.name for each in ui.app.stack][2:] == ["search › empty query"]
        assert all(name in ui.screen for name in ("chromium", "firefox", "webkit"))


async def test_editing_keys_typed_ahead_keep_their_order():
    async with explorer(SAMPLE) as ui:
        ui.type_ahead("/", *"logx", "backspace", *"in", "home", *"user ", "enter")
        await ui.app.settled()
        assert ui.app.state.filter_text == "user login"
        ui.type_ahead(":", *"quit", "ctrl+u", *"plx", "backspace", *"an", "enter")
        await ui.app.settled()
        assert ui.app.state.page.name == "Plan"


async def test_keys_typed_after_a_palette_command_act_on_its_page():
    async with explorer(SAMPLE) as ui:
        ui.type_ahead(":", *"runs", "enter", "enter", ":", "escape", "j")
        ui.type_ahead(":", *"filter", "down", "up", "enter", *"query", "enter")
        await ui.app.settled()
        assert ui.app.stack[0].page.name == "Runs"
        assert "empty query" in ui.cursor
        assert "? Help" in ui.screen


@pytest.mark.parametrize("down", ["down", "tab", "ctrl+n"])
async def test_the_palette_runs_the_highlighted_command(down):
    async with explorer(SAMPLE) as ui:
        ui.type_ahead(":", *"go to", down, "enter")
        await ui.app.settled()
        assert ui.app.state.page.name == "Plan"


async def test_the_palette_offers_only_what_works_and_takes_a_click():
    async with explorer(SAMPLE) as ui:
        assert "No command matches" in await ui.press("4", ":", *"editor")
        await ui.press("escape", ":", *"slow")
        row = next(y for y, line in enumerate(ui.screen.split("\n")) if "Go to Slow" in line)
        await ui.pilot.click(offset=(15, row))
        await ui.pilot.pause()
        await ui.app.settled()
        assert ui.app.state.page.name == "Slow"
        assert "? Help" in ui.screen


async def test_typing_works_when_started_as_the_command_starts_it():
    """`run_test` sets the app up a little differently from `run`."""

    async def drive(pilot):
        Driver(app, pilot).type_ahead("/", *"login", "enter", ":", *"slow", "enter")
        await pilot.pause(0)
        await app.settled()
        app.exit()

    source = History(Store.open(SAMPLE), Project.around(Path.cwd(), SAMPLE))
    with closing(DataLoader(lambda: source, Since.parse("30d"))) as loader:
        app = Explorer(loader)
        await app.run_async(headless=True, auto_pilot=drive)
    assert (app.return_code, app.state.page.name, app.state.filter_text) == (0, "Slow", "login")


async def test_copying():
    async with explorer(SAMPLE) as ui:
        assert f"Copied: {ui.app.clipboard}" in await ui.press("y")
        assert len(ui.app.clipboard) == 12
        await ui.press("Y")
        assert ui.app.clipboard.startswith("**auth.spec.ts › user login**")
        await ui.press("b")
        assert "flaketui verify" in ui.app.clipboard


async def test_space_keeps_the_quarantine_list(cli):
    history({"flaky": ".~.~", "broken": "xxxx"})
    async with explorer() as ui:
        await ui.press("space", "enter", "enter", "enter")
        assert "[Q]" in ui.cursor
        assert "flaky" in cli("quarantine", "list").stdout
        assert "broken, not flaky" in await ui.press("j", "space")
        await ui.press("k", "space")
        assert cli("quarantine", "list").stdout == ""


async def test_an_empty_start_then_a_reload_after_each_import(cli):
    async with explorer() as ui:
        assert "flaketui import" in ui.screen
        assert not Path("flaketui.db").exists()
        cli.add(junit("1.xml", case("a"), case("test_route[/api]")))
        assert "test_route[/api]" in await ui.press("r")
        assert "name no environment" in await ui.press("j", "tab", "tab")
        assert "needs a second run" in await ui.press("tab", "tab", "tab")
        cli.add(junit("2.xml", case("a"), case("test_route[/api]", "~"), at=START + HOUR))
        assert "2 runs" in await ui.press("r")
        assert "test_route[/api]" in ui.cursor


async def test_the_editor_opens_only_files_inside_the_project(cli, monkeypatch, tmp_path):
    write("project/a_spec.rb", "")
    write("secret.rb", "")
    monkeypatch.chdir("project")
    monkeypatch.setenv("EDITOR", "code -w")
    cli.add(
        junit(
            "a.xml",
            '<testcase name="in" file="a_spec.rb" line="7"/><testcase name="out" file="../secret.rb"/>',
        )
    )
    async with explorer() as ui:
        commands = []
        monkeypatch.setattr(RowActions, "_run_editor", commands.append)
        assert "not in this project" in await ui.press("e")
        await ui.press("j", "e")
        assert commands == [["code", "-w", "--goto", f"{tmp_path}/project/a_spec.rb:7"]]
    assert editor_command({"VISUAL": "vim", "EDITOR": "ed"}, Path("/a"), 7) == ["vim", "+7", "/a"]


async def test_ascii_draws_nothing_else():
    async with explorer(SAMPLE, LARGE, ascii_only=True) as ui:
        for key in "12345679?:":
            screen = await ui.press(key)
            assert screen.replace("日本語", "").isascii()  # part of a test's name


async def test_no_color_marks_the_cursor_with_reverse_video(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with explorer(SAMPLE) as ui:
        segments = [
            segment
            for strip in ui.strips
            for segment in strip
            if segment.text.strip() and segment.style
        ]
        assert all(
            colour is None or colour.is_default
            for s in segments
            for colour in (s.style.color, s.style.bgcolor)
        )
        assert [
            bool(s.style.reverse)
            for s in segments
            if "user login" in s.text and "History" not in s.text
        ] == [True]


@pytest.mark.parametrize("data", ["empty", "sample", "awkward"])
async def test_random_keys_never_crash_it(cli, data):
    if data == "sample":
        shutil.copy(SAMPLE, ".")
    elif data == "awkward":
        cli.add(ONE_RUN / "report.json")
        cli.add(
            junit(
                "a.xml",
                case("日本語" * 90, "x", message="[/b]" * 99),
                case("[red]", "~", seconds=""),
                at=None,
            )
        )
    rng = random.Random(data)
    keys = [name for key in BINDINGS if key.key_display != "q" for name in key.key.split(",")]
    async with explorer() as ui:
        for view in map(str, range(1, len(TABS) + 1)):
            await ui.press("escape", view)
            await ui.pilot.resize_terminal(*rng.choice([SMALL, (120, 35), (200, 50), (30, 8)]))
            await ui.press(*rng.choices([*keys, *["enter"] * 8], k=20))
            assert ui.app.is_running
            assert all(strip.cell_length == ui.app.size.width for strip in ui.strips)


async def test_no_query_runs_on_the_interface_thread(monkeypatch):
    threads, reading = set(), Store.reading
    monkeypatch.setattr(
        Store, "reading", lambda store: threads.add(threading.current_thread()) or reading(store)
    )
    async with explorer(SAMPLE, LARGE) as ui:
        for view in range(1, len(TABS) + 1):
            await ui.press(str(view), "j", "s", "enter", "enter", "y")
    assert threads
    assert threading.current_thread() not in threads


TEN_ANSWERS = {
    "My pull request is red: which failures are mine?": ("n", r"6 new.*>x new basket › shows the total"),
    "Was that an outage?": ("4 s", r"1 outage.*Outage: \d+ normally passing tests failed together"),
    "Which flakes cost most?": ("", r">auth › user login chronic \d+/\d+ \S+ \d+m │ │ wishlist.*@shop/identity · auth.spec.ts"),
    "Why does it flake, and who owns it?": ("j tab tab tab", r"Fails after `sorts by date added`: 25 of 25"),
    "Did my fix work?": ("slash c o u p o n enter", r"applies a coupon.*Recovered\..* \d+ clean"),
    "What is broken on main, and since which commit?": ("7", r">\d+ \w+ search › empty query broke.*Move search to the new index"),
    "Is it one browser or OS?": ("j j tab tab", r"pays by card.*Only on webkit"),
    "What got worse since last week?": ("9", r"broke search › empty query.*Time lost \d+m \d+m worse"),
    "Do these forty failures have one cause?": ("2 j j", r"56 12 .*10 kinds of error, which may have different causes"),
    "What should I quarantine, and what can I release?": ("5", r">quarantine auth › user login It fails builds"),
}  # fmt: skip


def test_the_ten_questions_are_those_of_the_manual():
    page = (ROOT / "docs" / "explorer.md").read_text("utf-8")
    assert re.findall(r"(?m)^\| ([^|`]+\?) \|", page) == list(TEN_ANSWERS)
    assert len(TEN_ANSWERS) == 10


@pytest.mark.parametrize("question", TEN_ANSWERS)
async def test_the_ten_questions_take_few_keys_in_a_small_terminal(question):
    keys, answer = TEN_ANSWERS[question]
    async with explorer(SAMPLE) as ui:
        assert re.search(answer, " ".join((await ui.press(*keys.split())).split()))


async def test_a_word_that_names_no_test_is_looked_for_in_runs_and_errors():
    async with explorer(SAMPLE) as ui:
        assert "1 of 1 " in await ui.press("4", "slash", *"outage", "enter")
        await ui.press("escape", "2", "slash", *"detached", "enter")
        assert "detached" in ui.cursor


@pytest.mark.parametrize(
    "route",
    ["", "enter", "enter enter enter", "2 tab tab tab enter", "3", "4 enter", "5", "8", "9", "L"],
)
async def test_each_action_on_each_kind_of_page(cli, route):
    cli.add(ONE_RUN)
    async with explorer() as ui:
        await ui.press(*route.split())
        page = ui.app.state.page
        for key in BINDINGS:
            if key.key_display in ("v", "a", "space", "e", "o", "y", "Y", "b", "L", "d", "R"):
                await ui.press(key.key)
                if ui.app.state.page is not page or ui.app.prompt:
                    await ui.press("escape")
                assert ui.app.state.page is page
