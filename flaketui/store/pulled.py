"""What `flaketui pull` has fetched already, as hashes of each one's name."""

from flaketui.store.database import Store


def keys(store: Store) -> set[int]:
    with store.reading() as sql:
        return {key for (key,) in sql.execute("SELECT id FROM pulled")}


def record(store: Store, *keys: int) -> None:
    with store.writing() as sql:
        sql.executemany("INSERT OR IGNORE INTO pulled VALUES (?)", zip(keys))
