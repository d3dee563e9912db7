"""Triage's labels against what engineers concluded, over the whole database."""

from typing import NamedTuple

from flaketui.history.selection import Selection
from flaketui.model import Conclusion
from flaketui.triage.causes import LABELS
from flaketui.triage.failures import NEEDS_REVIEW
from flaketui.views.view import View, share

_BANDS = {
    "under 0.6": (0, 0.6),
    "0.6 to 0.7": (0.6, 0.7),
    "0.7 to 0.8": (0.7, 0.8),
    "0.8 and up": (0.8, 2),
}


class Score(NamedTuple):
    by: str
    group: str
    concluded: int
    right: int | None
    """None where triage gave no label."""


def scores(selection: Selection) -> list[Score]:
    everything = list(selection.history.conclusions().values())
    given = [each for each in everything if each.predicted != NEEDS_REVIEW]

    def score(by: str, group: str, members: list[Conclusion]) -> Score:
        return Score(by, group, len(members), sum(each.label == each.predicted for each in members))

    rows = [
        score("all", "labels given", given),
        *(
            score("label", name, [each for each in given if each.predicted == name])
            for name in LABELS
        ),
        Score("label", NEEDS_REVIEW, len(everything) - len(given), None),
        *(
            score("confidence", name, [each for each in given if low <= each.confidence < high])
            for name, (low, high) in _BANDS.items()
        ),
    ]
    return [row for row in rows if row.concluded]


VIEW: View[Score] = View(
    "accuracy",
    scores,
    {
        "by": lambda row: row.by,
        "group": lambda row: row.group,
        "concluded": lambda row: row.concluded,
        "right": lambda row: row.right,
        "accuracy": lambda row: None if row.right is None else share(row.right, row.concluded),
    },
)
