"""The one place that draws with plotext, which is slow to import and keeps one global figure."""

import re
import threading

from rich.text import Text

from flaketui.views.trend import Series

_AXIS_WIDTH = 6
_CEILINGS = (0.002, 0.004, 0.01, 0.02, 0.04, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0)
_figure_lock = threading.Lock()


def steps_that_fit(width: int) -> int:
    return max(width - _AXIS_WIDTH, 1)


def chart(series: Series, width: int, height: int, style: str = "flaky") -> list[Text]:
    import plotext

    known = [rate for rate in series.rates if rate is not None]
    ceiling = next(each for each in _CEILINGS if each >= max(known, default=0))
    room = steps_that_fit(width)
    per_step = max(min(room // len(series.rates), 6), 1)
    # Half a cell a point, and between wide bars half a cell of air.
    points = [
        (step * per_step * 2 + part, rate)
        for step, rate in enumerate(series.rates)
        for part in range(per_step * 2 - (per_step > 1))
        if rate
    ]
    halves = len(series.rates) * per_step * 2
    levels = [0, ceiling / 2, ceiling] if height >= 7 else [0, ceiling]
    with _figure_lock:
        plotext.terminal.limit(False, False)
        figure = plotext.figure
        figure.clear()
        figure.plot_size(max(halves // 2, 14) + _AXIS_WIDTH, height)
        if points:
            figure.draw(figure.signal(*map(list, zip(*points, strict=True)), marker="hd").fillx())
        figure.ruler("y").lim(0, ceiling)
        figure.ruler("y").ticks(
            levels, [f"{round(100 * level, 1):g}%".rjust(4) for level in levels]
        )
        figure.ruler("x").lim(0, max(halves, 28) - 1)
        figure.ruler("both").alignment(lim="edge")
        last = len(series.labels) - 1
        ticks = sorted({0, last // 2, last} if halves >= 60 else {0, last})
        figure.ruler("x").ticks(
            [tick * per_step * 2 + per_step - 1 for tick in ticks],
            [series.labels[tick] for tick in ticks],
        )
        drawn = figure.build().string(colorless=True)
    lines = [Text(line.rstrip(), "quiet") for line in drawn.splitlines()]
    for line in lines:
        line.highlight_regex(re.compile("[▀-▟]+"), style)
    return lines
