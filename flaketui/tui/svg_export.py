"""An SVG of the real explorer, drawn with no terminal."""

import asyncio
import os
import re

from flaketui.history.selection import Selection
from flaketui.present.registry import VIEWS
from flaketui.tui.app import Explorer
from flaketui.tui.loader import DataLoader


def screenshot(
    selection: Selection, view: str, filter_text: str, sort: str, size: tuple[int, int]
) -> str:
    history = selection.history
    loader = DataLoader(lambda: history, history.window.since)
    # Textual reads NO_COLOR when an app is created, and an export must not depend on it.
    hidden = {name: os.environ.pop(name) for name in ["NO_COLOR"] if name in os.environ}
    try:
        app = Explorer(loader, filter_text)
    finally:
        os.environ.update(hidden)
    state = app.start_page(VIEWS["tests" if view == "summary" else view])
    state.sort = state.page.sorts.index(sort) if sort in state.page.sorts else 0
    app.stack = [state]
    svg = asyncio.run(_draw(app, size))
    # Remove the web font, so that opening the picture makes no network request.
    return re.sub(r",\s*url\([^)]*\) format\([^)]*\)", "", svg)


async def _draw(app: Explorer, size: tuple[int, int]) -> str:
    async with app.run_test(size=size):
        await app.settled()
        return app.export_screenshot(simplify=True)
