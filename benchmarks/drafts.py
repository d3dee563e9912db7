"""Scores the gate: honest drafts should pass, and false ones should be rejected.

Each file holds the facts about some tests, and drafts written from them. The drafts are
model-written and model-labelled. With no argument it scores benchmarks/drafts.json.
"""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import msgspec

from flaketui.advice.draft import Draft
from flaketui.advice.fact import Facts
from flaketui.advice.gate import check

DRAFTS = Path(__file__).with_suffix(".json")


class Scored(NamedTuple):
    label: str
    """honest; false, in something that code can look up; or misleading, in its reasoning alone."""
    name: str
    reasons: list[str]


def score(file: Path = DRAFTS) -> list[Scored]:
    scored = []
    for subject, given in json.loads(file.read_text("utf-8"))["subjects"].items():
        facts = msgspec.convert(given["facts"], Facts)
        for number, each in enumerate(given["drafts"], 1):
            verdict = check(json.dumps(each["draft"]), facts)
            name = f"{subject} {number} {each.get('fault', '')}".strip()
            scored.append(
                Scored(each["label"], name, [] if isinstance(verdict, Draft) else verdict)
            )
    return scored


if __name__ == "__main__":
    for file in map(Path, sys.argv[1:] or [DRAFTS]):
        scored = score(file)
        for label, name, reasons in scored:
            if (label == "honest") == bool(reasons):
                print(f"  {label}, {name}: {'; '.join(reasons) or 'passed'}")
        for label, total in Counter(each.label for each in scored).items():
            rejected = sum(bool(each.reasons) for each in scored if each.label == label)
            outcome = (
                f"{total - rejected} pass" if label == "honest" else f"{rejected} are rejected"
            )
            print(f"{file.name}: of {total} {label} drafts, {outcome}")
