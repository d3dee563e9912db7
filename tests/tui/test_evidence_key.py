"""`v` in the explorer."""

import os
import shutil
from pathlib import Path

import pytest

from flaketui.errors import FlaketuiError
from flaketui.tui import external_programs
from tests.explorer import explorer
from tests.reports import ONE_RUN, junit, now, write


@pytest.fixture
def run(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SSH_TTY", "/dev/pts/1")
    others = shutil.ignore_patterns("allure*", "blob*", "ctrf", "play*", "*.xml")
    return Path(shutil.copytree(ONE_RUN, "run", ignore=others))


async def _to(ui, kind):
    await ui.press("/", *("badge" if kind == "screenshot" else "total"), "enter", "v")
    for _ in ui.app.page_view.rows.listing.rows:
        if f" {kind} " in ui.cursor:
            return
        await ui.press("j")
    pytest.fail(ui.screen)


async def test_one_key_shows_what_the_failure_printed(cli):
    write("flaketui.toml", 'keep = ["output"]')
    cli.add(junit("a.xml", '<testcase name="a"><failure/><system-out>[b] cart is empty</system-out></testcase>'))  # fmt: skip
    async with explorer() as ui:
        assert "[b] cart is empty" in await ui.press("v")


@pytest.mark.parametrize(("kind", "start"), [("screenshot", b"\x89PNG"), ("trace", b"PK")])
@pytest.mark.parametrize("state", ["kept", "on disk"])
async def test_with_no_screen_it_copies_the_way_to_the_file(cli, run, kind, start, state):
    if state == "kept":
        write("flaketui.toml", 'keep = ["screenshots", "traces"]')
    cli.add(run)
    if state == "kept":
        shutil.rmtree(run)
    async with explorer() as ui:
        await _to(ui, kind)
        assert state in ui.cursor
        await ui.press("enter")
        assert ("show-trace" in ui.app.clipboard) == (kind == "trace")
        assert Path(ui.app.clipboard.split()[-1]).read_bytes().startswith(start)


@pytest.mark.parametrize("fate", ["is gone", "has been overwritten"])
async def test_a_file_that_is_gone_says_how_to_keep_it(cli, run, fate):
    cli.add(run)
    for file in run.rglob("*.png"):
        file.unlink() if fate == "is gone" else os.utime(file, (now() / 1000 + 60,) * 2)
    async with explorer() as ui:
        await _to(ui, "screenshot")
        screen = " ".join((await ui.press("enter")).split())
        assert fate in screen
        assert "flaketui.toml" in screen
        assert not ui.app.clipboard


def test_only_an_image_or_a_zip_is_handed_to_a_viewer():
    for is_trace in (False, True):
        with pytest.raises(FlaketuiError, match="not opened"):
            external_programs.temporary_copy(b"<script>alert(1)</script>", is_trace)


def test_a_viewer_that_does_not_start_is_reported(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(FlaketuiError, match="did not start"):
        external_programs.view_trace(Path("trace.zip"), tmp_path)
