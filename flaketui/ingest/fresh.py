"""The reports that a command has just written."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from flaketui.errors import ReportError
from flaketui.ingest.sources import NOT_SEARCHED, Finder, Source
from flaketui.model import Report
from flaketui.times import SECOND

_SUFFIXES = (".xml", ".json", ".jsonl", ".trx")
# Reports round their times down to a second, and a file's time is that of the last clock tick.
_ROUNDING, _TICK = 2 * SECOND, 20


class FreshReport(NamedTuple):
    source: Source
    report: Report


class Fresh(NamedTuple):
    reports: list[FreshReport]
    faults: list[str]
    """Of reports that are damaged, or that were copied from an earlier run."""


def fresh_reports(places: Sequence[Path], since: int, keep_output: bool = False) -> Fresh:
    found = Fresh([], [])
    with ExitStack() as cleanup:
        finder = Finder(cleanup)
        finder.consider_each(file for place in places for file in _written_since(place, since))
        found.faults.extend(f"{name}: {reason}" for name, reason in finder.refused)
        for source in finder.sources:
            try:
                reports = list(source.glance.format.read(source.files, keep_output))
            except (ReportError, OSError) as error:
                found.faults.append(f"{source.name}: {error}")
                continue
            if all(_began_since(report, since) for report in reports):
                found.reports.extend(FreshReport(source, report) for report in reports)
            else:
                found.faults.append(f"{source.name} is the report of an earlier run")
    return found


def _written_since(place: Path, since: int) -> Iterator[Path]:
    files = [place] if place.is_file() else []
    for parent, folders, names in os.walk(place):
        folders[:] = sorted(set(folders) - NOT_SEARCHED)
        files += (Path(parent, name) for name in sorted(names) if name.lower().endswith(_SUFFIXES))
    for file in files:
        with suppress(OSError):
            if file.stat().st_mtime_ns // 10**6 >= since - _TICK:
                yield file


def _began_since(report: Report, since: int) -> bool:
    """Many runners write local time and name no zone."""
    stated = report.metadata.started_at
    offset = min(time.localtime().tm_gmtoff * SECOND, 0)
    return stated is None or stated >= since + offset - _ROUNDING
