"""The explorer, the exports, the digest, the report and MCP tell one story about any history."""

import html
import re
from pathlib import Path

import pytest
from mcp import Client

from flaketui.mcp.server import build_server
from tests.explorer import explorer
from tests.generated import INCIDENT_ERROR, nightly_history

_FILTERS = (
    "verdict:flaky",
    "verdict:broken",
    "change:broke",
    'error:"500ms exceeded"',
    "browser:firefox rate:>10%",
)


def export(cli, view, *flags):
    return cli.json("export", view, "--format", "json", *flags)


def ids(rows):
    return {row["test_id"] for row in rows}


def counts_in(text):
    return tuple(map(int, re.search(r"(\d+) flaky · (\d+) broken", text).groups()))


@pytest.mark.parametrize("seed", range(3))
async def test_every_view_tells_the_same_story(cli, seed):
    nightly_history(seed)
    [incident] = (e for e in export(cli, "incidents")["rows"] if INCIDENT_ERROR in e["error"])
    found = {
        terms: export(cli, "tests", "--filter", terms)["rows"]
        for terms in (*_FILTERS, f"incident:{incident['id']}")
    }
    assert all(found.values())
    totals = len(found["verdict:flaky"]), len(found["verdict:broken"])
    digest, changes = export(cli, "digest"), export(cli, "changes")["rows"]
    report = cli("export", "--format", "html").stdout

    _check_totals(cli, totals, digest, report)
    _check_changes(cli, changes, digest, found["change:broke"])
    _check_peak(cli, digest, report)
    for row in export(cli, "tests")["rows"]:
        _check_test(row, report)
    await _check_mcp(found)
    await _check_explorer(found, totals)


def _check_totals(cli, totals, digest, report):
    assert counts_in(cli("export", "tests").stdout) == totals
    assert counts_in(cli("export", "tests").stdout) == totals, "from the cache"
    assert (digest["period"]["flaky"], digest["period"]["broken"]) == totals
    tiles = re.findall(r"<dt>(?:Flaky|Broken) tests</dt><dd[^>]*>(\d+)", report)
    assert tuple(map(int, tiles)) == counts_in(report) == totals
    earlier = digest["previous"]
    then = cli("export", "tests", "--until", earlier["end"][:10]).stdout
    assert counts_in(then) == (earlier["flaky"], earlier["broken"])


def _check_changes(cli, changes, digest, tests_that_broke):
    def this_week(kind):
        rows = (each for each in changes if each["kind"] == kind)
        return ids(each for each in rows if each["at"] >= digest["period"]["start"])

    def events(name):
        return [each for each in digest["rows"] if each["event"] == name]

    assert ids(events("broke")) == this_week("broke")
    assert ids(events("fixed")) >= this_week("fixed")
    dated = {(each["test_id"], each["kind"], each["at"]) for each in changes}
    assert {(e["test_id"], e["event"], e["at"]) for e in digest["rows"] if e["at"]} <= dated
    broke = [each for each in changes if each["kind"] == "broke"]
    assert export(cli, "changes", "--filter", "change:broke")["rows"] == broke
    assert ids(tests_that_broke) == ids(broke)


def _check_peak(cli, digest, report):
    failed = [each["failed"] for each in export(cli, "runs")["rows"] if not each["outage"]]
    assert digest["period"]["last_run_failures"] == failed[0]
    if failed[0] == max(failed):
        text = cli("export", "digest").stdout
        assert not re.search(r"(better|same)$", text, re.MULTILINE)
        assert not re.search(r"(Better than|better, partly|same as) ", report)
        assert all(f"their peak: {failed[0]} in the newest" in each for each in (text, report))


def _check_test(row, report):
    places = row["environments"]
    if row["where"]:
        [inside] = (each for each in places if each["browser"] in row["where"])
        assert inside["flakes"] >= 0.75 * row["flakes"]
        assert inside["verdict"] == row["verdict"]
    sheet = re.search(rf'(?s)<article id="test-{row["test_id"]}".*?</article>', report)[0]
    assert row["reason"] in html.unescape(sheet)
    if "Fixed?" in sheet:
        assert f"Fixed? {row['clean_streak']} clean" in sheet
        assert not re.search("Mostly fails|failed its latest run", row["reason"])
    if since := re.search(r"in a row since (\d+ \w+)", row["reason"]):
        assert re.search(rf'<tr><td><a href="#test-{row["test_id"]}">.*>{since[1]}\b', report)


async def _check_mcp(found):
    async with Client(build_server(Path("flaketui.db"), Path.cwd())) as client:
        for terms, rows in found.items():
            # Beside a term about environments alone, the tool would add verdict:flaky.
            every = " verdict:flaky,broken,recovered,stable" if "browser:" in terms else ""
            reply = await client.call_tool(
                "get_flaky_tests", {"filter": terms + every, "limit": 10}
            )
            assert reply.structured_content["rows"] == rows[:10]


async def _check_explorer(found, totals):
    async with explorer(size=(120, 80)) as ui:
        assert counts_in(ui.screen) == totals
        for terms, rows in found.items():
            ui.type_ahead("/", *terms)
            screen = await ui.press("enter")
            shown = set(re.findall(r"(?m)^│[> ]\S+ › (step \w\w)", screen))
            folded = re.search(r"\+ (\d+) tests red for", screen)
            assert shown <= {row["title"] for row in rows}
            assert len(shown) + int(folded[1] if folded else 0) == len(rows), screen
            await ui.press("escape")
