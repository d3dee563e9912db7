"""Starts the explorer with no terminal, and presses its keys."""

import asyncio
from contextlib import asynccontextmanager, closing
from pathlib import Path
from unittest.mock import patch

from textual import events
from textual.keys import _character_to_key, key_to_character

from flaketui.history.history import History
from flaketui.history.window import Since
from flaketui.store.database import Store
from flaketui.tui.app import Explorer
from flaketui.tui.loader import DataLoader
from flaketui.workspace.project import Project
from tests.reports import now

SMALL, LARGE = (80, 24), (160, 48)


class Driver:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    async def press(self, *keys):
        """Not the pilot's own, which sleeps until the whole process is idle."""
        for key in keys:
            self.type_ahead(key)
            await self.pilot.pause(0)
            await self.app.settled()
        return self.screen

    def type_ahead(self, *keys):
        """All at once, as a fast typist's keys arrive over a slow link."""
        for key in keys:
            name, character = (_character_to_key(key), key) if len(key) == 1 else (key, None)
            self.app.post_message(events.Key(name, character or key_to_character(name)))

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.strips)

    @property
    def cursor(self):
        return next(line for line in self.screen.splitlines() if line[1:2] == ">")


@asynccontextmanager
async def explorer(db="flaketui.db", size=SMALL, **options):
    def open_history():
        store = Store.open(Path(db)) if Path(db).exists() else Store.temporary()
        return History(store, Project.around(Path.cwd(), Path(db)))

    loader = DataLoader(open_history, Since.parse("30d"))
    app = Explorer(loader, **{"clock": now, **options})
    with (
        closing(loader),
        # Both only pace the drawing for a person's eye.
        patch("textual.screen.UPDATE_PERIOD", 0.001),
        patch("flaketui.tui.navigator._PANE_DELAY_S", 0),
    ):
        # After a crash nothing would ever settle.
        async with app.run_test(size=size) as pilot, asyncio.timeout(180):
            await app.settled()
            yield Driver(app, pilot)
