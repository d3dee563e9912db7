"""Which remote files hold which reports, so that none is sent or fetched twice."""

from collections import defaultdict
from collections.abc import Iterable

from flaketui.store.database import Store


def versions_by_file(store: Store) -> dict[str, list[int]]:
    """A version is a hash of a report as it stood, since a later import can add to it."""
    found = defaultdict(list)
    with store.reading() as sql:
        for file, version in sql.execute("SELECT file, version FROM shared"):
            found[file].append(version)
    return dict(found)


def record(store: Store, file: str, versions: Iterable[int]) -> None:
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
