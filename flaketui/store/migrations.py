"""From each released schema to the next. A released migration never changes: add another, change
`schema`, and raise `SCHEMA_VERSION`."""

import json
import zlib
from pathlib import Path
from typing import Any

from flaketui.identity.names import steady
from flaketui.model import Test
from flaketui.redaction import project_secrets
from flaketui.store import timelines
from flaketui.store.redacting import redact_again
from flaketui.store.schema import RESULTS_VIEW, VERDICT_CACHE, Database, Migrations, create_schema
from flaketui.store.texts import text_key

migrations = Migrations("flaketui")
migrations(name="create_history")(create_schema)


def migrate(db: Database) -> None:
    """Applies those that the database lacks, or creates it. Call it inside a transaction."""
    if migrations.applied(db):
        migrations.apply(db)
        return
    # The first migration creates the present schema, so the others are only recorded.
    first, *later = migrations.pending(db)
    from_scratch = Migrations(migrations.name)
    from_scratch(name=first.name)(first.fn)
    for each in later:
        from_scratch(name=each.name)(lambda _: None)
    from_scratch.apply(db)


@migrations()
def add_digests_and_labels(db: Database) -> None:
    db.executescript(
        """
        ALTER TABLE attempts ADD COLUMN digest INTEGER REFERENCES messages (id);
        CREATE TABLE labels (
            run INTEGER NOT NULL REFERENCES runs (id),
            test INTEGER NOT NULL REFERENCES tests (id),
            label TEXT NOT NULL,
            predicted TEXT NOT NULL,
            confidence REAL NOT NULL,
            at INTEGER NOT NULL,
            PRIMARY KEY (run, test)
        ) WITHOUT ROWID
        """,
    )


@migrations()
def add_pulled(db: Database) -> None:
    db.table("pulled").create({"id": int}, pk="id")


@migrations()
def add_screens(db: Database) -> None:
    db.execute(
        """
        CREATE TABLE screens (
            source TEXT NOT NULL,
            name TEXT NOT NULL,
            at INTEGER NOT NULL,
            verdict TEXT NOT NULL,
            changed_pixels INTEGER,
            pixels INTEGER,
            note TEXT,
            test_id TEXT,
            expected BLOB,
            actual BLOB,
            diff BLOB,
            PRIMARY KEY (source, name)
        )
        """
    )


@migrations()
def add_environment_keys_and_evidence(db: Database) -> None:
    db.executescript(
        """
        ALTER TABLE lanes RENAME TO executions;
        ALTER TABLE outcomes RENAME COLUMN lane TO execution;
        ALTER TABLE attempts RENAME COLUMN lane TO execution;
        ALTER TABLE summaries RENAME COLUMN lane TO execution;
        ALTER TABLE runs ADD COLUMN kind TEXT NOT NULL DEFAULT 'local';
        ALTER TABLE runs ADD COLUMN workflow TEXT;
        ALTER TABLE runs ADD COLUMN default_branch TEXT;
        ALTER TABLE reports ADD COLUMN kind TEXT;
        ALTER TABLE reports ADD COLUMN workflow TEXT;
        ALTER TABLE reports ADD COLUMN default_branch TEXT;
        ALTER TABLE reports RENAME COLUMN digest TO content_hash;
        ALTER TABLE reports ADD COLUMN runner TEXT;
        ALTER TABLE reports ADD COLUMN origin TEXT;
        ALTER TABLE reports ADD COLUMN twin_of TEXT;
        ALTER TABLE reports ADD COLUMN parameters TEXT;
        ALTER TABLE reports ADD COLUMN env TEXT;
        ALTER TABLE environments ADD COLUMN env TEXT;
        ALTER TABLE attempts ADD COLUMN output INTEGER REFERENCES messages (id);
        DROP INDEX reports_by_place;
        DROP INDEX reports_by_format;
        CREATE INDEX reports_by_time ON reports (ends);
        CREATE TABLE timelines (
            execution INTEGER NOT NULL REFERENCES executions (id),
            report INTEGER NOT NULL REFERENCES reports (id),
            tests BLOB NOT NULL,
            positions BLOB,
            workers BLOB,
            starts BLOB,
            PRIMARY KEY (execution, report)
        );
        CREATE TABLE files (
            content_hash TEXT PRIMARY KEY,
            at INTEGER NOT NULL,
            content BLOB NOT NULL
        );
        CREATE TABLE shared (
            file TEXT NOT NULL,
            version INTEGER NOT NULL,
            PRIMARY KEY (file, version)
        ) WITHOUT ROWID;
        CREATE TABLE hunts (
            test_id TEXT PRIMARY KEY,
            finding TEXT,
            journal TEXT,
            verified_at INTEGER,
            evidence TEXT
        );
        CREATE TABLE renames (
            old INTEGER PRIMARY KEY REFERENCES tests (id),
            new INTEGER NOT NULL REFERENCES tests (id)
        );
        UPDATE runs SET kind = 'ci'
        WHERE id IN (SELECT run FROM reports WHERE coalesce(run_id, build, url) NOT NULL);
        UPDATE reports SET twin_of = (
            SELECT content_hash FROM reports AS twin
            WHERE twin.run = reports.run AND twin.id != reports.id
                AND twin.richness >= reports.richness
                AND (twin.richness > reports.richness OR twin.begins = reports.begins)
            ORDER BY twin.richness DESC, twin.ends DESC LIMIT 1
        )
        WHERE id NOT IN (SELECT report FROM outcomes UNION SELECT report FROM attempts)
        """,
    )
    _add_to_results_view(db, "coalesce(environments.env, '{}') AS env, runs.kind")
    _steady_names(db)
    _store_attachments_once(db)


