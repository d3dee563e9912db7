"""The present schema, which a new database is given at once.

An older database reaches it through `migrations`, and a test holds the two together. Importing
this module loads sqlite-utils.
"""

# sqlite-utils loads NumPy, which has to come through `arrays` first so that it starts no threads.
import flaketui.arrays  # noqa: F401

# isort: split
from sqlite_utils import Database, Migrations

__all__ = ["RESULTS_VIEW", "VERDICT_CACHE", "Database", "Migrations", "create_schema"]

_SCHEMA = """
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
    ended_at INTEGER,
    kind TEXT NOT NULL DEFAULT 'local',
    workflow TEXT,
    default_branch TEXT
);
CREATE TABLE reports (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs (id),
    content_hash TEXT NOT NULL,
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
    job TEXT,
    kind TEXT,
    workflow TEXT,
    default_branch TEXT,
    runner TEXT,
    origin TEXT,
    twin_of TEXT,
    parameters TEXT,
    env TEXT
);
CREATE INDEX reports_by_run ON reports (run);
CREATE INDEX reports_by_digest ON reports (content_hash);
CREATE INDEX reports_by_fingerprint ON reports (fingerprint);
CREATE INDEX reports_by_run_id ON reports (run_id) WHERE run_id IS NOT NULL;
CREATE INDEX reports_by_build ON reports (build) WHERE build IS NOT NULL;
CREATE INDEX reports_by_time ON reports (ends);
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
    os TEXT,
    env TEXT
);
CREATE TABLE executions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs (id),
    environment INTEGER NOT NULL REFERENCES environments (id),
    copy INTEGER NOT NULL,
    repeat INTEGER NOT NULL,
    UNIQUE (run, environment, copy, repeat)
);
CREATE TABLE outcomes (
    execution INTEGER NOT NULL REFERENCES executions (id),
    test INTEGER NOT NULL REFERENCES tests (id),
    mark INTEGER NOT NULL,
    duration_ms INTEGER,
    report INTEGER NOT NULL REFERENCES reports (id),
    position INTEGER,
    worker INTEGER,
    PRIMARY KEY (execution, test)
) WITHOUT ROWID;
CREATE TABLE messages (
    id INTEGER PRIMARY KEY,
    text TEXT NOT NULL,
    stack INTEGER REFERENCES messages (id)
);
CREATE TABLE attempts (
    execution INTEGER NOT NULL REFERENCES executions (id),
    test INTEGER NOT NULL REFERENCES tests (id),
    number INTEGER NOT NULL,
    report INTEGER NOT NULL REFERENCES reports (id),
    status TEXT NOT NULL,
    duration_ms INTEGER,
    message INTEGER REFERENCES messages (id),
    raw_status TEXT,
    digest INTEGER REFERENCES messages (id),
    output INTEGER REFERENCES messages (id),
    files INTEGER REFERENCES messages (id),
    timeline INTEGER REFERENCES messages (id),
    PRIMARY KEY (execution, test, number)
) WITHOUT ROWID;
CREATE TABLE summaries (
    execution INTEGER PRIMARY KEY REFERENCES executions (id),
    marks BLOB NOT NULL,
    durations BLOB NOT NULL
);
CREATE TABLE labels (
    run INTEGER NOT NULL REFERENCES runs (id),
    test INTEGER NOT NULL REFERENCES tests (id),
    label TEXT NOT NULL,
    predicted TEXT NOT NULL,
    confidence REAL NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (run, test)
) WITHOUT ROWID;
CREATE TABLE pulled (
    id INTEGER PRIMARY KEY,
    pruned_before INTEGER
);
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
);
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
    pruned_before INTEGER,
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
CREATE VIEW texts AS
SELECT id, text || coalesce((SELECT text FROM messages WHERE id = own.stack), '') AS text
FROM messages AS own;
"""

