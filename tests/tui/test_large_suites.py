"""The explorer on a real suite's shape: long names, several environments, many old failures."""

import re

import pytest
from rich.text import Text

from flaketui.present.table import fit
from flaketui.times import DAY, HOUR
from tests.explorer import LARGE, explorer
from tests.reports import SAMPLE, history

LONG = (
    "should keep the cookies of a popup that was opened with noopener after the context is reused"
)
OLD = {f"old {number}": "x" * 12 for number in range(6)}
FINE = {f"fine {number}": "." * 12 for number in range(40)}


def words(screen):
    return " ".join(screen.split())


@pytest.mark.parametrize(
    ("width", "shown"),
    [
        (70, "library/page-click › should work with a detached frame @smoke"),
        (55, "page-click › should work with a detached frame @smoke"),
        (46, "page-click › should work with a detached frame"),
        (35, "page-click › …with a detached frame"),
    ],
)
def test_a_name_loses_its_folders_and_tags_before_its_words(width, shown):
    name = Text("library/page-click › should work with a detached frame @smoke")
    assert fit(name, width, keep_end=True).plain == shown


async def test_the_selected_name_is_always_whole():
    history({f"{LONG} one": "..~.~.~x", f"{LONG} two": "..~....."})
    async with explorer() as ui:
        for keys, ending in (("", "one"), ("j", "two"), ("5", "one"), ("enter", "one"), ("4 enter", "one")):  # fmt: skip
            assert f"{LONG} {ending}" in words(await ui.press(*keys.split()))


async def test_a_test_is_one_row_of_triage_however_many_environments_it_failed_in():
    async with explorer(SAMPLE) as ui:
        screen = await ui.press("4", "enter")
        assert len(re.findall(r"x new +basket › shows the total", screen)) == 1
        assert "On chromium linux, firefox linux, webkit linux" in screen
        assert len(re.findall(r"x new +\w+ linux", await ui.press("enter"))) == 3


async def test_long_broken_tests_fold_and_a_fresh_breakage_does_not():
    history({**OLD, **FINE, "fresh": "." * 9 + "xxx"}, step=DAY)
    async with explorer(size=LARGE) as ui:
        for keys in ("1", "5", "4 enter"):
            screen = await ui.press(*keys.split())
            assert "6 tests red for 7 days or more" in screen
            assert "fresh" in screen
            assert "old 1" not in screen
        screen = await ui.press("G", "enter")
        assert all(name in screen for name in OLD)
        assert "fresh" not in screen
        assert "without 6 long-broken tests" in await ui.press("4")
        assert "old 1" in await ui.press("1", "/", *"old", "enter")


@pytest.mark.parametrize("name", ["txt", "md"])
def test_triage_folds_them_for_people_but_not_for_programs(cli, name):
    history({**OLD, **FINE, "fresh": "." * 9 + "xxx"}, step=DAY)
    text = cli("triage", "--format", name).stdout
    assert all(words in text for words in ("7 failures", "fresh", "6 tests red for 7 days"))
    assert "old 1" not in text
    assert "old 1" in cli("triage", "--format", name, "--all").stdout
    assert len(cli.json("triage", "--format", "json")["rows"]) == 7


async def test_many_runs_in_one_day_are_not_long():
    history({**OLD, **FINE}, step=HOUR)
    async with explorer() as ui:
        assert "old 1" in ui.screen


def test_a_change_is_in_one_column_for_every_environment(cli):
    text = cli("export", "tests", "--db", SAMPLE, "--test", "empty query").stdout
    lines = re.findall(r"(?m)^\w+ (?:linux|macos|windows) .*", text)
    assert len(lines) == 7
    assert len({line.index("|") for line in lines}) == 1


async def test_the_matrix_is_shaded_and_keeps_its_counts():
    async with explorer(SAMPLE, LARGE) as ui:
        await ui.press("j", "j")
        cells = {
            segment.text.strip(): segment.style.bgcolor
            for strip in ui.strips
            for segment in strip
            if re.fullmatch(r"[ ░▒▓█] +\d+/\d+ +\d+%", segment.text)
        }
        hot = {colour for text, colour in cells.items() if text[0] in "▓█"}
        cold = {colour for text, colour in cells.items() if text.startswith("0/")}
        assert hot
        assert cold
        assert not hot & cold


async def test_why_shows_a_condition_and_each_environments_verdict():
    history({"late": "".join("~" if hour % 24 == 14 else "." for hour in range(144))})
    async with explorer() as ui:
        assert re.search(r"Fails .*23:00.*6 of 6", await ui.press("tab", "tab", "tab"))
    async with explorer(SAMPLE, LARGE) as ui:
        screen = words(await ui.press("j", "j"))
        assert re.search(r"webkit linux flaky \S+%", screen)
        assert re.search(r"chromium linux stable \S+%", screen)


def test_a_flake_keeps_its_place_by_cost_though_it_is_broken_elsewhere(cli):
    history({"costly": "~.~.~.~.~.", "cheap": "....~....."}, browser="firefox")
    history({"costly": "x" * 10, "cheap": "." * 10}, browser="webkit")
    rows = cli.rows("tests")
    assert [(row["title"], row["verdict"]) for row in rows] == [
        ("costly", "broken"),
        ("cheap", "flaky"),
    ]
