"""Another flaketui database goes in as the reports it was made of, so order leaves no trace."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flaketui.anonymity.rewriter import Rewriter
from flaketui.errors import NotAReportError, ReportError, StoreError
from flaketui.ingest.placing import Arrival, Placed, place
from flaketui.ingest.sources import Container
from flaketui.model import Entry
from flaketui.store import copying, labels, pulled, queries, screens
from flaketui.store.database import Store
from flaketui.store.entries import entries_of
from flaketui.store.ledger import Ledger

_BATCH_RESULTS = 20_000
_Run = tuple[int, list[Entry]]


def merge(
    database: Container, ledger: Ledger, rewriter: Rewriter | None
) -> Iterator[tuple[Arrival, Placed]]:
    own = Path(ledger.store.name)
    if own.exists() and own.samefile(database.file):
        raise NotAReportError("it is the database being imported into: choose another with --db")
    with _as_a_report(database):
        other = Store.open(database.file, untouched=True)
    with other:
        with _as_a_report(database):
            tests, conclusions = queries.all_tests(other), labels.conclusions(other)
            fetched, pictured = pulled.keys(other), screens.all_screens(other)
            if not database.named and copying.is_shared_copy(other):
                raise NotAReportError("an anonymized copy, which would count its runs twice")
        if rewriter:
            rewriter.name_all(tests.values())
            tests, pictured = {key: rewriter.test(test) for key, test in tests.items()}, []
        runs: dict[int, int] = {}
        for batch in _batches(database, other, rewriter):
            with ledger.transaction():
                placements = [
                    (key, each) for key, entries in batch for each in _place_run(ledger, entries)
                ]
            for key, (arrival, placed) in placements:
                runs[key] = placed.run
                if arrival.entry.results or arrival.entry.record.error:
                    yield arrival, placed
        with ledger.transaction():
            pulled.record(ledger.store, *fetched)
            for screen in pictured:
                screens.record(ledger.store, screen, screens.images_of(other, screen))
            for (run, test), conclusion in conclusions.items():
                if run in runs:
                    labels.conclude(
                        ledger.store, runs[run], ledger.key_of(tests[test], 0), conclusion
                    )


def _batches(database: Container, other: Store, rewriter: Rewriter | None) -> Iterator[list[_Run]]:
    with _as_a_report(database):
        tests, runs = queries.all_tests(other), queries.all_runs(other)
    batch: list[_Run] = []
    size = 0
    for run in runs:
        with _as_a_report(database), other.reading() as sql:
            entries = list(entries_of(sql, run.key, tests).values())
        batch.append((run.key, list(map(rewriter.entry, entries)) if rewriter else entries))
        size += sum(len(entry.results) for entry in entries)
        if size >= _BATCH_RESULTS:
            yield batch
            batch, size = [], 0
    yield batch


def _place_run(ledger: Ledger, entries: list[Entry]) -> Iterator[tuple[Arrival, Placed]]:
    """What was one run stays one run. A report that a richer twin replaced goes last."""
    home = None
    for entry in sorted(
        entries, key=lambda each: (not each.results, each.record.begins, -len(each.results))
    ):
        arrival = Arrival(entry, entry.record.metadata, home)
        placed = place(ledger, arrival)
        home = placed.run
        yield arrival, placed


@contextmanager
def _as_a_report(database: Container) -> Iterator[None]:
    """A fault in the other database refuses that one. A fault in ours stops the import."""
    try:
        yield
    except StoreError as error:
        raise ReportError(
            str(error).replace(str(database.file), "it").removeprefix("it: ")
        ) from None
