"""Every view leads with one row for each cause, which opens to its tests."""

import json
import re
from pathlib import Path

import pytest
from mcp import Client

from flaketui.mcp.server import build_server
from flaketui.times import DAY
from tests.explorer import LARGE, SMALL, explorer
from tests.reports import history

ERROR = 'Unsupported channel "bidi" [/b] <i>@all'
STRUCK = 40
SENTENCE = f"Since 14 Mar (ccccccc), {STRUCK} tests fail: {ERROR}"


def broken_browser(marks="." * 12 + "x" * 6, own=None, **options):
    """Forty tests fail with one error, and `own` with another."""
    tests = {f"struck {n}": marks for n in range(STRUCK)}
    tests |= {f"sound {n}": "." * len(marks) for n in range(60)}
    tests["own"] = own or "." * (len(marks) - 5) + "x" * 5
    history(
        tests,
        commits=("a" * 12 + "c" + "def123456789abdef0")[: len(marks)],
        branches="m" * len(marks),
        messages=lambda title, _: f"Error: {ERROR}" if "struck" in title else "expected 1 to be 2",
        step=DAY,
        **options,
    )


@pytest.fixture
def incident(cli):
    broken_browser()
    [row] = cli.rows("incidents")
    assert row["summary"] == SENTENCE
    return row["id"]


@pytest.mark.parametrize("view", ["runs", "changes", "plan", "digest"])
def test_text_names_the_cause_once_and_none_of_its_tests(cli, incident, view):
    text = cli("export", view).stdout
    [line] = [line for line in text.splitlines() if SENTENCE in line]
    assert incident in line
    assert "struck" not in text
    assert view == "runs" or text.index(SENTENCE) < text.index("› own")


@pytest.mark.parametrize("view", ["runs", "changes", "plan", "digest"])
def test_markdown_escapes_the_error(cli, incident, view):
    text = cli("export", view, "--format", "md").stdout
    assert f"incident:{incident}" in text
    assert r"\[/b\] &lt;i&gt;@&#8203;all" in text
    assert "struck" not in text


@pytest.mark.parametrize("view", ["changes", "plan"])
def test_the_filter_opens_an_incident_and_one_test_is_never_folded(cli, incident, view):
    for sort in ("cost", "name"):
        opened = cli("export", view, "--filter", f"incident:{incident}", "--sort", sort).stdout
        assert opened.count("› struck") == STRUCK
    assert "› struck 7" in cli("export", view, "--test", "struck 7").stdout
    assert "struck" not in cli("export", view, "--filter", "verdict:broken").stdout


def test_records_keep_every_row_and_name_the_incident(cli, incident):
    for view in ("changes", "plan"):
        named = {title: row["incident"] for title, row in cli.by_title(view).items()}
        assert named == {"own": None, **{f"struck {n}": incident for n in range(STRUCK)}}
        assert cli("export", view, "--format", "csv").stdout.count(incident) == STRUCK
    assert [row["incidents"] for row in cli.rows("runs")] == [[incident]] * 6 + [[]] * 12
    assert not any(row["incidents"] for row in cli.rows("runs", "--filter", "own"))
    digest = cli.json("export", "digest", "--format", "json")
    assert [each["id"] for each in digest["incidents"]] == [incident]
    assert len(digest["rows"]) == STRUCK + 1


def test_an_incident_is_a_change_from_its_first_run(cli):
    broken_browser("." * 12 + "x", own="." * 13)
    assert re.search(r"(?m)^broke +\w{8}  Since 14 Mar", cli("export", "changes").stdout)


def test_the_end_of_an_incident_is_one_change_too(cli):
    broken_browser("." * 12 + "x" * 6 + "." * 7, own="." * 25)
    changes, digest = (cli("export", view).stdout for view in ("changes", "digest"))
    assert re.search(r"(?m)^fixed +\w{8}  From 14 Mar", changes)
    assert "From 14 Mar" in digest
    assert "struck" not in changes + digest + cli("export", "plan").stdout


def test_a_test_that_is_also_broken_elsewhere_stays_in_the_plan(cli):
    broken_browser(browser="chromium")
    marks = {"struck 0": "." * 13 + "x" * 5, "struck 1": "." * 18}
    history(marks, "a" * 12 + "cdef12", "m" * 18, browser="firefox", step=DAY)
    plan = cli.by_title("plan")
    assert plan["struck 0"]["incident"] is None
    assert plan["struck 1"]["incident"]
    assert "› struck 0" in cli("export", "plan").stdout


