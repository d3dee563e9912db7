"""What `pull` has fetched and `push` has sent, so that nothing is transferred twice."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from flaketui.store.database import Store
from flaketui.times import DAY

PrunedBefore = int | None
"""For something that was transferred: runs before this time have been pruned since then."""


def pulled(store: Store) -> dict[int, PrunedBefore]:
    """The builds and artifacts that were fetched from CI services, by a hash of each one's name."""
    with store.reading() as sql:
        return dict(sql.execute("SELECT id, pruned_before FROM pulled"))


def record_pulled(store: Store, fetched: Mapping[int, PrunedBefore]) -> None:
    if fetched:
        with store.editing() as db:
            rows = ({"id": key, "pruned_before": time} for key, time in fetched.items())
            db.table("pulled").insert_all(rows, replace=True)


def shared_files(store: Store) -> dict[str, PrunedBefore]:
    """The remote files that were pushed or pulled, by name."""
    with store.reading() as sql:
        return dict(sql.execute("SELECT file, pruned_before FROM shared"))


def versions_by_file(store: Store) -> dict[str, list[int]]:
    """A version is a hash of a report as it stood, since a later import can add to it."""
    found = defaultdict(list)
    with store.reading() as sql:
        for file, version in sql.execute("SELECT file, version FROM shared"):
            found[file].append(version)
    return dict(found)


def record_shared(store: Store, file: str, versions: Iterable[int]) -> None:
    """In plain SQL, since with a remote every `flaketui run` comes here."""
    with store.writing() as sql:
        sql.execute("UPDATE shared SET pruned_before = NULL WHERE file = ?", [file])
        sql.executemany(
            "INSERT OR IGNORE INTO shared (file, version) VALUES (?, ?)",
            ((file, each) for each in versions),
        )


def record_prune(store: Store, before: int) -> None:
    with store.editing() as db:
        for table in ("pulled", "shared"):
            db.execute(
                f"UPDATE {table} SET pruned_before = max(coalesce(pruned_before, 0), ?)", [before]
            )


def may_be_pruned(pruned_before: PrunedBefore, time: int) -> bool:
    """Whether what was transferred, and is dated `time`, may have lost its runs since.

    A run can start a little before the date of its build or file, for instance in another zone.
    """
    return pruned_before is not None and time < pruned_before + DAY


def evidence_counts(store: Store) -> dict[int, int]:
    """How many trace digests, timelines and outputs each report has, by its key."""
    with store.reading() as sql:
        counted = "count(digest) + count(timeline) + count(output)"
        return dict(sql.execute(f"SELECT report, {counted} FROM attempts GROUP BY 1"))