VERDICT_CACHE = """
CREATE TABLE revision (number INTEGER NOT NULL);
INSERT INTO revision VALUES (0);
CREATE TRIGGER run_added AFTER INSERT ON runs BEGIN UPDATE revision SET number = number + 1; END;
CREATE TRIGGER run_changed AFTER UPDATE ON runs BEGIN UPDATE revision SET number = number + 1; END;
CREATE TRIGGER run_dropped AFTER DELETE ON runs BEGIN UPDATE revision SET number = number + 1; END;
CREATE TRIGGER test_changed AFTER UPDATE OF file, title, runner, path, line, tags ON tests
    BEGIN UPDATE revision SET number = number + 1; END;
CREATE TRIGGER rename_added AFTER INSERT ON renames
    BEGIN UPDATE revision SET number = number + 1; END;
CREATE TABLE cache_state (
    revision INTEGER NOT NULL,
    algorithm INTEGER NOT NULL,
    settings TEXT NOT NULL,
    context TEXT NOT NULL,
    totals TEXT NOT NULL,
    has_owners INTEGER NOT NULL
);
CREATE TABLE cached_verdicts (
    rank INTEGER PRIMARY KEY,
    test INTEGER NOT NULL REFERENCES tests (id),
    verdict TEXT NOT NULL,
    verdict_class TEXT,
    evidence TEXT NOT NULL,
    results INTEGER NOT NULL,
    flakes INTEGER NOT NULL,
    failures INTEGER NOT NULL,
    affected_flakes INTEGER NOT NULL,
    affected_results INTEGER NOT NULL,
    wasted_ms INTEGER,
    red_runs INTEGER NOT NULL,
    proven INTEGER NOT NULL,
    reason TEXT NOT NULL,
    where_text TEXT,
    where_label TEXT NOT NULL,
    clean_streak INTEGER,
    clean_needed INTEGER,
    burn_in TEXT,
    quarantined INTEGER NOT NULL,
    gone INTEGER NOT NULL,
    fail_chance REAL,
    flaky_somewhere INTEGER NOT NULL,
    long_broken INTEGER NOT NULL,
    owners TEXT NOT NULL,
    trend TEXT NOT NULL
);
CREATE TABLE cached_families (
    message INTEGER PRIMARY KEY REFERENCES messages (id),
    family TEXT NOT NULL
);
CREATE VIEW verdicts AS
SELECT
    tests.test_id, nullif(tests.file, '') AS file, tests.title,
    verdict, verdict_class AS class, evidence, results, flakes, failures,
    round(1.0 * affected_flakes / affected_results, 6) AS rate,
    wasted_ms, red_runs, proven, reason, where_text AS "where", clean_streak, clean_needed,
    burn_in, quarantined, gone, fail_chance,
    (SELECT revision FROM cache_state) IS NOT (SELECT number FROM revision) AS stale
FROM cached_verdicts JOIN tests ON tests.id = cached_verdicts.test
ORDER BY rank;
"""
"""Every import or prune changes a row of `runs`, so the triggers need not watch the results."""

RESULTS_VIEW = """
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
     WHERE attempts.execution = outcomes.execution AND attempts.test = outcomes.test) AS attempts,
    (SELECT texts.text FROM attempts JOIN texts ON texts.id = attempts.message
     WHERE attempts.execution = outcomes.execution AND attempts.test = outcomes.test
        AND attempts.status = 'failed'
     ORDER BY attempts.number DESC LIMIT 1) AS message,
    coalesce(environments.env, '{}') AS env, runs.kind,
    outcomes.position, outcomes.worker,
    (SELECT family FROM attempts JOIN cached_families USING (message)
     WHERE attempts.execution = outcomes.execution AND attempts.test = outcomes.test
        AND attempts.status = 'failed'
     ORDER BY attempts.number DESC LIMIT 1) AS family
FROM executions
JOIN runs ON runs.id = executions.run
JOIN environments ON environments.id = executions.environment
CROSS JOIN outcomes ON outcomes.execution = executions.id
JOIN tests ON tests.id = outcomes.test
"""
"""CROSS JOIN makes SQLite visit the executions first. One test's results are then found by the
primary key of `outcomes`, with no index on the test."""


def create_schema(db: Database) -> None:
    db.executescript(_SCHEMA + VERDICT_CACHE + RESULTS_VIEW)
