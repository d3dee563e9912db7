"""A bar chart of rates, in block characters.

Charting libraries for the terminal take longer to import than the explorer takes to start.
"""

from math import ceil

from rich.text import Text

from flaketui.present.styles import BLOCKS
from flaketui.views.trend import Series

_AXIS_WIDTH, _WIDEST_STEP = 6, 6
_CEILINGS = (0.002, 0.004, 0.01, 0.02, 0.04, 0.06, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0)


def steps_that_fit(width: int) -> int:
    return max(width - _AXIS_WIDTH, 1)


def chart(series: Series, width: int, height: int, style: str = "flaky") -> list[Text]:
    highest = max((rate or 0 for rate in series.rates), default=0)
    ceiling = next(each for each in _CEILINGS if each >= highest)
    step = max(min(steps_that_fit(width) // len(series.rates), _WIDEST_STEP), 1)
    rows = max(height - 2, 1)
    # Rounded up, so that the smallest rate still shows.
    eighths = [ceil((rate or 0) / ceiling * rows * 8) for rate in series.rates]
    lines = []
    for row in range(rows, 0, -1):
        tops = (f" {BLOCKS}"[min(max(each - 8 * (row - 1), 0), 8)] for each in eighths)
        bars = "".join((top * max(step - 1, 1)).ljust(step) for top in tops)
        axis = f"{100 * ceiling:>4.3g}%┤" if row == rows else "│"
        lines.append(Text.assemble((axis.rjust(_AXIS_WIDTH), "quiet"), (bars.rstrip(), style)))
    span = step * len(series.rates)
    return [
        *lines,
        Text(f"{'0%└':>{_AXIS_WIDTH}}{'─' * span}", "quiet"),
        Text(" " * _AXIS_WIDTH + _labels(series.labels, span, steps_that_fit(width)), "quiet"),
    ]


def _labels(labels: list[str], span: int, room: int) -> str:
    """The first and the last, and the middle one where it fits."""
    first, middle, last = labels[0], labels[len(labels) // 2], labels[-1]
    gap = max(span - len(first) - len(last), 1)
    if len(labels) < 2 or len(first) + gap + len(last) > room:
        return first
    fits = len(labels) > 2 and gap >= len(middle) + 8
    return first + (middle if fits else "").center(gap) + last
