"""Compares what two machines see of a shared history."""

import re

from tests.reports import ROOT

ALL = ("--since", "all")


PAGE = (ROOT / "docs" / "sharing.md").read_text("utf-8")


def views(cli, db):
    """Less where a file lay on the machine that imported it."""
    exports = (
        cli("export", view, "--db", db, *ALL, "--format", "json")
        for view in ("summary", "results", "triage")
    )
    return [re.sub(r'"(found|trace)": (null|"[^"]*")', "", each.stdout) for each in exports]


def documented_query(engine):
    return re.search(rf"```sql\n-- {engine}\n(.*?)```", PAGE, re.DOTALL)[1]
