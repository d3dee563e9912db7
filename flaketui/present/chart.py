"""Charts of failure rate and duration over time.

This is the only module that uses plotext. It is slow to import, so it is loaded with the first
chart. plotext draws the axes, lines and marks, and never sees report text. The words are ours.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle, pairwise
from math import floor, log10
from typing import Any, NamedTuple

from rich.style import Style
from rich.text import Text

from flaketui.history.selection import Selection
from flaketui.present import wording
from flaketui.present.table import fit
from flaketui.times import HOUR, MINUTE, SECOND
from flaketui.views.slow import duration_chart_data
from flaketui.views.trend import ChangeMark, ChartData, Series, rate_chart_data

# Each line has its own symbol, so that colour is never the only way to tell them apart.
_SYMBOLS = "o*+#@%=&"
_LINE_STYLES = ("line.0", "line.1", "line.2", "line.3")
# plotext is given a style's index here as a colour number, and `_restyled` maps it back.
_STYLES = ("quiet", *_LINE_STYLES)
_MIN_WIDTH, _MIN_HEIGHT = 24, 6
_Y_AXIS_WIDTH = 6
_COLUMNS_PER_POINT, _COLUMNS_PER_LABEL, _ROWS_PER_LINE = 2, 14, 2
_MANY_CHANGES = "▼"
# plotext has one figure for the whole process.
_FIGURE_LOCK = threading.Lock()


class Chart(NamedTuple):
    title: str
    lines: list[Text]


class _Scale(NamedTuple):
    """The y axis, which starts at zero."""

    top: float
    label: Callable[[float], str]


def rate_chart(selection: Selection, width: int, height: int) -> Chart:
    """The share of results that failed or flaked, with a line for each environment."""
    data = rate_chart_data(selection, _max_points(width), _max_lines(width, height))
    title = f"failed or flaked, by {data.step_name}"
    if len(data.steps) < 2:
        return Chart(title, _note("A trend needs a second run. Import one with `flaketui import`."))
    if _too_small(width, height):
        return Chart(title, [wording.sparkline(data.overall)])
    return Chart(title, _line_chart(data, _rate_scale(data.series), width, height))


def duration_chart(selection: Selection, width: int, height: int) -> Chart:
    """The mean duration of a result, with a line for each environment."""
    data = duration_chart_data(selection, _max_points(width), _max_lines(width, height))
    title = f"mean duration, by {data.step_name}"
    if len(data.steps) < 2:
        return Chart(title, _note("A chart needs durations from two runs."))
    if _too_small(width, height):
        return Chart(title, _note("There is no room for the chart here."))
    return Chart(title, _line_chart(data, _duration_scale(data.series), width, height))


def bars_that_fit(width: int) -> int:
    return max(width - _Y_AXIS_WIDTH, 1)


def rate_bars(labels: list[str], rates: list[float | None], width: int, height: int) -> list[Text]:
    """A bar for each rate. A rate of None leaves a gap, and zero is a dot."""
    if len(rates) < 2 or _too_small(width, height):
        return [wording.sparkline(rates)]

    def draw(plotext: Any) -> None:
        for marker, style, points in (
            ("·", "quiet", {x: rate for x, rate in enumerate(rates) if rate == 0}),
            ("█", _LINE_STYLES[0], {x: rate for x, rate in enumerate(rates) if rate}),
        ):
            if points:
                plotext.scatter(*_columns(points), marker=marker, color=_colour(style), fillx=True)

    return _plot(draw, labels, _rate_scale([Series("", rates)]), width, height)


def _note(words: str) -> list[Text]:
    return [Text(words, "quiet")]


def _too_small(width: int, height: int) -> bool:
    return width < _MIN_WIDTH or height < _MIN_HEIGHT


def _max_points(width: int) -> int:
    return max((width - _Y_AXIS_WIDTH) // _COLUMNS_PER_POINT, 2)


def _max_lines(width: int, height: int) -> int:
    """As many as can be told apart in this height, and named in two rows of legend."""
    rows_to_plot_in = height - 4
    return max(min(rows_to_plot_in // _ROWS_PER_LINE, width // 10, len(_SYMBOLS)), 1)


def _highest(series: Sequence[Series]) -> float:
    return max((value or 0 for each in series for value in each.values), default=0)


def _round_up(value: float) -> float:
    """The next round number that is still short to write when halved."""
    power: float = 10 ** floor(log10(value))
    return next(each * power for each in (1, 1.2, 1.6, 2, 3, 4, 6, 8, 10) if each * power >= value)


def _rate_scale(series: Sequence[Series]) -> _Scale:
    top = _round_up(max(100 * _highest(series), 0.2)) / 100
    return _Scale(top, lambda rate: f"{100 * rate:.3g}%")


def _duration_scale(series: Sequence[Series]) -> _Scale:
    highest = max(_highest(series), 2)
    units = {"h": HOUR, "m": MINUTE, "s": SECOND, "ms": 1}
    unit, size = next((unit, size) for unit, size in units.items() if highest >= size)
    return _Scale(_round_up(highest / size) * size, lambda ms: f"{ms / size:g}{unit}")


def _line_chart(data: ChartData, scale: _Scale, width: int, height: int) -> list[Text]:
    drawn_as = list(zip(data.series, _SYMBOLS, cycle(_LINE_STYLES), strict=False))
    name_changes = _can_name(data.changes, len(data.labels), width)
    entries = [
        Text.assemble((symbol, style), " ", series.name)
        for series, symbol, style in drawn_as
        if series.name
    ]
    if data.changes and not name_changes:
        entries.append(Text.assemble((_MANY_CHANGES, "key"), " change"))
    legend = _legend(entries, width)
    centres = [(step.start + step.stop - 1) / 2 for step in data.steps]
    changes = {
        max(change.position - 0.5, 0): change.name if name_changes else _MANY_CHANGES
        for change in data.changes
    }
    above = [_label_row(changes, len(data.labels) - 1, width, "key")] if changes else []

    def draw(plotext: Any) -> None:
        for x in changes if name_changes else ():
            plotext.vertical_line(x, _colour("quiet"))
        # What is drawn later covers what is drawn earlier: so all the connecting dots go first,
        # then the symbols, and of each the worst environment goes last.
        for series, _, style in reversed(drawn_as):
            for stretch in _stretches(centres, series.values):
                plotext.plot(*_columns(stretch), marker="·", color=_colour(style))
        for series, symbol, style in reversed(drawn_as):
            for stretch in _stretches(centres, series.values):
                plotext.scatter(*_columns(stretch), marker=symbol, color=_colour(style))

    plot_height = max(height - len(legend), _MIN_HEIGHT - 1) - len(above)
    return [*above, *_plot(draw, data.labels, scale, width, plot_height), *legend]


def _stretches(xs: Sequence[float], values: Sequence[float | None]) -> list[dict[float, float]]:
    """The points, split wherever there is no value, so that a line never crosses a gap."""
    stretches: list[dict[float, float]] = [{}]
    for x, value in zip(xs, values, strict=True):
        if value is None:
            stretches.append({})
        else:
            stretches[-1][x] = value
    return [each for each in stretches if each]


def _can_name(changes: Sequence[ChangeMark], positions: int, width: int) -> bool:
    """Whether the marks are far enough apart for a word above each."""
    columns_per_position = (width - _Y_AXIS_WIDTH) / positions
    return len(changes) <= width // _COLUMNS_PER_LABEL and all(
        (later.position - earlier.position) * columns_per_position > len(later.name) + 4
        for earlier, later in pairwise(changes)
    )


def _label_row(labels: Mapping[float, str], last: int, width: int, style: str) -> Text:
    """Each label centred on its x, unless it would touch the one before.

    plotext would place them in the order of a set, so an export's bytes would vary.
    """
    row = ""
    for x, label in sorted(labels.items()):
        column = _Y_AXIS_WIDTH + floor(0.5 + (width - _Y_AXIS_WIDTH - 1) * x / last)
        start = max(min(column - (len(label) - 1) // 2, width - len(label)), 0)
        if not row or start > len(row):
            row = row.ljust(start) + label
    return Text(row[:width], style)


def _legend(entries: Sequence[Text], width: int) -> list[Text]:
    rows: list[Text] = []
    for entry in entries:
        if len(entries) > 1:
            entry = fit(entry, width // 2 - 1, keep_end=True)
        if rows and rows[-1].cell_len + 2 + entry.cell_len <= width:
            rows[-1] = Text.assemble(rows[-1], "  ", entry)
        else:
            rows.append(fit(entry, width, keep_end=True))
    return rows


def _colour(style: str) -> int:
    return _STYLES.index(style)


def _columns(points: Mapping[Any, float]) -> tuple[list[float], list[float]]:
    return list(points), list(points.values())


def _plot(
    draw: Callable[[Any], None],
    labels: Sequence[str],
    scale: _Scale,
    width: int,
    height: int,
) -> list[Text]:
    """Sets up the axes, lets `draw` add the data, and returns the figure's rows."""
    import plotext

    # A tick is labelled only if it falls on a row, so the middle one needs an odd number of rows.
    rows = height - 2
    if rows > 4 and rows % 2 == 0:
        rows, height = rows - 1, height - 1
    y_ticks = [0, scale.top / 2, scale.top] if rows > 4 else [0, scale.top]
    # Padded to a fixed width, so that `bars_that_fit` gives exactly one bar to each column.
    y_labels = [scale.label(tick).rjust(_Y_AXIS_WIDTH - 1) for tick in y_ticks]
    last = len(labels) - 1
    intervals = max(min(width // _COLUMNS_PER_LABEL - 1, last), 1)
    x_ticks = [round(last * each / intervals) for each in range(intervals + 1)]
    with _FIGURE_LOCK:
        plotext.clear_figure()
        # By default plotext shrinks a figure to the terminal, which an export must not depend on.
        plotext.limit_size(False, False)
        plotext.plot_size(width, height)
        plotext.theme("clear")
        plotext.xaxes(lower=True, upper=False)
        plotext.yaxes(left=True, right=False)
        plotext.xlim(0, last)
        plotext.xticks(x_ticks, [" "] * len(x_ticks))
        plotext.ylim(0, scale.top)
        plotext.yticks(y_ticks, y_labels)
        draw(plotext)
        drawn = plotext.build()
    x_labels = _label_row({x: labels[x] for x in x_ticks}, last, width, "quiet")
    return [*map(_restyled, drawn.splitlines()[:-1]), x_labels]


def _restyled(ansi_row: str) -> Text:
    """Replaces plotext's colours with style names, so that the theme and NO_COLOR apply."""
    row = Text.from_ansi(ansi_row)
    styled = Text(row.plain, "quiet")
    for start, end, style in row.spans:
        if isinstance(style, Style) and style.color and style.color.number is not None:
            styled.stylize(_STYLES[style.color.number], start, end)
    styled.rstrip()
    return styled