def _add_to_results_view(db: Database, columns: str) -> None:
    view = db.view("results")
    definition = view.schema
    view.drop()
    db.execute(definition.replace("AS message\n", f"AS message, {columns}\n"))


def _steady_names(db: Database) -> None:
    """A test whose name held changing text, such as an object's hash, goes on under one id."""
    columns = "test_id, file, title, runner, path, line, tags"
    for key, seen_at, *fields in db.execute(f"SELECT id, seen_at, {columns} FROM tests").fetchall():
        if (test := steady(Test(*fields))).test_id != fields[0]:
            db.execute(
                f"INSERT OR IGNORE INTO tests (seen_at, {columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                [seen_at, *test],
            )
            db.execute(
                "INSERT INTO renames SELECT ?, id FROM tests WHERE test_id = ?", [key, test.test_id]
            )


def _store_attachments_once(db: Database) -> None:
    """A test that fails night after night lists the same files each time."""
    db.conn.create_function("text_key", 1, lambda text: text and text_key(text))
    db.executescript(
        """
        INSERT OR IGNORE INTO messages
        SELECT text_key(attachments), attachments FROM attempts WHERE attachments NOT NULL;
        ALTER TABLE attempts ADD COLUMN files INTEGER REFERENCES messages (id);
        UPDATE attempts SET files = text_key(attachments) WHERE attachments NOT NULL;
        ALTER TABLE attempts DROP COLUMN attachments
        """,
    )


@migrations()
def share_stacks_and_pack_by_byte(db: Database) -> None:
    """Messages that are stored already stay whole."""

    def by_byte(blob: bytes | None, size: int) -> bytes | None:
        raw = blob and zlib.decompress(blob)
        return raw and zlib.compress(b"".join(raw[at::size] for at in range(size)), 1)

    db.conn.create_function("by_byte", 2, by_byte)
    results = db.view("results").schema
    db.executescript(
        f"""
        ALTER TABLE messages ADD COLUMN stack INTEGER REFERENCES messages (id);
        CREATE VIEW texts AS
        SELECT id, text || coalesce((SELECT text FROM messages WHERE id = own.stack), '') AS text
        FROM messages AS own;
        DROP VIEW results;
        {results.replace("messages", "texts")};
        UPDATE summaries SET durations = by_byte(durations, 4);
        UPDATE timelines SET tests = by_byte(tests, 8), positions = by_byte(positions, 8),
            workers = by_byte(workers, 8), starts = by_byte(starts, 8)
        """,
    )


