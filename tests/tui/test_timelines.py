"""The two timelines, and error-context.md, behind `v`."""

import pytest

from tests.explorer import LARGE, SMALL, explorer
from tests.reports import SAMPLE
from tests.traced_race import PASSWORD, traced_report


def _first_difference(screen):
    return next(line for line in screen.splitlines() if line.startswith("│ >"))


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_the_sample_shows_a_race_with_its_first_difference_in_view(size):
    async with explorer(SAMPLE, size) as ui:
        for key in ("v", "enter"):
            screen = await ui.press(key)
            assert "stale_response" in screen
            assert any("Failing" in each and "Passing" in each for each in screen.splitlines())
            assert "GET /api/session" in _first_difference(screen)
        assert "x toHaveURL" in await ui.press("G")
        await ui.press("y")
        assert ui.app.clipboard.startswith("The diagnosis is stale_response.")


@pytest.mark.parametrize("traced", [("failed",), ()], ids=["with a trace", "with none"])
async def test_the_error_context_is_shown_as_text_without_the_password(cli, traced):
    cli.add(traced_report(traced=traced))
    async with explorer(size=LARGE) as ui:
        await ui.press("v")
        for _ in ui.app.page_view.rows.listing.rows:
            if "error-context.md" not in ui.cursor:
                await ui.press("j")
        for screen in (ui.screen, await ui.press("enter")):
            assert "- status: [b]Your session has expired" in screen
            assert 'textbox "Password": [redacted]' in screen
            assert PASSWORD not in screen
            assert "Explain why" not in screen
