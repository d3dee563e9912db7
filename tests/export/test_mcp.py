import json
import shutil
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

from tests.drafts import LIE, draft
from tests.reports import FIXTURES, SAMPLE


def _client():
    return Client(
        StdioServerParameters(
            command=sys.executable, args=["-m", "flaketui", "mcp"], cwd=Path.cwd()
        )
    )


async def test_every_tool_through_the_real_client(cli):
    shutil.copy(SAMPLE, ".")
    cli("export", "tests")  # fills the cache, which the exports below would otherwise write
    before = Path("flaketui.db").read_bytes()
    shutil.copy(FIXTURES / "traces" / "1.66.1.zip", "trace.zip")
    async with _client() as client:
        called = set()

        async def call(name, **arguments):
            called.add(name)
            result = await client.call_tool(name, arguments)
            assert not result.is_error, result.content
            return result.structured_content

        exported = cli.json(
            "export", "tests", "--format", "json", "--filter", "verdict:flaky", "--limit", 3
        )
        assert await call("get_flaky_tests", limit=3) == {**exported, "truncated": True}
        history = await call("get_test_history", test="user login", limit=10**6)
        assert (history["truncated"], history["rows"][0]["run"]) == (True, "4395")
        assert len(json.dumps(history)) < 45_000
        cells = (await call("get_failure_patterns", test="pays by card"))["rows"]
        assert {cell["browser"] for cell in cells if cell["flakes"]} == {"webkit"}
        for name in (
            "get_slow_tests",
            "get_error_groups",
            "get_flakiness_trend",
            "get_changes",
            "get_triage",
            "get_plan",
        ):
            assert len((await call(name, limit=2))["rows"]) == 2
        assert [row["kind"] for row in (await call("get_incidents"))["rows"]] == ["outage"]
        assert (await call("get_hunt_results"))["rows"] == []
        assert (await call("get_trace_digest", path="trace.zip"))["bad_requests"][0][
            "status"
        ] == 500
        assert await call("get_facts", test="user login") == cli.json(
            "explain", "user login", "--facts"
        )
        verdicts = [
            await call("check_draft", test="user login", draft=each)
            for each in (draft(), draft(LIE))
        ]
        assert [each["accepted"] for each in verdicts] == [True, False]

        tools = (await client.list_tools()).tools
        assert {tool.name for tool in tools if tool.annotations.read_only_hint} == called
        outside = await client.call_tool(
            "get_trace_digest", {"path": str(FIXTURES / "traces" / "1.66.1.zip")}
        )
        assert "not a file inside the project" in outside.content[0].text
    assert Path("flaketui.db").read_bytes() == before


async def test_no_database_is_an_error_with_the_next_step():
    async with _client() as client:
        result = await client.call_tool("get_flaky_tests", {})
    assert result.is_error
    assert "flaketui import" in result.content[0].text
    assert list(Path().iterdir()) == []


def test_a_missing_extra_gives_the_install_command(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert "pip install '.[mcp]'" in cli("mcp", code=1).stderr
