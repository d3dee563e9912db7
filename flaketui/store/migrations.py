"""The schema, as named migrations. A released one never changes: add another, and raise
`SCHEMA_VERSION`."""

import zlib
from sqlite3 import Connection

from flaketui.identity.names import steady
from flaketui.model import Test
from flaketui.store.redacting import redact_again
from flaketui.store.texts import text_key


def _execute(db: Connection, script: str) -> None:
    # executescript() would commit the transaction that keeps other importers out.
    for statement in script.split(";"):
        db.execute(statement)


def create_history(db: Connection) -> None:
    _execute(
        db,
        """
        CREATE TABLE runs (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            label TEXT NOT NULL DEFAULT '',
            started_at INTEGER,
            ordered_at INTEGER NOT NULL DEFAULT 0,
            future INTEGER NOT NULL DEFAULT 0,
            commit_id TEXT,
            dirty INTEGER NOT NULL DEFAULT 0,
            branch TEXT,
            url TEXT,
            subject TEXT,
            author TEXT,
            error TEXT,
            merged INTEGER NOT NULL DEFAULT 0,
            ended_at INTEGER
        );
        CREATE TABLE reports (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            run INTEGER NOT NULL REFERENCES runs (id),
            digest TEXT NOT NULL,
            fingerprint TEXT,
            source TEXT NOT NULL,
            place TEXT NOT NULL,
            format TEXT NOT NULL,
            richness INTEGER NOT NULL,
            begins INTEGER NOT NULL,
            ends INTEGER NOT NULL,
            imported_at INTEGER NOT NULL,
            error TEXT,
            run_id TEXT,
            build TEXT,
            commit_id TEXT,
            dirty INTEGER,
            branch TEXT,
            url TEXT,
            subject TEXT,
            author TEXT,
            started_at INTEGER,
            project TEXT,
            browser TEXT,
            os TEXT,
            merged INTEGER,
            job TEXT
        );
        CREATE INDEX reports_by_run ON reports (run);
        CREATE INDEX reports_by_digest ON reports (digest);
        CREATE INDEX reports_by_fingerprint ON reports (fingerprint);
        CREATE INDEX reports_by_place ON reports (place, ends);
        CREATE INDEX reports_by_format ON reports (richness, ends);
        CREATE INDEX reports_by_run_id ON reports (run_id) WHERE run_id IS NOT NULL;
        CREATE INDEX reports_by_build ON reports (build) WHERE build IS NOT NULL;
        CREATE TABLE tests (
            id INTEGER PRIMARY KEY,
            test_id TEXT NOT NULL UNIQUE,
            file TEXT NOT NULL,
            title TEXT NOT NULL,
            runner TEXT,
            path TEXT,
            line INTEGER,
            tags TEXT,
            seen_at INTEGER NOT NULL
        );
        CREATE TABLE environments (
            id INTEGER PRIMARY KEY,
            project TEXT,
            browser TEXT,
            os TEXT
        );
        CREATE TABLE lanes (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            run INTEGER NOT NULL REFERENCES runs (id),
            environment INTEGER NOT NULL REFERENCES environments (id),
            copy INTEGER NOT NULL,
            repeat INTEGER NOT NULL,
            UNIQUE (run, environment, copy, repeat)
        );
        CREATE TABLE outcomes (
            lane INTEGER NOT NULL REFERENCES lanes (id),
            test INTEGER NOT NULL REFERENCES tests (id),
            mark INTEGER NOT NULL,
            duration_ms INTEGER,
            report INTEGER NOT NULL REFERENCES reports (id),
            PRIMARY KEY (lane, test)
        ) WITHOUT ROWID;
        CREATE TABLE messages (
            id INTEGER PRIMARY KEY,
            text TEXT NOT NULL
        );
        CREATE TABLE attempts (
            lane INTEGER NOT NULL REFERENCES lanes (id),
            test INTEGER NOT NULL REFERENCES tests (id),
            number INTEGER NOT NULL,
            report INTEGER NOT NULL REFERENCES reports (id),
            status TEXT NOT NULL,
            duration_ms INTEGER,
            message INTEGER REFERENCES messages (id),
            raw_status TEXT,
            attachments TEXT,
            PRIMARY KEY (lane, test, number)
        ) WITHOUT ROWID;
        CREATE TABLE summaries (
            lane INTEGER PRIMARY KEY REFERENCES lanes (id),
            marks BLOB NOT NULL,
            durations BLOB NOT NULL
        );
        CREATE VIEW results AS
        SELECT
            tests.test_id, tests.file, tests.title,
            environments.project, environments.browser, environments.os,
            runs.label AS run, runs.commit_id AS "commit", runs.branch, runs.url,
            strftime('%Y-%m-%dT%H:%M:%fZ', runs.started_at / 1000.0, 'unixepoch') AS started_at,
            CASE char(outcomes.mark)
                WHEN '.' THEN 'passed' WHEN '~' THEN 'flaky' WHEN 'x' THEN 'failed' ELSE 'skipped'
            END AS outcome,
            outcomes.duration_ms,
            (SELECT max(count(*), 1) FROM attempts
             WHERE attempts.lane = outcomes.lane AND attempts.test = outcomes.test) AS attempts,
            (SELECT messages.text FROM attempts JOIN messages ON messages.id = attempts.message
             WHERE attempts.lane = outcomes.lane AND attempts.test = outcomes.test
                AND attempts.status = 'failed'
             ORDER BY attempts.number DESC LIMIT 1) AS message
        FROM outcomes
        JOIN lanes ON lanes.id = outcomes.lane
        JOIN runs ON runs.id = lanes.run
        JOIN environments ON environments.id = lanes.environment
        JOIN tests ON tests.id = outcomes.test
        """,
    )