@migrations()
def redact_again_and_track_pruning(db: Database) -> None:
    # Earlier releases kept no record of a prune, but nothing before the oldest run is held. A run
    # with a label says nothing about that, since pruning spares it.
    (oldest,) = db.execute(
        "SELECT min(started_at) FROM runs WHERE id NOT IN (SELECT run FROM labels)"
    ).fetchone()
    for name in ("pulled", "shared"):
        db.table(name).add_column("pruned_before", int)
        db.execute(f"UPDATE {name} SET pruned_before = ?", [oldest])
    # A private copy has no path, and then both folders are the current one.
    (path,) = db.execute("SELECT file FROM pragma_database_list WHERE name = 'main'").fetchone()
    redact_again(db.conn, project_secrets(Path(), Path(path).parent))
    _name_the_conditions_of_hunts(db)


def _name_the_conditions_of_hunts(db: Database) -> None:
    """A finding's setup and counts were arrays. A journal only saves time, and is dropped."""
    for test_id, text in db.execute("SELECT test_id, finding FROM hunts").fetchall():
        try:
            finding = json.dumps(_finding_with_names(json.loads(text)))
        except (ValueError, TypeError, KeyError):  # No release could read it either.
            finding = text
        db.table("hunts").update(test_id, {"finding": finding, "journal": None})


def _finding_with_names(old: dict[str, Any]) -> dict[str, Any]:
    before, beside, seed, hash_seed, load, clock, hold, zone, request, delay_ms = old.pop("setup")
    conditions = [
        before and {"kind": "after", "tests": before},
        beside and {"kind": "beside", "tests": beside},
        seed is not None and {"kind": "seed", "value": seed},
        hash_seed is not None and {"kind": "hash_seed", "value": hash_seed},
        load and {"kind": "load", "processes": load},
        clock and {"kind": "clock", "start": clock, "hold": hold},
        zone and {"kind": "zone", "name": zone},
        request and {"kind": "delay", "request": request, "milliseconds": delay_ms},
    ]
    new = {
        "sentence": old.pop("words"),
        "setup": {"conditions": [each for each in conditions if each]},
        "reset_files": old.pop("tidy"),
        "version": None,
    }
    for name in ("failing", "control"):
        new[name] = dict(zip(("failed", "runs"), old[name], strict=True))
    return old | new


@migrations()
def cache_verdicts_and_show_order(db: Database) -> None:
    db.executescript(
        f"""
        ALTER TABLE outcomes ADD COLUMN position INTEGER;
        ALTER TABLE outcomes ADD COLUMN worker INTEGER;
        DROP VIEW results;
        {VERDICT_CACHE}
        {RESULTS_VIEW}
        """
    )
    _unpack_bytes(db)
    for (execution,) in db.execute("SELECT DISTINCT execution FROM timelines").fetchall():
        for each in timelines.read(db.conn, [execution]):
            db.conn.executemany(
                "UPDATE outcomes SET position = ?, worker = ?"
                " WHERE execution = ? AND test = ? AND report = ?",
                (
                    (slot.position, slot.worker, execution, test, each.report)
                    for test, slot in each.slots().items()
                ),
            )


def _unpack_bytes(db: Database) -> None:
    """Undoes the grouping by byte of `share_stacks_and_pack_by_byte`, which saved no room."""

    def by_number(blob: bytes | None, size: int) -> bytes | None:
        if blob is None:
            return None
        grouped = zlib.decompress(blob)
        raw, count = bytearray(len(grouped)), len(grouped) // size
        for at in range(size):
            raw[at::size] = grouped[at * count : (at + 1) * count]
        return zlib.compress(raw, 1)

    db.conn.create_function("by_number", 2, by_number)
    db.executescript(
        """
        UPDATE summaries SET durations = by_number(durations, 4);
        UPDATE timelines SET tests = by_number(tests, 8), positions = by_number(positions, 8),
            workers = by_number(workers, 8), starts = by_number(starts, 8)
        """
    )


@migrations()
def add_trace_timelines(db: Database) -> None:
    db.execute("ALTER TABLE attempts ADD COLUMN timeline INTEGER REFERENCES messages (id)")
