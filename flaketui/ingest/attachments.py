"""Finds the files that a report names, though it was made elsewhere, and digests its traces."""

import os
from contextlib import suppress
from pathlib import Path

from flaketui.errors import ReportError
from flaketui.ingest.sources import Source, unreadable_reason
from flaketui.model import Attempt, Result
from flaketui.text import one_line


def attach_evidence(source: Source, results: list[Result]) -> list[str]:
    """Replaces, in the list, each result that gains something. Returns what went wrong."""
    problems: list[str] = []
    for index, result in enumerate(results if source.root else ()):
        if result.detail and any(
            locate(source, file.path)
            for each in result.detail
            if each.status == "failed"
            for file in each.attachments
            if file.path
        ):
            results[index] = result._replace(detail=_with_digests(source, result.detail, problems))
    return problems


def _with_digests(
    source: Source, attempts: tuple[Attempt, ...], problems: list[str]
) -> tuple[Attempt, ...]:
    from flaketui.traces import digest_trace

    scrubs, done = [], []
    for attempt in attempts:
        if attempt.status == "failed":
            files = {each: locate(source, each.path) for each in attempt.attachments if each.path}
            if (trace := attempt.trace) and (file := files[trace]):
                try:
                    digest, scrub = digest_trace(file)
                    scrubs.append(scrub)
                    attempt = attempt._replace(digest=digest.dumps())
                except (ReportError, OSError) as error:
                    reason = unreadable_reason(error)
                    problems.append(one_line(f"{trace.path} has no digest: {reason}."))
            kept = {
                each: one_line(str(file)) for each, file in files.items() if file and source.path
            }
            attempt = attempt._replace(
                attachments=tuple(
                    each._replace(found=kept.get(each)) for each in attempt.attachments
                )
            )
        done.append(attempt)
    # A trace knows which text was a password, and the report's messages may echo it.
    for scrub in scrubs:
        done = [each._replace(message=each.message and scrub(each.message)) for each in done]
    return tuple(done)


def locate(source: Source, named: str) -> Path | None:
    """The path's longest tail that is a file in the imported folder, nearest the report first."""
    if source.root is None:
        return None
    # Reports list thousands of files that are not there, so only a folder's listing is consulted
    # until the first part of a tail is found in it.
    if source.listings is None:
        source.listings = _listings(source.root.resolve(), source.file.parent.resolve())
    parts = [part for part in named.split("/") if part not in ("", ".", "..")]
    # A name alone, such as trace.zip, could be any test's.
    starts = range(max(len(parts) - 12, 0), max(len(parts) - 1, min(len(parts), 1)))
    for folder, names in source.listings.items():
        for start in starts:
            if parts[start].casefold() in names:
                with suppress(OSError, RuntimeError):
                    file = Path(folder, *parts[start:]).resolve(strict=True)
                    if file.is_relative_to(source.root.resolve()) and file.is_file():
                        return file
    return None


def _listings(root: Path, home: Path) -> dict[str, set[str]]:
    folders = [*(each for each in (home, *home.parents) if each.is_relative_to(root)), root]
    listings = {}
    for folder in dict.fromkeys(folders):
        with suppress(OSError):
            listings[str(folder)] = {name.casefold() for name in os.listdir(folder)}  # noqa: PTH208
    return listings
