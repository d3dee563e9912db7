"""Loads and caches the explorer's data. Queries run in background threads, one at a time."""

from __future__ import annotations

import asyncio
import gc
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

from rich.text import Text

from flaketui.tui.page import Listing, MessageRow, fold_row

if TYPE_CHECKING:
    from flaketui.history.cache import Preview
    from flaketui.history.filters import Filter
    from flaketui.history.history import History
    from flaketui.history.selection import Selection
    from flaketui.history.window import Since
    from flaketui.tui.page import ExplorerPage

Answer = TypeVar("Answer")
_SAVE_TIMEOUT_S = 5
_CACHED_SELECTIONS = 3
"""How many windows and scopes stay loaded."""


class DataLoader:
    def __init__(
        self,
        open_history: Callable[[], History],
        since: Since,
        read_preview: Callable[[], Preview | None] | None = None,
    ) -> None:
        """With `read_preview`, the explorer starts from the cached verdicts and refreshes them."""
        self.since = since
        self.read_preview = read_preview
        self._saving = threading.Event()
        self._open_history = open_history
        self._history: History | None = None
        self._stale = False
        self._lock = threading.Lock()
        self._cached_selection = lru_cache(maxsize=_CACHED_SELECTIONS)(self._load)

    async def run_query(self, work: Callable[[], Answer]) -> Answer:
        """Runs `work` in a thread, after earlier queries. Skips it if cancelled while waiting."""
        return await _in_thread(work, self._lock)

    async def refresh_cache(self, selection: Selection) -> None:
        """Stores the verdicts for the next start. Only the write itself holds up other queries."""
        from flaketui.history import cache

        def is_open() -> bool:
            return self._history is not None and self._history.store is selection.history.store

        if not await self.run_query(lambda: is_open() and cache.needs_update(selection)):
            return
        update = await _in_thread(lambda: cache.prepare_update(selection), nullcontext())

        def save() -> None:
            self._saving.set()
            try:
                if is_open():
                    cache.save(selection.history, update)
            finally:
                self._saving.clear()

        await self.run_query(save)

    def select(self, wanted: Filter) -> Selection:
        if self._stale or self._history is None:
            self._stale = False
            old, self._history = self._history, self._open_history()
            self._cached_selection.cache_clear()
            if old:
                gc.collect()  # selections hold cycles, and automatic collections are rare
            if old and old.store is not self._history.store:
                old.store.close()
        return self._cached_selection(self._history, self.since, wanted.scope).filtered(wanted)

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
                if not isinstance(row, MessageRow)
                and all(
                    (t.values[0] in page.searchable_text(row).casefold()) != t.negated
                    for t in words
                )
            ]
            if rows:
                title = f"{len(rows):,} of {listing.title}"
                return wider, listing._replace(title=title, rows=rows, first_row=0)
        return selection, page.listing(selection, sort)

    def invalidate(self) -> None:
        self._stale = True

    def close(self) -> None:
        """Closes the database, unless a query is using it: quitting waits only for a write."""
        timeout = _SAVE_TIMEOUT_S if self._saving.is_set() else 0.05
        if self._history and self._lock.acquire(timeout=timeout):
            self._history.store.close()
            self._history = None
            self._lock.release()

    def _load(self, history: History, since: Since, scope: Filter) -> Selection:
        from flaketui.history.selection import Selection

        _ = history.quarantined  # read the file now, not while drawing a row
        if self._cached_selection.cache_info().currsize == _CACHED_SELECTIONS:
            gc.collect()
        selection = Selection(history.within(since, scope))
        _ = selection.by_id
        return selection


async def _in_thread(work: Callable[[], Answer], lock: AbstractContextManager[object]) -> Answer:
    answer: Future[Answer] = Future()

    def run() -> None:
        with lock:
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


def preview_listing(preview: Preview) -> Listing:
    """The top of the Tests page, drawn from cached verdicts."""
    from flaketui.present import grouping, leaderboard, wording

    rows: list[object] = [*preview.rows]
    length = preview.totals.tests
    if preview.folded:
        length -= preview.folded - 1
        if preview.fold_at <= len(rows):
            rows.insert(preview.fold_at, fold_row(wording.folded(preview.folded)))
    title = wording.headline(preview.totals, with_size=False)
    if preview.stale:
        title = f"Stale, refreshing… · {title}"
    folded = grouping.by_function(rows, "cost")
    length -= len(rows) - len(folded)
    columns = leaderboard.explorer_columns(preview.has_owners)
    # The blank line keeps the banner's place, so that the list does not jump when it is filled.
    return Listing(title, columns, folded, length=length, banner=Text())
