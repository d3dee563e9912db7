"""What a morning's triage reads: the newest run, groups of tests, sorted changes and the labels."""

import re
from typing import get_args

import pytest

from flaketui.analysis.changes import ChangeKind
from flaketui.analysis.plan import ACTIONS
from flaketui.model import Verdict, VerdictClass
from flaketui.present.wording import plain
from flaketui.triage.causes import LABELS
from flaketui.triage.failures import NEEDS_REVIEW, STATUSES
from tests.explorer import LARGE, SMALL, explorer
from tests.reports import SAMPLE, history, playwright


def _forty_of_99(marks):
    return {f"t{n}": marks if n < 40 else "." * len(marks) for n in range(99)}


@pytest.mark.parametrize(
    ("tests", "branches", "line"),
    [
        ({"a": "..x", "b": ".x.", "c": "xxx"}, None, "1 test began to fail, 1 stopped  "),
        ({"a": "xxx", "b": "..~"}, None, "no test began or stopped failing"),
        ({"lost shard": "x x", "added": "  x", "b": "..."}, None, ": 1 test began to fail  "),
        ({"a": ".x.", "b": "..."}, "mpm", "no test began or stopped failing"),
        ({"a": "..x", "b": "..."}, "mmp", "On pr-p since"),
        ({"a": "x."}, None, "1 test stopped failing"),
        (_forty_of_99("......x"), None, "an outage, 40 tests began to fail  "),
        ({"a": "x"}, None, "no earlier run"),
    ],
)
async def test_the_start_screen_compares_the_newest_run_with_the_previous(tests, branches, line):
    history(tests, branches=branches)
    async with explorer() as ui:
        assert line in ui.screen.splitlines()[2]


async def test_the_start_screen_says_when_a_new_failure_belongs_to_an_incident():
    tests = _forty_of_99("." * 12 + "x" * 6) | {"late": "." * 17 + "x"}
    history(tests, messages=lambda *_: 'Error: Unsupported channel "bidi"')
    async with explorer() as ui:
        assert "1 test began to fail (1 in incidents)" in ui.screen


async def test_n_shows_each_failures_environment_and_cause_in_a_small_terminal(cli):
    cli.add(playwright("r.json", {"a very long name " * 9: "x"}, project="webkit"))
    async with explorer() as ui:
        assert "On webkit" in await ui.press("n")
        assert re.search(r"x new .* webkit.* cause unclear", ui.cursor)


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_the_first_tab_changes_more_than_colours(size):
    async with explorer(SAMPLE, size) as ui:
        assert "┏━" not in ui.screen
        assert re.search("┏━ (1/5 )?History", await ui.press("tab"))


async def test_a_parametrized_function_is_one_row_that_opens_to_its_cases(cli):
    cases = {f"test_rate[{n}]": ".~.~" for n in range(3)} | {"test_rate[sound]": "...."}
    history(cases | {"test_other": ".~~~", "test_alone[1]": "...."})
    async with explorer() as ui:
        assert re.search(r"test_rate · 4 tests +3 flaky +6/12", ui.cursor)
        assert "test_alone[1]" in ui.screen
        assert "quarantine 3 tests" in await ui.press("space")
        assert "1 of 4" in await ui.press("escape", "enter")
        assert "test_rate[" in ui.cursor
        assert "1 of 6" in await ui.press("escape", "f", "f")


async def test_tests_of_one_line_fold_only_if_their_titles_are_alike(cli):
    cli.add(playwright("a.json", {"pays in euros": ".", "pays in yen": "."}))
    async with explorer() as ui:
        assert "pays in … · 2 tests" in ui.cursor
    cli.add(playwright("b.json", {"logs out": "."}, project="webkit"))
    async with explorer() as ui:
        assert "1 of 3" in ui.screen


async def test_f_groups_by_file_with_the_same_totals(cli):
    rows = [each for each in cli.rows("tests", "--db", SAMPLE) if each["file"] == "auth.spec.ts"]
    flaky = sum(each["verdict"] == "flaky" for each in rows)
    async with explorer(SAMPLE) as ui:
        await ui.press("f")
        assert re.search(rf"auth › {len(rows)} tests +{flaky} flaky", ui.cursor)
        assert f"1 of {len(rows)} " in await ui.press("enter")


async def test_changes_can_be_sorted():
    history({"b broke": "." * 12 + "x" * 20, "a fixed": "x" * 20 + "." * 12})
    async with explorer() as ui:
        for keys, first in (("7", "a fixed"), ("s", "b broke"), ("ss", "a fixed")):
            await ui.press(*keys)
            assert first in ui.cursor


async def test_a_explains_an_incident():
    async with explorer(SAMPLE) as ui:
        screen = await ui.press(":", *"incidents", "enter", "a")
        assert "F1  An incident is one cause" in screen


async def test_the_digest_has_no_owners_pane_without_owners():
    history({"a": ".~.~"})
    async with explorer(size=LARGE) as ui:
        assert "Figures" in await ui.press("9")
        assert "Owners" not in ui.screen


async def test_the_help_explains_every_label():
    kinds = (*get_args(Verdict), *get_args(VerdictClass), *get_args(ChangeKind))
    async with explorer(SAMPLE, (140, 200)) as ui:
        screen = await ui.press("?")
    for label in (*kinds, *STATUSES, *LABELS, *ACTIONS, NEEDS_REVIEW):
        assert plain(label) in screen


@pytest.mark.parametrize("format_name", ["txt", "md", "html"])
def test_people_read_plain_words_and_programs_keep_their_fields(cli, format_name):
    history({"once": "..~.", "fails": "...x"})
    text = "".join(cli("export", v, "--format", format_name).stdout for v in ("tests", "triage"))
    assert "flaked once" in text
    assert not re.search(r"needs_review|\b0\.00\b", text)
    [failure] = cli.rows("triage")
    assert (failure["label"], failure["confidence"]) == (NEEDS_REVIEW, 0)
    assert cli.rows("tests")[0]["class"] == "isolated"


@pytest.mark.parametrize(("marks", "shown"), [(".~..", False), (".~..~" + "." * 7, True)])
def test_estimates_take_ten_results(cli, marks, shown):
    history({"a": marks})
    text = cli("export", "tests").stdout
    assert ("Forecast" in text, "more for 95% confidence" in text) == (shown, shown)
    assert cli.rows("tests")[0]["clean_needed"] > 0
