"""The HTML report's size, and the golden Markdown."""

import os
import re

import pytest

from flaketui.export import html
from tests.reports import FIXTURES, SAMPLE, history


@pytest.mark.parametrize(("view", "name"), [("summary", "report.md"), ("plan", "plan.md")])
def test_markdown_matches_its_golden_file(cli, view, name):
    golden = FIXTURES / "golden" / name
    output = cli("export", view, "--format", "md", "--db", SAMPLE).stdout_bytes
    if os.environ.get("UPDATE_GOLDEN"):
        golden.write_bytes(output)
    assert output == golden.read_bytes()


def test_a_report_that_would_be_too_big_says_what_it_left_out(cli, monkeypatch):
    history({f"test {number} {'long ' * 30}": ".~." for number in range(300)})
    assert "Left out: the history" not in cli("export", "--format", "html").stdout
    monkeypatch.setattr(html, "MOST_BYTES", 60_000)
    page = cli("export", "--format", "html").stdout_bytes
    assert len(page) <= 60_000
    left_out = int(re.search(rb"Left out: (\d+) more tests", page)[1])
    assert left_out + page.count(b"<tr><td>") == 300


def test_only_a_web_address_becomes_a_link(cli):
    history({"pays": "."})
    cli.add("history.xml", "--run-id", "0", "--url", "javascript:alert(1)")
    assert "javascript:" not in cli("export", "--format", "html").stdout
