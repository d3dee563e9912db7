"""The cache of verdicts: the leaderboard of the default window, with no filter.

It is valid for one revision of the data, one version of the algorithm and one set of settings.
Every export checks that, and judges the tests again if it differs. Only the explorer shows stale
rows, and marks them.

The explorer reads the cache before it loads the analysis, so this module must not import that.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from flaketui.errors import FlaketuiError, StoreError
from flaketui.history.window import Since
from flaketui.model import FOLD_FROM, Totals, VerdictRow
from flaketui.store import verdicts
from flaketui.store.database import Store
from flaketui.store.verdicts import CacheKey, CacheState
from flaketui.workspace.git import may_be_tracked
from flaketui.workspace.project import Project

if TYPE_CHECKING:
    from flaketui.history.history import History
    from flaketui.history.selection import Selection

ALGORITHM_VERSION = 4
"""Raise it with any change that can alter a `VerdictRow`, the totals or an error's family."""
_WINDOW = Since.parse("30d")
_ROWS_AT_ONCE = 100


class Preview(NamedTuple):
    """The top of the cached leaderboard."""

    rows: list[VerdictRow]
    totals: Totals
    has_owners: bool
    folded: int
    """How many long-broken tests are left out of `rows`."""
    fold_at: int
    """The index among the rows where the folded tests belong."""
    stale: bool


class Update(NamedTuple):
    state: CacheState
    rows: list[VerdictRow]


def covers(since: Since) -> bool:
    return (since.length, since.until) == (_WINDOW.length, None)


def read_preview(store: Store, project: Project) -> Preview | None:
    """None if there is nothing to show. Any error is left for the full load to report."""
    with suppress(FlaketuiError), store.reading():
        state = verdicts.read_state(store)
        # Another version's rows may not mean what this version would take them to mean.
        if state and state.totals.tests and state.key.algorithm == ALGORITHM_VERSION:
            ranks = verdicts.long_broken_ranks(store)
            folded = len(ranks) if FOLD_FROM <= len(ranks) < state.totals.tests else 0
            rows = verdicts.read_rows(store, 0, _ROWS_AT_ONCE, with_long_broken=not folded)
            fold_at = ranks[-1] + 1 - folded if folded else 0
            stale = state.key != _key(store.revision, project)
            return Preview(rows, state.totals, state.has_owners, folded, fold_at, stale)
    return None


def state_if_current(history: History) -> CacheState | None:
    """The cache's state, if it holds exactly what judging this history would give."""
    if _is_cacheable(history):
        with suppress(StoreError):
            state = verdicts.read_state(history.store)
            key = _key(history.records.revision, history.project)
            if state and state.key == key and state.context == _context(history):
                return state
    return None


def rows(store: Store, state: CacheState) -> Iterator[VerdictRow]:
    """Worst first. Stops early if the cache no longer has that state."""
    for start in range(0, state.totals.tests, _ROWS_AT_ONCE):
        with store.reading():
            if verdicts.read_state(store) != state or store.revision != state.key.revision:
                return
            some = verdicts.read_rows(store, start, _ROWS_AT_ONCE)
        yield from some


def refresh(selection: Selection) -> None:
    """Brings the cache up to date, if the selection is the one that it holds."""
    if needs_update(selection):
        save(selection.history, prepare_update(selection))


def needs_update(selection: Selection) -> bool:
    """Never for a database that git tracks, where looking at it would dirty the checkout."""
    history, path = selection.history, selection.history.store.path
    return (
        path is not None
        and _is_cacheable(history)
        and not state_if_current(history)
        and history.store.is_writable
        and not may_be_tracked(path)
    )


def prepare_update(selection: Selection) -> Update:
    history, whole = selection.history, selection.whole
    key = _key(history.records.revision, history.project)
    state = CacheState(key, _context(history), whole.count_totals(), history.project.has_owners)
    # A row may have been made before the quarantine list was last changed.
    listed = history.quarantined
    return Update(
        state,
        [row.verdict_row._replace(quarantined=row.test.test_id in listed) for row in whole.tests],
    )


def save(history: History, update: Update) -> None:
    """A database that is locked, full or read-only is left as it is."""
    store = history.store
    with suppress(StoreError):
        old = verdicts.read_state(store)
        if old is None or old.key.algorithm != ALGORITHM_VERSION:
            verdicts.clear(store)
        missing = verdicts.messages_without_family(store)
        signatures = history.signatures_of(missing)
        families = {message: signatures[message].family for message in missing}
        verdicts.write(store, update.state, update.rows, families)


def _is_cacheable(history: History) -> bool:
    return covers(history.since) and not history.scope.terms and history.reach is None


def _key(revision: int, project: Project) -> CacheKey:
    settings = project.settings
    return CacheKey(revision, ALGORITHM_VERSION, _hash(settings.trunk, settings.renames))


def _context(history: History) -> str:
    """The inputs that only a loaded history knows, since they need git or the project's files."""
    project = history.project
    owners = list(map(project.owners_of, history.tests.values())) if project.has_owners else None
    renames = sorted(history.records.renames.items())
    return _hash(history.trunk_name, renames, sorted(history.quarantined), owners)


def _hash(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]