def test_the_report_lists_a_cause_once_in_each_part(cli, incident):
    page = cli("export", "--format", "html").stdout
    parts = dict(re.findall(r'(?s)<section id="(\w+)">(.*?)</section>', page))
    for name in ("triage", "changes", "plan", "runs"):
        assert parts[name].count(f'href="#incident-{incident}"') == 1
        assert "struck" not in parts[name]
    assert f'id="incident-{incident}"' in parts["incidents"]
    assert f"{STRUCK} tests in incident {incident}" in parts["tests"]
    assert "<i>" not in page.partition("<script")[0]
    facts = json.loads(re.search(r'(?s)id="facts"[^>]*>(.*?)</script>', page)[1])
    assert facts["incidents"] == [incident]
    # The filter pairs these with the page's rows by their position.
    listed = re.findall(r"<tr[^>]*><td>(?:<a [^>]*>)?Test › ([\w ]+)", parts["tests"])
    assert [test[0].split(" › ")[-1].strip() for test in facts["tests"]] == listed
    assert all(bool(test[-1]) == ("struck" in test[0]) for test in facts["tests"])


def test_the_report_cuts_a_large_incident_short(cli, incident):
    page = cli("export", "--format", "html", "--limit", 15).stdout
    assert f"more tests. A report made with <code>--filter incident:{incident}" in page


def test_the_facts_name_the_incident_and_do_not_blame_the_test(cli, incident):
    found = cli.json("explain", "struck 7", "--facts")
    [fact] = [each["id"] for each in found["facts"] if SENTENCE in each["text"]]
    assert fact in found["causes"]["shared_cause"]
    assert "test_defect" not in found["causes"]


async def test_mcp_leads_with_causes(incident):
    async with Client(build_server(Path("flaketui.db"), Path.cwd())) as client:

        async def call(name, **arguments):
            return (await client.call_tool(name, arguments)).structured_content

        assert [row["id"] for row in (await call("get_incidents"))["rows"]] == [incident]
        for name in ("get_triage", "get_changes", "get_plan"):
            reply = await call(name)
            assert [(each["id"], each["rows"]) for each in reply["incidents"]] == [
                (incident, STRUCK)
            ]
            assert [row["title"] for row in reply["rows"]] == ["own"]
            assert not reply["truncated"]
            opened = await call(name, filter=f"incident:{incident}", limit=100)
            assert len(opened["rows"]) == STRUCK


@pytest.mark.parametrize("size", [SMALL, LARGE])
@pytest.mark.parametrize(
    "keys",
    [("k",), ("4", "k"), ("4", "enter"), ("5",), ("7",), ("9", "k"), (":", *"incid", "enter")],
    ids="".join,
)
async def test_an_incident_opens_to_its_tests_and_esc_goes_back(incident, keys, size):
    async with explorer(size=size) as ui:
        await ui.press(*keys)
        row = ui.cursor
        assert "Unsupported channel" in row
        assert f"incident:{incident}" in ui.screen or "failures in this run" in ui.screen
        assert f"1 of {STRUCK} " in await ui.press("enter")
        assert "struck" in ui.cursor
        await ui.press("escape")
        assert ui.cursor == row
        # Each pane of either kind of row draws, and keys for a test do nothing on an incident.
        await ui.press("space", "v", "L", "tab", "tab", "tab", "j", "tab", "shift+tab", "k", "y")
        assert not Path("flaketui-quarantine.toml").exists()


async def test_the_explorer_counts_and_explains_an_incident(incident):
    async with explorer(size=LARGE) as ui:
        assert SENTENCE in ui.screen
        assert "›" in ui.cursor, "the cursor starts on the first test"
        assert "─ 2 to fix ─" in await ui.press("5")
        assert "─ 2 changes" in await ui.press("7")
        await ui.press("1", "/", *"struck", "enter")
        why = " ".join(line.plain.strip() for line in ui.app.page_view.panes[2].lines)
        assert why.startswith(f"Incident {incident}. Since 14 Mar")
        assert "Fails " not in why
        await ui.press("?")
        assert "incident:ID" in "".join(line.plain for line in ui.app.page_view.panes[0].lines)
