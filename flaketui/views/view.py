"""A view: its rows, and the fields that a row has in JSON."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, TypeVar

from flaketui.history.history import History
from flaketui.history.selection import Selection
from flaketui.times import iso

Row = TypeVar("Row")
Json = dict[str, Any]


@dataclass(frozen=True)
class View(Generic[Row]):
    name: str
    rows: Callable[[Selection], Iterable[Row]]
    fields: Mapping[str, Callable[[Row], object]]

    def record(self, row: Row) -> Json:
        return {name: value(row) for name, value in self.fields.items()}

    def records(self, selection: Selection, limit: int | None = None) -> Iterator[Json]:
        return map(self.record, islice(self.rows(selection), limit))


def window_json(history: History) -> Json:
    window = history.window
    return {
        "since": window.since.text,
        "until": window.since.until and window.since.until.text,
        "start": iso(window.start),
        "end": iso(window.end),
        "runs": len(history.runs),
    }


def share(part: int, whole: int) -> float | None:
    return round(part / whole, 6) if whole else None
