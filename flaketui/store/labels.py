"""Engineers' conclusions about failures."""

from flaketui.model import Conclusion
from flaketui.store.database import Store


def conclusions(store: Store) -> dict[tuple[int, int], Conclusion]:
    """By run and test, under the keys that the tests were stored with."""
    with store.reading() as sql:
        found = sql.execute(
            "SELECT run, test, label, predicted, confidence, at FROM labels ORDER BY at"
        )
        return {(run, test): Conclusion(*rest) for run, test, *rest in found}


def conclude(store: Store, run: int, test: int, conclusion: Conclusion) -> None:
    """The later of two conclusions stands."""
    with store.editing() as db:
        labels = db.table("labels")
        later = "(run, test) = (?, ?) AND (at, label) >= (?, ?)"
        if not labels.count_where(later, [run, test, conclusion.at, conclusion.label]):
            labels.insert({"run": run, "test": test, **conclusion._asdict()}, replace=True)
