"""Stores a hunt's trials as one run, of the kind that moves no rate."""

import os
import sys
import time
import uuid
from collections.abc import Sequence
from pathlib import Path

from flaketui.ingest import Importer, ImportOptions
from flaketui.model import (
    HUNT_WORKFLOW,
    Attempt,
    Environment,
    ReportRecord,
    Result,
    RunMetadata,
    Test,
)
from flaketui.platforms import system_in
from flaketui.readers import FORMATS
from flaketui.readers.values import duration
from flaketui.redaction import clean_message
from flaketui.runners.trials import Outcome
from flaketui.store.database import Store
from flaketui.workspace.git import Repository, root_of

MOST_STORED = 200
"""The latest. Every view loads each of them, and a search among seeds runs thousands."""


def record(
    store: Store, folder: Path, verb: str, test: Test, project: str | None,
    outcomes: Sequence[Outcome], began: int,
) -> None:  # fmt: skip
    ran = [each for each in outcomes if each.failed is not None][-MOST_STORED:]
    if not ran:
        return
    now, name = time.time_ns() // 10**6, uuid.uuid4().hex
    repository = Repository(root) if (root := root_of(folder)) else None
    head = repository.head() if repository else None
    metadata = RunMetadata(
        run_id=f"{verb}-{name[:6]}",
        commit=head.id if head else None,
        dirty=repository.is_dirty() if repository and head else None,
        branch=repository.branch() if repository else None,
        started_at=began,
        os=system_in(sys.platform),
        kind="experiment",
        workflow=HUNT_WORKFLOW,
    )
    importer = Importer(store, ImportOptions(metadata, now, folder, os.environ))
    with importer.secrets.watching():
        results = [
            Result.of(test, Environment(project or None), [_attempt(each)], repeat)
            for repeat, each in enumerate(ran)
        ]
    kind = FORMATS["hunt"]
    report = ReportRecord(
        name,
        None,
        verb,
        name,
        kind.name,
        kind.richness,
        began,
        now,
        now,
        None,
        metadata,
        test.runner,
    )
    importer.import_results(report, results)


def _attempt(outcome: Outcome) -> Attempt:
    message = clean_message(outcome.message or "") or None
    return Attempt(
        "failed" if outcome.failed else "passed", duration(outcome.seconds * 1000), message
    )
