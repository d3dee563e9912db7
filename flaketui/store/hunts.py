"""What the latest hunt for each test found, and whether its fix has been verified."""

from typing import NamedTuple

from flaketui.store.database import Store


class StoredHunt(NamedTuple):
    finding: str | None = None
    """As JSON. It names other tests by id, and holds no command."""
    journal: str | None = None
    """The trials of a hunt that was cut short, as JSON."""


class Verified(NamedTuple):
    at: int
    evidence: str


def hunt_for(store: Store, test_id: str) -> StoredHunt:
    with store.reading() as sql:
        query = "SELECT finding, journal FROM hunts WHERE test_id = ?"
        return StoredHunt(*(sql.execute(query, [test_id]).fetchone() or ()))


def findings(store: Store) -> dict[str, str]:
    """As JSON, by test id."""
    with store.reading() as sql:
        return dict(sql.execute("SELECT test_id, finding FROM hunts WHERE finding IS NOT NULL"))


def verified(store: Store) -> dict[str, Verified]:
    """By test id."""
    with store.reading() as sql:
        found = sql.execute("SELECT test_id, verified_at, evidence FROM hunts WHERE verified_at")
        return {test_id: Verified(*rest) for test_id, *rest in found}


def record_finding(store: Store, test_id: str, finding: str) -> None:
    _set(store, test_id, finding=finding, verified_at=None, evidence=None)


def record_journal(store: Store, test_id: str, journal: str | None) -> None:
    _set(store, test_id, journal=journal)


def record_verification(store: Store, test_id: str, proof: Verified | None) -> None:
    _set(store, test_id, verified_at=proof and proof.at, evidence=proof and proof.evidence)


def _set(store: Store, test_id: str, **columns: object) -> None:
    with store.editing() as db:
        db.table("hunts").upsert({"test_id": test_id, **columns}, pk="test_id")
