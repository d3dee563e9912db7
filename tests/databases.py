"""Looks into a database with SQL."""

import sqlite3
from contextlib import closing

from flaketui.store.summaries import UNKNOWN, Summary


def assert_summaries_match_the_rows(db):
    with closing(sqlite3.connect(db)) as sql:
        cached = {
            (execution, test): (mark, summary.durations[test])
            for execution, *blobs in sql.execute("SELECT * FROM summaries")
            for summary in [Summary.unpack(*blobs)]
            for test, mark in enumerate(summary.marks)
            if mark != ord(" ")
        }
        fresh = {
            (execution, test): (mark, UNKNOWN if took is None else took)
            for execution, test, mark, took in sql.execute(
                "SELECT execution, test, mark, duration_ms FROM outcomes"
            )
        }
        for execution, test, took in sql.execute(
            "SELECT execution, test, duration_ms FROM attempts ORDER BY number"
        ):
            fresh[execution, test] = fresh[execution, test][0], UNKNOWN if took is None else took
        assert cached == fresh
        assert not sql.execute("PRAGMA foreign_key_check").fetchall()


def sql(statement, path="flaketui.db"):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()
