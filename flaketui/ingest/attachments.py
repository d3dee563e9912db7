"""Finds the files that a report names, though it was made elsewhere, and digests its traces."""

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
            each.attachments and each.status == "failed" for each in result.detail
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
    root, home = source.root.resolve(), source.file.parent.resolve()
    parts = [part for part in named.split("/") if part not in ("", ".", "..")]
    # A name alone, such as trace.zip, could be any test's.
    tails = [parts[start:] for start in range(max(len(parts) - 12, 0), max(len(parts) - 1, 1))]
    for folder in dict.fromkeys(
        [*(each for each in (home, *home.parents) if each.is_relative_to(root)), root]
    ):
        for tail in tails:
            try:
                file = folder.joinpath(*tail).resolve(strict=True)
            except (OSError, RuntimeError):
                continue
            if file.is_relative_to(root) and file.is_file():
                return file
    return None
