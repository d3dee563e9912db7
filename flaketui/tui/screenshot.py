"""An SVG of the real explorer, drawn with no terminal."""

import asyncio
import os
import re
from unittest.mock import patch

from flaketui.tui.app import Explorer
from flaketui.tui.keys import VIEW_NAMES
from flaketui.tui.session import Session
from flaketui.views.selection import Selection

# The keys that lead to each view from the start screen.
_ROUTES = {
    **{name.lower(): [str(number)] for number, name in enumerate(VIEW_NAMES, 1)},
    "summary": [],
    "heatmap": ["3"],
    "history": ["tab", "plus"],
    "trend": ["shift+tab", "plus"],
    "results": ["enter"],
    "triage": ["4", "enter"],
    "accuracy": ["L"],
    "screens": ["8"],
}


def screenshot(
    selection: Selection, view: str, filter_text: str, sort: str, size: tuple[int, int]
) -> str:
    snapshot = selection.snapshot
    with patch.dict(os.environ):
        os.environ.pop("NO_COLOR", None)  # the bytes depend on the options alone
        app = Explorer(Session(lambda: snapshot.source, snapshot.window.since), filter_text)
    app.frame.sort = app.frame.page.sorts.index(sort)
    svg = asyncio.run(_drive(app, _ROUTES[view], size))
    # The picture asks the network for nothing: a local font, or else any monospace.
    return re.sub(r",\s*url\([^)]*\) format\([^)]*\)", "", svg)


async def _drive(app: Explorer, keys: list[str], size: tuple[int, int]) -> str:
    async with app.run_test(size=size) as pilot:
        await app.settled()
        for key in keys:
            await pilot.press(key)
            await app.settled()
        return app.export_screenshot(simplify=True)
