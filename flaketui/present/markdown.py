"""Builds Markdown, escaping report text so that it cannot become markup, a link or a mention."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from flaketui.analysis.reasons import reason_for
from flaketui.history.selection import TestRow
from flaketui.model import full_name
from flaketui.present import wording
from flaketui.text import count
from flaketui.views.changes import changes_of

_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "|": "&#124;", "\n": " "})
_PUNCTUATION = re.compile(r"[\\`*\[\]~$]|(?<![^\W_])_|_(?![^\W_])")
# GitHub and GitLab find mentions, #1, !1, links and emoji after unescaping, so a backslash does
# not stop them. A zero-width space does.
_AUTOLINKED = re.compile(r"@(?=\w)|(?<!&)[#!](?=\d)|\bGH-(?=\d)|:(?=//|[a-z_+]+:)|\bwww(?=\.)")


def escape(text: str) -> str:
    text = _PUNCTUATION.sub(r"\\\g<0>", text.translate(_ENTITIES))
    return _AUTOLINKED.sub(r"\g<0>&#8203;", text)


def link(text: str, url: str | None) -> str:
    """Links only to http(s) addresses, since the address may come from a report."""
    if not url or not url.startswith(("https://", "http://")) or len(url) > 500:
        return escape(text)
    return f"[{escape(text)}]({quote(url, safe=':/?&=%#+,')})"


def table(columns: Sequence[tuple[str, str]], rows: Iterable[Sequence[str]]) -> str:
    """`columns` are headers with their alignment. The cells are already escaped."""
    rule = ["---:" if align == "right" else "---" for _, align in columns]
    lines = [[escape(header) for header, _ in columns], rule, *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def test_summary(row: TestRow) -> str:
    assessment = row.assessment
    verdict = " ".join(filter(None, (assessment.verdict_class, assessment.verdict)))
    if assessment.verdict_class == "isolated":
        verdict = wording.plain("isolated")
    points = [f"{verdict}: {reason_for(assessment)}"]
    points += map(wording.change, changes_of(row))
    if assessment.wasted_ms:
        red = count(len(assessment.red_runs), "run")
        points.append(f"{wording.duration(assessment.wasted_ms)} of CI lost, and {red} turned red")
    if row.owners:
        points.append(f"Owned by {' '.join(row.owners)}")
    points.append(f"Test {row.test.test_id}, {wording.window(row.history)}")
    return f"**{escape(full_name(row.test))}**\n\n" + "".join(
        f"- {escape(each)}\n" for each in points
    )
