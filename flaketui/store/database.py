"""Opening the file, and its transactions.

It stays in SQLite's rollback-journal mode: the one file is then always complete, and someone who
cannot write to its folder can still read it.
"""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

from flaketui.errors import StoreError

if TYPE_CHECKING:
    from sqlite_utils import Database

APPLICATION_ID = int.from_bytes(b"flak")
SQLITE_MAGIC = b"SQLite format 3\0"
BUSY_TIMEOUT_S = 120
SCHEMA_VERSION = 8
"""Raised once for each release that has new migrations."""
MIGRATION_COUNT = 9
"""How many `migrations` there are, so that an up-to-date file opens without loading them."""

_NEXT_STEPS = {
    "SQLITE_FULL": "free some disk space and repeat the command; nothing is lost",
    "SQLITE_IOERR": "check the disk's free space and repeat the command; nothing is lost",
    "SQLITE_BUSY": "another program is holding it: close that one and repeat the command",
    "SQLITE_READONLY": "get write access to it and its folder, or choose another with --db",
    "SQLITE_CANTOPEN": "check that you may use it and its folder, or choose another with --db",
}
_CANNOT_ROLL_BACK = ("SQLITE_READONLY_ROLLBACK", "SQLITE_CANTOPEN", "SQLITE_IOERR_DELETE")


