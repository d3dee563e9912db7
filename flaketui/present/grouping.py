"""The leaderboard with a row for each file, or for each parametrized function.

It needs only a `VerdictRow` for each test, so it can also fold cached verdicts.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import takewhile
from typing import Any

from rich.text import Text

from flaketui.model import Test, VerdictRow
from flaketui.present.wording import short_name
from flaketui.text import count

# The name of a function, as pytest, JUnit, NUnit and xUnit give it before its parameters.
_FUNCTION = re.compile(r"((?:.* [›>] )?[\w$.]+)[\[(].*[\])]")
_ELLIPSIS = "…"


def verdict_row_of(row: Any) -> VerdictRow:
    found: VerdictRow = getattr(row, "verdict_row", row)
    return found


class GroupOfTests:
    """Several rows of the leaderboard as one."""

    def __init__(self, file: str, title: str, members: list[Any]) -> None:
        """An empty `title` stands for the whole file."""
        self.file, self.title, self.members = file, title, members

    @cached_property
    def rows(self) -> list[VerdictRow]:
        return list(map(verdict_row_of, self.members))

    @property
    def name(self) -> Text:
        size = count(len(self.members), "test")
        title = f"{self.title} · {size}" if self.title else size
        listed = "[Q] " if all(each.quarantined for each in self.members) else ""
        name = Text.assemble((listed, "key"), short_name(Test("", self.file, title)))
        name.stylize("key", -len(size))
        return name

    @property
    def flaky(self) -> int:
        """Counted as in the header, where a broken test may be flaky elsewhere."""
        return sum(row.verdict == "flaky" or row.flaky_somewhere for row in self.rows)

    @property
    def broken(self) -> int:
        return sum(row.verdict == "broken" for row in self.rows)

    @property
    def verdicts(self) -> Text:
        counts = (self.flaky, "flaky", "flaky"), (self.broken, "broken", "failed")
        parts = [Text(f"{number:,} {word}", style) for number, word, style in counts if number]
        return Text(", ").join(parts) if parts else Text("none flaky", "quiet")

    @cached_property
    def verdict_row(self) -> VerdictRow:
        """Totals, for the columns that can be added up."""
        rows = self.rows
        flaking = [row for row in rows if row.flakes] or rows
        places = {row.where_label for row in flaking}
        return rows[0]._replace(
            flakes=sum(row.flakes for row in rows),
            failures=sum(row.failures for row in rows),
            affected_flakes=sum(row.affected_flakes for row in flaking),
            affected_results=sum(row.affected_results for row in flaking),
            wasted_ms=sum(row.wasted_ms or 0 for row in rows),
            where_label=places.pop() if len(places) == 1 else "",
            trend=list(map(_mean, zip(*(row.trend for row in rows), strict=False))),
        )


def _mean(rates: Iterable[float | None]) -> float | None:
    known = [rate for rate in rates if rate is not None]
    return sum(known) / len(known) if known else None


def by_file(rows: Sequence[Any], sort: str) -> list[GroupOfTests]:
    """By their totals where the sort has one, and otherwise each in its first test's place."""
    members = defaultdict(list)
    for row in rows:
        members[row.test.file].append(row)
    groups = [GroupOfTests(file, "", own) for file, own in members.items()]
    if sort == "cost":
        groups.sort(key=lambda group: -(group.verdict_row.wasted_ms or 0))
    elif sort == "failures":
        groups.sort(key=lambda group: -group.verdict_row.failures)
    return groups


def by_function(rows: Sequence[Any], sort: str) -> list[Any]:
    """Folds each function's tests into one row. A row with no test stays where it is."""
    members = defaultdict(list)
    for row in rows:
        if (test := getattr(row, "test", None)) and (function := _function_of(test)):
            members[function].append(row)
    groups: dict[int, GroupOfTests | None] = {}
    for (file, name), own in members.items():
        if len(own) > 1 and (title := _title_of(name, own)):
            groups |= dict.fromkeys(map(id, own))
            groups[id(own[0])] = GroupOfTests(file, title, own)
    if not groups:
        return list(rows)
    folded = [each for row in rows if (each := groups.get(id(row), row)) is not None]
    if sort == "cost":
        # Many cheap cases may together cost more than the tests above them.
        start = next(at for at, row in enumerate(folded) if _has_figures(row))
        costly = list(takewhile(_lost_ms, folded[start:]))
        folded[start : start + len(costly)] = sorted(costly, key=_lost_ms, reverse=True)
    return folded


def _has_figures(row: object) -> bool:
    return isinstance(row, GroupOfTests) or hasattr(row, "test")


def _lost_ms(row: object) -> int:
    return (verdict_row_of(row).wasted_ms or 0) if _has_figures(row) else 0


@lru_cache(maxsize=2**17)
def _function_of(test: Test) -> tuple[str, str | int] | None:
    """Its file, with its function's name. Tests that a loop declares share a line instead."""
    if test.runner == "go":
        return test.file, test.title.partition("/")[0]
    if test.title.endswith(("]", ")")) and (match := _FUNCTION.fullmatch(test.title)):
        return test.file, match[1]
    return (test.file, test.line) if test.line else None


def _title_of(name: str | int, rows: list[Any]) -> str | None:
    """For tests of one line, the words that they share. None if they share too few: a helper may
    declare unrelated tests on one line, and a line may have held another test in the past."""
    if isinstance(name, str):
        return name
    titles = [row.test.title.split() for row in rows]
    shortest = min(map(len, titles))
    start = _shared_start(titles)
    end = _shared_start([words[len(start) :][::-1] for words in titles])[::-1]
    return " ".join([*start, _ELLIPSIS, *end]) if 2 * len(start + end) >= shortest else None


def _shared_start(titles: list[list[str]]) -> list[str]:
    alike = takewhile(lambda words: len(set(words)) == 1, zip(*titles, strict=False))
    return [words[0] for words in alike]
