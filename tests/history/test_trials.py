"""The trials of a hunt are listed, and change no figure."""

import shutil
from pathlib import Path

import pytest

from flaketui.ingest import ImportOptions, import_paths
from flaketui.model import HUNT_WORKFLOW, RunMetadata
from flaketui.present.registry import VIEWS
from flaketui.store.database import Store
from flaketui.times import HOUR
from tests.explorer import LARGE, explorer
from tests.reports import START, case, history, junit

_LISTS = {"runs", "results", "history"}


@pytest.fixture
def hunted():
    history({"pays": ".~..x..~..", "lists": "....x....."}, commits="aabbccddee")
    shutil.copy("flaketui.db", "before.db")
    with Store.open(Path("flaketui.db")) as store:
        for hours, error in ((4.5, "boom"), (200, "forced by the hunt")):
            path = junit("t.xml", case("pays", "x", message=error), at=START + int(hours * HOUR))
            flags = RunMetadata(f"hunt-{int(hours)}", kind="experiment", workflow=HUNT_WORKFLOW)
            import_paths(store, [str(path)], ImportOptions(flags))


def test_no_view_and_no_fact_changes(cli, hunted):
    commands = [["explain", "pays", "--facts"], ["triage"], ["export", "--format", "html"]]
    commands += [
        ["export", view, "--format", form, "--since", since]
        for view in VIEWS.keys() - _LISTS
        for form, since in (("json", "all"), ("txt", "30d"))
    ]
    for command in commands:
        assert cli(*command).stdout == cli(*command, "--db", "before.db").stdout, command


def test_they_are_still_listed_in_order_and_can_be_triaged(cli, hunted):
    labels = [*"01234", "hunt-4", *"56789", "hunt-200"]
    assert [row["run"] for row in cli.rows("runs")] == labels[::-1]
    assert [row["run"] for row in cli.rows("history", "--test", "pays")] == labels
    assert len(cli.rows("results", "--filter", "run:hunt-200")) == 1
    assert "forced by the hunt" in cli("triage", "--run", "hunt-200").stdout


async def test_the_explorer_lists_a_hunt_and_opens_its_trials(hunted):
    async with explorer(size=LARGE) as driver:
        screen = await driver.press("4")
        assert "10 runs · 1 red" in screen
        assert "trials of a hunt" in screen
        assert "forced by the hunt" in await driver.press("enter")
