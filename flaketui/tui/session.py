"""The explorer's data. Every call here may query, so it runs in a worker, one at a time."""

from __future__ import annotations

import gc
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

from flaketui import collector

if TYPE_CHECKING:
    from flaketui.tui.page import Listing, Page
    from flaketui.views.filters import Filter
    from flaketui.views.selection import Selection
    from flaketui.views.source import Source
    from flaketui.views.window import Since

Answer = TypeVar("Answer")


class Session:
    def __init__(self, open_source: Callable[[], Source], since: Since) -> None:
        self.since = since
        self._open_source = open_source
        self._source: Source | None = None
        self._stale = False
        self._lock = threading.Lock()
        self._whole = lru_cache(maxsize=3)(self._load)

    def alone(self, work: Callable[[], Answer], wanted: Callable[[], bool]) -> Answer | None:
        """Work that nobody wants any more by its turn is dropped."""
        with self._lock:
            return work() if wanted() else None

    def select(self, wanted: Filter) -> Selection:
        if self._stale or self._source is None:
            self._stale = False
            old, self._source = self._source, self._open_source()
            self._whole.cache_clear()
            if old and old.store is not self._source.store:
                old.store.close()
        return self._whole(self._source, self.since, wanted.scope).filtered(wanted)

    def listing(self, page: Page, sort: str, wanted: Filter) -> tuple[Selection, Listing]:
        selection = self.select(wanted)
        words = [term for term in wanted.terms if not term.key]
        if page.has_words and words and not selection.tests:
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

    def invalidate(self) -> None:
        self._stale = True

    def close(self) -> None:
        if self._source:
            self._source.store.close()

    @staticmethod
    def _load(source: Source, since: Since, scope: Filter) -> Selection:
        from flaketui.views.selection import Selection
        from flaketui.views.snapshot import Snapshot

        _ = source.quarantined  # now, so that drawing a row never reads the file
        # Frozen, so that no keystroke pays for scanning it; thawed, so that the last one can go.
        if gc.get_freeze_count():
            gc.unfreeze()
            gc.collect()
        with collector.paused():
            selection = Selection(Snapshot(source, since, scope))
            _ = selection.by_id
            gc.freeze()
        return selection