def add_digests_and_labels(db: Connection) -> None:
    _execute(
        db,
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


def add_pulled(db: Connection) -> None:
    db.execute("CREATE TABLE pulled (id INTEGER PRIMARY KEY)")


def add_screens(db: Connection) -> None:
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


def add_environment_keys_and_evidence(db: Connection) -> None:
    _execute(
        db,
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
    redact_again(db)
    _store_attachments_once(db)


def _add_to_results_view(db: Connection, columns: str) -> None:
    (view,) = db.execute("SELECT sql FROM sqlite_master WHERE name = 'results'").fetchone()
    db.execute("DROP VIEW results")
    db.execute(view.replace("AS message\n", f"AS message, {columns}\n"))


def _steady_names(db: Connection) -> None:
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


def _store_attachments_once(db: Connection) -> None:
    """A test that fails night after night lists the same files each time."""
    db.create_function("text_key", 1, lambda text: text and text_key(text))
    _execute(
        db,
        """
        INSERT OR IGNORE INTO messages
        SELECT text_key(attachments), attachments FROM attempts WHERE attachments NOT NULL;
        ALTER TABLE attempts ADD COLUMN files INTEGER REFERENCES messages (id);
        UPDATE attempts SET files = text_key(attachments) WHERE attachments NOT NULL;
        ALTER TABLE attempts DROP COLUMN attachments
        """,
    )


def share_stacks_and_pack_by_byte(db: Connection) -> None:
    """Messages that are stored already stay whole."""

    def by_byte(blob: bytes | None, size: int) -> bytes | None:
        raw = blob and zlib.decompress(blob)
        return raw and zlib.compress(b"".join(raw[at::size] for at in range(size)), 1)

    db.create_function("by_byte", 2, by_byte)
    (results,) = db.execute("SELECT sql FROM sqlite_master WHERE name = 'results'").fetchone()
    _execute(
        db,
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


MIGRATIONS = (
    create_history,
    add_digests_and_labels,
    add_pulled,
    add_screens,
    add_environment_keys_and_evidence,
    share_stacks_and_pack_by_byte,
)


def migrate(db: Connection) -> None:
    """Applies those that the database lacks. Call it inside a transaction."""
    db.execute(
        "CREATE TABLE IF NOT EXISTS _sqlite_migrations"
        " (id INTEGER PRIMARY KEY, migration_set TEXT, name TEXT, applied_at TEXT)"
    )
    applied = {name for (name,) in db.execute("SELECT name FROM _sqlite_migrations")}
    for migration in MIGRATIONS:
        if migration.__name__ not in applied:
            migration(db)
            db.execute(
                "INSERT INTO _sqlite_migrations VALUES (NULL, 'flaketui', ?, datetime('now'))",
                [migration.__name__],
            )
