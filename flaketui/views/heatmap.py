"""Results counted by two environment keys: those that the filter names, else two that vary."""

from collections.abc import Collection
from typing import NamedTuple

from flaketui.history.selection import Selection
from flaketui.model import Environment
from flaketui.platforms import OS_NAME
from flaketui.views.counts import Counts, count_by
from flaketui.views.view import View, share

Axes = tuple[str, str]
Values = tuple[str | None, str | None]


class Cell(NamedTuple):
    axes: Axes
    values: Values
    shared: dict[str, str]
    """The keys on which all of its environments agree."""
    counts: Counts


def values_of(environment: Environment, axes: Axes) -> Values:
    """Where the OS has no name such as ubuntu-22.04, its `os` is used."""
    pairs = {OS_NAME: environment.os} | environment.pairs
    return pairs.get(axes[0]), pairs.get(axes[1])


def cells(selection: Selection) -> list[Cell]:
    executions = selection.history.grid.executions
    environments = {each.environment for each in executions if selection.marks_in(each).strip()}
    axes = _axes(environments, selection.history.scope.axes)
    places = {each: values_of(each, axes) for each in {each.environment for each in executions}}
    shared: dict[Values, dict[str, str]] = {}
    for environment in environments:
        pairs = environment.pairs
        shared[places[environment]] = dict(
            pairs.items() & shared.get(places[environment], pairs).items()
        )
    counted = count_by(selection, executions, lambda execution: places[execution.environment])
    found = [
        Cell(axes, values, shared.get(values, {}), counts) for values, counts in counted.items()
    ]
    return sorted(found, key=lambda cell: [(not each, each or "") for each in cell.values])


def _axes(environments: Collection[Environment], chosen: tuple[str, ...]) -> Axes:
    pairs = [each.pairs for each in environments]

    def varies(key: str) -> bool:
        return len({each.get(key) for each in pairs}) > 1

    systems = {(each.get("os"), each.get(OS_NAME)) for each in pairs}
    system = OS_NAME if len(systems) > len(dict(systems)) else "os"
    own = sorted({key for each in environments for key, _ in each.extra} - {OS_NAME})
    varying = list(filter(varies, ("browser", system, *own)))
    # A project is most often a browser under another name.
    if not varies("browser") and varies("project"):
        varying.append("project")
    fallback = ("os", "browser") if chosen or varying else ("browser", "os")
    first, second, *_ = dict.fromkeys([*chosen, *varying, *fallback])
    if first in ("os", OS_NAME) and not chosen:
        first, second = ("browser" if second == "os" else second), first
    return first, second


VIEW: View[Cell] = View(
    "heatmap",
    cells,
    {
        "browser": lambda cell: cell.shared.get("browser"),
        "os": lambda cell: cell.shared.get("os"),
        "results": lambda cell: cell.counts.results,
        "flakes": lambda cell: cell.counts.flakes,
        "failures": lambda cell: cell.counts.failed,
        "rate": lambda cell: share(cell.counts.flakes, cell.counts.results),
        "project": lambda cell: cell.shared.get("project"),
        "env": lambda cell: {
            key: value
            for key, value in sorted(cell.shared.items())
            if key not in ("project", "browser", "os")
        },
        "axes": lambda cell: list(cell.axes),
    },
)
