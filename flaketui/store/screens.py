"""The latest comparison of each screenshot, with its images."""

from collections.abc import Collection

from flaketui.screens import Images, Screen
from flaketui.store.codecs import marks_for
from flaketui.store.database import Store

_COLUMNS = ", ".join(Screen._fields)
_EVERYTHING = ", ".join(Screen._fields + Images._fields)


def all_screens(store: Store) -> list[Screen]:
    with store.reading() as sql:
        return list(map(Screen._make, sql.execute(f"SELECT {_COLUMNS} FROM screens")))


def images_of(store: Store, screen: Screen) -> Images:
    query = "SELECT expected, actual, diff FROM screens WHERE source = ? AND name = ?"
    with store.reading() as sql:
        return Images(*sql.execute(query, screen[:2]).fetchone() or ())


def record(store: Store, screen: Screen, images: Images) -> None:
    """The later of two stands, and of one moment's the one with more images."""
    with store.writing() as sql:
        stored = sql.execute(
            "SELECT at, (expected NOT NULL) + (actual NOT NULL) + (diff NOT NULL) FROM screens"
            " WHERE source = ? AND name = ?",
            screen[:2],
        ).fetchone()
        if not stored or stored <= (screen.at, sum(map(bool, images))):
            sql.execute(
                f"INSERT OR REPLACE INTO screens ({_EVERYTHING}) VALUES ({marks_for(_EVERYTHING)})",
                (*screen, *images),
            )


def forget(store: Store, source: str, names: Collection[str]) -> None:
    with store.writing() as sql:
        sql.executemany(
            "DELETE FROM screens WHERE source = ? AND name = ?", [(source, name) for name in names]
        )


def drop_before(store: Store, time: int) -> None:
    with store.writing() as sql:
        sql.execute("DELETE FROM screens WHERE at < ?", [time])
