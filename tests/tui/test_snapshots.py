"""Each view as the explorer draws it on the sample. `make snapshots` writes them again."""

import os
from xml.etree import ElementTree

import pytest

from flaketui.present.registry import VIEWS
from tests.explorer import LARGE, SMALL, explorer
from tests.reports import FIXTURES, SAMPLE, write

_BEYOND_THE_VIEWS = {"test": "1 enter", "evidence": "1 v", "help": "1 ?", "palette": "1 :"}


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "160x48"])
async def test_each_view_matches_its_snapshot(size):
    screens = {}
    # With no clock, the header gives the newest run's date and leaves out the database's path.
    async with explorer(SAMPLE, size, clock=None) as ui:
        for name, view in VIEWS.items():
            ui.app.show(view)
            await ui.app.settled()
            screens[name] = ui.screen
        for name, keys in _BEYOND_THE_VIEWS.items():
            screens[name] = await ui.press(*keys.split())
    for name, screen in screens.items():
        text = "".join(f"{line.rstrip()}\n" for line in screen.split("\n"))
        snapshot = FIXTURES / "snapshots" / f"{name}-{size[0]}x{size[1]}.txt"
        if os.environ.get("UPDATE_GOLDEN"):
            write(snapshot, text)
        assert text == snapshot.read_text("utf-8"), f"{snapshot.name}: if meant, `make snapshots`"


def test_a_view_with_no_tab_has_its_own_picture(cli):
    cli.add(SAMPLE)
    cli("label", "user login", "test_defect")
    picture = ElementTree.fromstring(cli("export", "accuracy", "--format", "svg").stdout)
    text = " ".join("".join(picture.itertext()).split())
    assert "Triage said" in text
    assert "What was wrong" not in text