class Store:
    def __init__(self, connection: sqlite3.Connection, name: str) -> None:
        self.name = name
        self.path: Path | None = None
        """None for a copy that no other process can open."""
        self._connection = connection
        self._lock = threading.RLock()

    @classmethod
    def temporary(cls, name: str = "(not saved)") -> Self:
        store = cls(_connect(""), name)
        store._migrate()
        return store

    @classmethod
    def open(
        cls,
        path: Path,
        *,
        create: bool = False,
        untouched: bool = False,
        patience_s: int = BUSY_TIMEOUT_S,
    ) -> Self:
        """With `untouched`, even an older schema is left as it is, and a copy is migrated.

        `patience_s` is how long to wait for a lock.
        """
        _check_header(path, create)
        with _explained(str(path)):
            # Even a reader asks for write access, to roll back after an importer that was killed.
            uri = f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
            store = cls(_connect(uri), str(path))
            store.path = path
            try:
                store._connection.execute(f"PRAGMA busy_timeout = {patience_s * 1000}")
                if store._is_behind():
                    if not create and (
                        untouched or not store.is_writable or not path.stat().st_size
                    ):
                        store = cls._private_copy(store)
                    store._migrate()
            except BaseException:
                store.close()
                raise
        return store

    @classmethod
    def _private_copy(cls, original: "Store") -> Self:
        connection = _connect("")
        original._connection.backup(connection)
        original.close()
        return cls(connection, original.name)

    @classmethod
    def scratch_copy(cls, path: Path) -> Self:
        """Whatever is written to it is lost. It is empty if there is no database yet."""
        if not path.exists():
            return cls.temporary(str(path))
        with _explained(str(path)):
            return cls._private_copy(cls.open(path, untouched=True))

    def close(self) -> None:
        self._connection.interrupt()
        with self._lock:
            self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_writable(self) -> bool:
        """SQLite also needs the folder, for its journal."""
        return not self.path or all(os.access(e, os.W_OK) for e in (self.path, self.path.parent))

    @property
    def revision(self) -> int:
        """It rises whenever runs, results or tests change, in this process or another."""
        with self.reading() as sql:
            number: int = sql.execute("SELECT number FROM revision").fetchone()[0]
        return number

    @contextmanager
    def waiting_at_most(self, milliseconds: int) -> Iterator[None]:
        """For a write that is better skipped than waited for."""
        with self._lock:
            (usual,) = self._connection.execute("PRAGMA busy_timeout").fetchone()
            self._connection.execute(f"PRAGMA busy_timeout = {milliseconds}")
            try:
                yield
            finally:
                self._connection.execute(f"PRAGMA busy_timeout = {usual}")

    def compact(self) -> None:
        """Give free pages back to the disk."""
        with self._lock, _explained(self.name):
            self._connection.execute("VACUUM")

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent read. Keep it short: an importer waits for it."""
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        # A deferred transaction that later writes fails at once when another writer is active.
        with self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    @contextmanager
    def editing(self) -> Iterator["Database"]:
        """Like `writing`, through sqlite-utils. Loading that takes about 0.2 s, so reads and the
        import of reports do not use this."""
        from flaketui.store.schema import Database

        # Its own transactions are deferred, but within ours it uses savepoints.
        with self.writing() as connection:
            yield Database(connection, recursive_triggers=False, execute_plugins=False)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._lock, _explained(self.name):
            if self._connection.in_transaction:
                yield self._connection
                return
            self._connection.execute(begin)
            try:
                yield self._connection
                self._connection.commit()
            finally:
                self._connection.rollback()

    def _is_behind(self) -> bool:
        with self.reading() as sql:
            version: int = sql.execute("PRAGMA user_version").fetchone()[0]
            applied = (
                version and sql.execute("SELECT count(*) FROM _sqlite_migrations").fetchone()[0]
            )
        if version > SCHEMA_VERSION or applied > MIGRATION_COUNT:
            raise StoreError(
                f"{self.name} was written by a newer flaketui: upgrade flaketui to open it"
            )
        return version < SCHEMA_VERSION or applied < MIGRATION_COUNT

    def _migrate(self) -> None:
        from flaketui.store.migrations import migrate

        with self.editing() as db:
            is_upgrade = db.execute("PRAGMA user_version").fetchone()[0] > 0
            migrate(db)
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            finish = f"PRAGMA user_version = {SCHEMA_VERSION}"
            if not is_upgrade:
                db.execute(finish)
                return
        # Free pages still hold text from before it was redacted. The version is set last, so
        # that the next command comes back here if this one is stopped.
        self.compact()
        with self.writing() as sql:
            sql.execute(finish)


def is_ours(header: bytes) -> bool:
    return header.startswith(SQLITE_MAGIC) and int.from_bytes(header[68:72]) == APPLICATION_ID


def _check_header(path: Path, create: bool) -> None:
    """Read by hand, because SQLite may write to a database just by opening it."""
    try:
        if create:
            path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("rb") as file:
            header = file.read(100)
    except FileNotFoundError:
        if create:
            return
        raise StoreError(
            f"there is no database at {path}: make one with `flaketui import test-results/`, "
            "name another with --db, or try `flaketui demo`"
        ) from None
    except OSError as error:
        raise StoreError(f"{path}: {error.strerror}: choose another database with --db") from None
    # SQLite writes the first page last when it is short of cache, and a kill may come between.
    unfinished = not header.strip(b"\0") and path.with_name(f"{path.name}-journal").exists()
    if header and not unfinished and not is_ours(header):
        raise StoreError(
            f"{path} is not a flaketui database, and was left as it is: choose another with --db"
        )


def _connect(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(uri, uri=True, timeout=BUSY_TIMEOUT_S, check_same_thread=False)
    # A name that is redacted later must not stay behind in its page.
    connection.execute("PRAGMA secure_delete = FAST")
    return connection


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
        raise
    except sqlite3.DatabaseError as error:
        cause = getattr(error, "sqlite_errorname", None) or ""
        if cause in _CANNOT_ROLL_BACK and Path(f"{name}-journal").exists():
            raise StoreError(
                f"{name}: an import was stopped half-way, and undoing that needs write access to "
                "the file and its folder: have someone who has it run any flaketui command on it, "
                f"or copy it together with {Path(name).name}-journal to a folder of your own. "
                "Do not delete the journal. Earlier imports are safe"
            ) from error
        code = "_".join(cause.split("_")[:2])
        step = _NEXT_STEPS.get(code, "restore it from a copy, or import the reports into a new one")
        raise StoreError(f"{name}: {error}: {step}") from error
