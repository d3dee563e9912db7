"""Filter terms that compare a test's figure with a number: `rate:>5%`, `flakes:>=3`, `lost:>1m`."""

import operator
import re
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from flaketui.errors import UsageError
from flaketui.times import HOUR, MINUTE, SECOND

if TYPE_CHECKING:
    from flaketui.analysis.verdicts import Assessment


class _Figure(NamedTuple):
    of: Callable[["Assessment"], float | None]
    units: dict[str, float]
    example: str


_SHARE = {"%": 0.01, "": 1}
_TIME: dict[str, float] = {"ms": 1, "s": SECOND, "m": MINUTE, "min": MINUTE, "h": HOUR}
FIGURES = {
    "rate": _Figure(lambda found: found.rate, _SHARE, ">5%"),
    "chance": _Figure(lambda found: found.fail_chance, _SHARE, ">50%"),
    "flakes": _Figure(lambda found: len(found.flakes), {"": 1}, ">=3"),
    "failures": _Figure(lambda found: found.failures, {"": 1}, ">=3"),
    "results": _Figure(lambda found: found.results, {"": 1}, "<10"),
    "lost": _Figure(lambda found: found.wasted_ms, _TIME, ">5m"),
}
_SIGNS = {
    ">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le,
    "=": operator.eq, "": operator.eq,
}  # fmt: skip
# A comma before three digits could be a decimal comma or a separator of thousands.
BOUND = re.compile(r"([<>]?=?)(\d{1,12}(?:\.\d+|,\d\d?)?|\.\d+)(%|[a-z]*)")


@lru_cache(maxsize=64)
def bound(key: str, text: str) -> Callable[["Assessment"], bool]:
    """A test whose figure is unknown meets no bound."""
    figure, match = FIGURES[key], BOUND.fullmatch(text)
    if not match or match[3] not in figure.units:
        raise UsageError(f"{key}:{text} is no comparison: write it as in {key}:{figure.example}")
    limit = round(float(match[2].replace(",", ".")) * figure.units[match[3]], 9)
    if figure.units is _SHARE and limit > 1:
        raise UsageError(f"{key}:{text} is over 100%: write it as in {key}:{figure.example}")

    def holds(found: "Assessment") -> bool:
        value = figure.of(found)
        return value is not None and bool(_SIGNS[match[1]](round(value, 9), limit))

    return holds
