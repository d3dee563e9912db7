"""Loads and caches the explorer's data. Queries run in background threads, one at a time."""

from __future__ import annotations

import asyncio
import gc
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

from flaketui import collector
from flaketui.tui.page import FoldRow

if TYPE_CHECKING:
    from flaketui.tui.page import ExplorerPage, Listing
    from flaketui.views.filters import Filter
    from flaketui.views.selection import Selection
    from flaketui.views.source import Source
    from flaketui.views.window import Since

Answer = TypeVar("Answer")
_CACHED_SELECTIONS = 3
"""How many windows and scopes stay loaded."""


class DataLoader:
    def __init__(self, open_source: Callable[[], Source], since: Since) -> None:
        self.since = since
        self._open_source = open_source
        self._source: Source | None = None
        self._stale = False
        self._lock = threading.Lock()
        self._cached_selection = lru_cache(maxsize=_CACHED_SELECTIONS)(self._load)

    async def run_query(self, work: Callable[[], Answer]) -> Answer:
        """Runs `work` in a thread, after earlier queries. Skips it if cancelled while waiting."""
        answer: Future[Answer] = Future()

        def run() -> None:
            with self._lock:
                if not answer.set_running_or_notify_cancel():
                    return
                try:
                    result = work()
                except BaseException as error:
                    answer.set_exception(error)
                    return
            answer.set_result(result)

        # A daemon, unlike an executor's thread, does not hold up quitting.
        threading.Thread(target=run, daemon=True).start()
        return await asyncio.wrap_future(answer)

    def select(self, wanted: Filter) -> Selection:
        if self._stale or self._source is None:
            self._stale = False
            old, self._source = self._source, self._open_source()
            self._cached_selection.cache_clear()
            if old:
                _free_frozen()
            if old and old.store is not self._source.store:
                old.store.close()
        return self._cached_selection(self._source, self.since, wanted.scope).filtered(wanted)

    def listing(self, page: ExplorerPage, sort: str, wanted: Filter) -> tuple[Selection, Listing]:
        selection = self.select(wanted)
        words = [term for term in wanted.terms if not term.key]
        if page.searches_rows and words and not selection.tests:
            # The words match no test, so look for them in the rows' own text.
            wider = self.select(replace(wanted, terms=tuple(t for t in wanted.terms if t.key)))
            listing = page.listing(wider, sort)
            rows = [
                row
                for row in listing.rows
                if all(
                    (t.values[0] in page.searchable_text(row).casefold()) != t.negated
                    for t in words
                )
            ]
            if rows:
                return wider, listing._replace(title=f"{len(rows):,} of {listing.title}", rows=rows)
        return selection, page.listing(selection, sort)

    def invalidate(self) -> None:
        self._stale = True

    def close(self) -> None:
        """Closes the database, unless a query is still using it: quitting must not wait."""
        if self._source and self._lock.acquire(timeout=0.05):
            self._source.store.close()
            self._lock.release()

    def _load(self, source: Source, since: Since, scope: Filter) -> Selection:
        from flaketui.views.selection import Selection
        from flaketui.views.snapshot import Snapshot

        _ = source.quarantined  # read the file now, not while drawing a row
        if self._cached_selection.cache_info().currsize == _CACHED_SELECTIONS:
            _free_frozen()
        with collector.paused():
            selection = Selection(Snapshot(source, since, scope))
            _ = selection.by_id
            gc.freeze()  # or the garbage collector would scan it all during keystrokes
        return selection


def fold_long_broken(
    page: ExplorerPage, selection: Selection, listing: Listing, unfolded: bool
) -> Listing:
    """Replaces the long-broken rows with one row. With `unfolded`, keeps only those rows."""
    from flaketui.views.long_broken import fold, folded

    kept, long_broken = fold(listing.rows, page.long_broken_check(selection))
    if not long_broken or not kept:
        return listing
    label = folded(len(long_broken), page.row_noun)
    if unfolded:
        return listing._replace(title=label, rows=long_broken)
    last = max(at for at, row in enumerate(listing.rows) if row is long_broken[-1])
    kept.insert(last + 1 - len(long_broken), FoldRow(f"+ {label}: enter lists them"))
    return listing._replace(rows=kept, note=f"{len(long_broken):,} folded")


def _free_frozen() -> None:
    """Frees selections that have left the cache, which `gc.freeze` would keep for ever."""
    gc.unfreeze()
    gc.collect()
