"""Stores the results of `visual compare`. A database error is only a note, not a failure."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from flaketui.errors import StoreError
from flaketui.redaction import clean_name
from flaketui.screens import Images, Screen
from flaketui.store import screens
from flaketui.store.database import Store


class ComparisonRecorder:
    def __init__(self, database: Path, baseline: Path, tell: Callable[[str], None]) -> None:
        self._path, self._notify = database, tell
        self._off = database.resolve().is_relative_to(baseline.resolve())
        self.source = clean_name(Path(os.path.relpath(baseline, database.parent)).as_posix())

    def add(self, screen: Screen, images: Images) -> None:
        if not self._off:
            with self._reporting_errors(), Store.open(self._path, create=True) as store:
                screens.record(store, screen, images)

    def forget(self, settled: Callable[[str], bool]) -> None:
        if not self._off and self._path.exists():
            with self._reporting_errors(), Store.open(self._path) as store:
                ours = (each for each in screens.all_screens(store) if each.source == self.source)
                screens.forget(
                    store, self.source, [each.name for each in ours if settled(each.name)]
                )

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except StoreError as error:
            self._off = True
            self._notify(f"Note: the comparison was not kept: {error}.")
