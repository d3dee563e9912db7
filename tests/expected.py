"""Imported results, in the form that the fixtures give as expected."""

import json

from tests.reports import ONE_RUN


def _statuses(row):
    return [attempt["status"] for attempt in row["attempts"]]


def one_run_outcomes():
    tests = json.loads((ONE_RUN / "expected.json").read_text("utf-8"))["tests"]
    return {(t["suite"], t["name"], t["browser"]): (t["outcome"], t["attempts"]) for t in tests}


def outcomes(cli, *arguments):
    rows = cli.rows("results", *arguments)
    return {(r["file"], r["title"], r["project"]): (r["outcome"], _statuses(r)) for r in rows}
