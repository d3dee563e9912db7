"""Engineers' conclusions about failures."""

from flaketui.model import Conclusion
from flaketui.store.database import Store


def conclusions(store: Store) -> dict[tuple[int, int], Conclusion]:
    """By run and test."""
    with store.reading() as sql:
        found = sql.execute(
            "SELECT run, test, label, predicted, confidence, at FROM labels ORDER BY at"
        )
        return {
            (run, store.renames.get(test, test)): Conclusion(*rest) for run, test, *rest in found
        }


def conclude(store: Store, run: int, test: int, conclusion: Conclusion) -> None:
    """The later of two conclusions stands."""
    with store.writing() as sql:
        sql.execute(
            "INSERT INTO labels VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (run, test) DO UPDATE SET"
            " label = excluded.label, predicted = excluded.predicted,"
            " confidence = excluded.confidence, at = excluded.at"
            " WHERE (excluded.at, excluded.label) > (at, label)",
            (run, test, *conclusion),
        )
