"""The data behind the report's JavaScript filter. The page looks figures up, and computes none.

A term about environments changes verdicts and rates, so the tests are judged again here for the
commonest such terms. The page refuses a term for which it has no data.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Generic, TypeVar

from markupsafe import Markup

from flaketui.history.filters import (
    BOUND,
    CHOICES,
    FIGURES,
    KEYS,
    LIKE_A_KEY,
    TERM,
    UNKNOWN,
    Filter,
    FilterTerm,
)
from flaketui.history.selection import Selection, TestRow
from flaketui.model import Environment
from flaketui.platforms import BROWSERS, OS_NAME, SYSTEMS
from flaketui.views.view import Json

Value = TypeVar("Value", bound=Hashable)
_MOST_SCOPES = 8
MOST_TESTS_JUDGED_AGAIN = 10_000
MOST_ERROR_BYTES = 500_000
_BYTES_A_NUMBER = 5


class _Numbered(Generic[Value]):
    """Numbers distinct values, so that the page holds each once."""

    def __init__(self) -> None:
        self.values: dict[Value, int] = {}

    def __call__(self, value: Value) -> int:
        return self.values.setdefault(value, len(self.values))


class FilterData:
    def __init__(self, selection: Selection, render_cells: Callable[[TestRow], Markup]) -> None:
        self._selection = selection
        self._history = selection.history
        self._render_cells = render_cells

    def facts(self, rows: Sequence[TestRow]) -> Json:
        """`rows` are in the order of the page. Anything that repeats is given by its number."""
        texts, figures, cells = _Numbered[str](), _Numbered[Hashable](), _Numbered[str]()
        position = {row.key: index for index, row in enumerate(rows)}
        incidents = self._history.all_incidents
        tests = [
            [
                row.searchable,
                row.texts["id"],
                *(texts(row.texts[key]) for key in ("owner", "file", "tag")),
                texts(" ".join(each.kind for each in row.all_changes)),
                figures(_figures(row)),
                [index for index, each in enumerate(incidents) if row.key in each.tests],
            ]
            for row in rows
        ]
        scopes = {
            name: [
                [position[row.key], figures(_figures(row)), cells(self._render_cells(row))]
                for row in scoped.tests
                if row.key in position
            ]
            for name, scoped in (self._scopes if rows else {}).items()
        }
        runs = filter(self._history.scope.admits_run, self._history.unfiltered.runs)
        kinds = dict.fromkeys(((run.branch or UNKNOWN).casefold(), run.kind) for run in runs)
        return {
            "tests": tests,
            "texts": list(texts.values),
            "figures": list(figures.values),
            "incidents": [each.id for each in incidents],
            "scopes": scopes,
            "cells": list(cells.values),
            "errors": self._errors(rows),
            "environments": [
                {key: value.casefold() for key, value in each.pairs.items()}
                for each in self._environments
            ],
            "runs": [{"branch": branch, "kind": kind} for branch, kind in kinds],
            "keys": KEYS,
            "choices": CHOICES,
            "aliases": {"browser": BROWSERS, "os": SYSTEMS},
            "units": {key: [each.units, each.example] for key, each in FIGURES.items()},
            "term": TERM.pattern,
            "bound": BOUND.pattern,
            "likeAKey": LIKE_A_KEY.pattern,
            "osName": OS_NAME,
        }

    @cached_property
    def _environments(self) -> list[Environment]:
        """Those before the window too, since their results bear on verdicts."""
        history = self._history
        every = (*history.unfiltered.executions, *history.executions)
        found = dict.fromkeys(each.environment for each in every)
        return list(filter(history.scope.admits_environment, found))

    @cached_property
    def _scopes(self) -> dict[str, Selection]:
        """By the numbers of their environments: each browser and system, or else each project."""
        if len(self._selection.whole.tests) > MOST_TESTS_JUDGED_AGAIN:
            return {}
        filters: dict[str, Filter] = {}
        for key in ("browser", "os", "project"):
            split = self._split_by(key)
            if len(filters | split) <= _MOST_SCOPES and not (key == "project" and filters):
                filters |= split
        history = self._history
        return {
            name: Selection(history.within(history.since, history.scope + each, history.reach))
            for name, each in filters.items()
        }

    def _split_by(self, key: str) -> dict[str, Filter]:
        filters = {}
        for value in dict.fromkeys(each.pairs.get(key, UNKNOWN) for each in self._environments):
            scope = Filter((FilterTerm(key, (value.casefold(),), negated=False),))
            admitted = list(map(scope.admits_environment, self._environments))
            if any(admitted) and not all(admitted):
                filters[",".join(str(at) for at, fits in enumerate(admitted) if fits)] = scope
        return filters

    def _errors(self, rows: Sequence[TestRow]) -> Json | None:
        """Each distinct line of the errors, with the rows that had it. None if that is too much."""
        rows_by_message: dict[int | None, set[int]] = defaultdict(set)
        for index, row in enumerate(rows):
            for failure in self._history.failures_by_test.get(row.key, ()):
                rows_by_message[failure.message].add(index)
        rows_by_line: dict[str, set[int]] = defaultdict(set)
        size = 0
        for message, indexes in rows_by_message.items():
            for line in self._history.error_search.texts[message].splitlines():
                if line not in rows_by_line:
                    size += len(line)
                size += _BYTES_A_NUMBER * len(indexes - rows_by_line[line])
                rows_by_line[line] |= indexes
            if size > MOST_ERROR_BYTES:
                return None
        return {line: sorted(indexes) for line, indexes in rows_by_line.items()}


def example_for(rows: Sequence[TestRow]) -> str:
    """A filter that finds the first test."""
    if not rows:
        return ""
    words = [word for word in rows[0].test.title.split() if word.isalpha()]
    return " ".join([*words[-1:], f"verdict:{rows[0].assessment.verdict}"])


def _figures(row: TestRow) -> Hashable:
    values = (each.of(row.assessment) for each in FIGURES.values())
    return tuple(row.verdict_words), tuple(value and round(value, 9) for value in values)
