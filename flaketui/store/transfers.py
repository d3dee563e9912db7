"""What `pull` has fetched and `push` has sent, so that nothing is transferred twice."""

from collections import defaultdict
from collections.abc import Iterable

from flaketui.store.database import Store


def pulled_keys(store: Store) -> set[int]:
    with store.reading() as sql:
        return {key for (key,) in sql.execute("SELECT id FROM pulled")}


def record_pulled(store: Store, *keys: int) -> None:
    with store.writing() as sql:
        sql.executemany("INSERT OR IGNORE INTO pulled VALUES (?)", zip(keys))


def versions_by_file(store: Store) -> dict[str, list[int]]:
    """A version is a hash of a report as it stood, since a later import can add to it."""
    found = defaultdict(list)
    with store.reading() as sql:
        for file, version in sql.execute("SELECT file, version FROM shared"):
            found[file].append(version)
    return dict(found)


def record_shared(store: Store, file: str, versions: Iterable[int]) -> None:
    with store.writing() as sql:
        sql.executemany(
            "INSERT OR IGNORE INTO shared VALUES (?, ?)", ((file, each) for each in versions)
        )


def evidence_counts(store: Store) -> dict[int, int]:
    """How many trace digests and outputs each report has, by its key."""
    with store.reading() as sql:
        return dict(
            sql.execute("SELECT report, count(digest) + count(output) FROM attempts GROUP BY 1")
        )
