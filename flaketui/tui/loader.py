"""The explorer's data. Every call here may query, so it runs in a worker, one at a time."""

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
_KEPT = 3
"""How many windows and scopes stay loaded."""


class DataLoader:
    def __init__(self, open_source: Callable[[], Source], since: Since) -> None:
        self.since = since
        self._open_source = open_source
        self._source: Source | None = None
        self._stale = False
        self._lock = threading.Lock()
        self._whole = lru_cache(maxsize=_KEPT)(self._load)

    async def run_query(self, work: Callable[[], Answer]) -> Answer:
        """Work that nobody waits for any more by its turn is dropped."""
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
            self._whole.cache_clear()
            if old:
                _free_frozen()
            if old and old.store is not self._source.store:
                old.store.close()
        return self._whole(self._source, self.since, wanted.scope).filtered(wanted)

    def listing(self, page: ExplorerPage, sort: str, wanted: Filter) -> tuple[Selection, Listing]:
        selection = self.select(wanted)
        words = [term for term in wanted.terms if not term.key]
        if page.searches_rows and words and not selection.tests:
            wider = self.select(replace(wanted, terms=tuple(t for t in wanted.terms if t.key)))
            listing = page.listing(wider, sort)
            rows = [
                row
                for row in listing.rows
                if all((t.values[0] in page.words(row).casefold()) != t.negated for t in words)
            ]
            if rows:
                return wider, listing._replace(title=f"{len(rows):,} of {listing.title}", rows=rows)
        return selection, page.listing(selection, sort)

    @staticmethod
    def folding(
        page: ExplorerPage, selection: Selection, listing: Listing, unfolded: bool
    ) -> Listing:
        """With one row in place of the old ones, or if `unfolded` with those run_query."""
        from flaketui.views.long_broken import fold, folded

        kept, old = fold(listing.rows, page.long_broken_check(selection))
        if not old or not kept:
            return listing
        if unfolded:
            return listing._replace(title=folded(len(old), page.row_noun), rows=old)
        last = max(at for at, row in enumerate(listing.rows) if row is old[-1])
        kept.insert(
            last + 1 - len(old), FoldRow(f"+ {folded(len(old), page.row_noun)}: enter lists them")
        )
        return listing._replace(rows=kept, note=f"{len(old):,} folded")

    def invalidate(self) -> None:
        self._stale = True

    def close(self) -> None:
        """A query that still runs keeps its connection, which ends with the process."""
        if self._source and self._lock.acquire(timeout=0.05):
            self._source.store.close()
            self._lock.release()

    def _load(self, source: Source, since: Since, scope: Filter) -> Selection:
        from flaketui.views.selection import Selection
        from flaketui.views.snapshot import Snapshot

        _ = source.quarantined  # now, so that content a row never reads the file
        if self._whole.cache_info().currsize == _KEPT:
            _free_frozen()
        with collector.paused():
            selection = Selection(Snapshot(source, since, scope))
            _ = selection.by_id
            gc.freeze()  # so that no keystroke pays for scanning it
        return selection


def _free_frozen() -> None:
    """Selections that nothing holds any more."""
    gc.unfreeze()
    gc.collect()
