"""Programs measured in a process of their own: `python -m benchmarks.speed.probes NAME`."""

import json
import sys
import time
from pathlib import Path

SIZE = 120, 35


def parse_xml(folder: str) -> None:
    from xml.etree import ElementTree

    for file in Path(folder).iterdir():
        for case in ElementTree.parse(file).iter("testcase"):
            _ = case.get("classname"), case.get("name"), case.get("time"), case.find("failure")


def parse_json(folder: str) -> None:
    for file in Path(folder).iterdir():
        json.loads(file.read_bytes())


def _timing_first_paint() -> dict[str, float]:
    from textual.app import App

    times: dict[str, float] = {}
    display = App._display

    def timed(app, screen, renderable) -> None:
        display(app, screen, renderable)
        if renderable is not None and not app._batch_count:
            times.setdefault("first", time.process_time())
            if hasattr(app, "page_view") and app.page_view.rows.listing.rows:
                times.setdefault("filled", time.process_time())

    App._display = timed
    return times


def empty_app() -> None:
    from textual.app import App

    async def drive(pilot) -> None:
        await pilot.pause()
        pilot.app.exit()

    times = _timing_first_paint()
    App().run(headless=True, size=SIZE, auto_pilot=drive)
    print(json.dumps(times))


def explorer(db: str, *actions: str) -> None:
    """The real command, with no terminal. An action is keys with spaces between them."""
    import asyncio

    from flaketui.cli import explore, main
    from flaketui.tui.app import Explorer

    times, run = _timing_first_paint(), Explorer.run

    async def drive(pilot) -> None:
        while not pilot.app.loaded:
            await asyncio.sleep(0.005)
        await pilot.app.screen.wait_for_refresh()
        times["loaded"] = time.process_time()
        await pilot.app.settled()
        for action in actions:
            start = time.process_time()
            for key in action.split():
                await pilot.press(key)
                await pilot.app.settled()
            times[action] = (time.process_time() - start) / len(action.split())
        pilot.app.exit()

    explore.require_terminal = lambda _: None
    Explorer.run = lambda app: run(app, headless=True, size=SIZE, auto_pilot=drive)
    main(["explore", db], standalone_mode=False)
    print(json.dumps(times))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
