"""The evidence that failed attempts leave in files: traces, screenshots and output.

Reports name these files by their paths on the machine that ran the tests. This module finds them,
digests the traces, and keeps copies of the kinds that flaketui.toml asks for.
"""

import base64
import hashlib
import json
import os
import re
import struct
from collections.abc import Collection, Iterator
from contextlib import suppress
from operator import attrgetter
from pathlib import Path, PurePosixPath

from flaketui.errors import ReportError
from flaketui.ingest.discover import ReportFile, unreadable_reason
from flaketui.ingest.passing_traces import worth_comparing
from flaketui.model import Attachment, Attempt, ReportRecord, Result
from flaketui.redaction import clean_message
from flaketui.screens import MAX_IMAGE_BYTES, Images, Screen, keepable, media_type
from flaketui.store.files import KeptFile
from flaketui.text import TITLE_SEPARATOR, one_line, shorten

MOST_OUTPUT = 16_000
MOST_BYTES = {"screenshots": 5 * 2**20, "traces": 50 * 2**20}
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")

_ACTUAL = re.compile(r"(.+)-actual(\.(?:png|jpe?g))$")
_ABOUT_AN_IMAGE = re.compile(
    r"pixels \(ratio|Expected an image|snapshot doesn't exist|two consecutive"
)
_ALLURE_DIFF = "application/vnd.allure.image.diff"


def attach_evidence(source: ReportFile, results: list[Result]) -> list[str]:
    """Adds trace digests, timelines and attachment locations to the results, in place. Returns a
    message for each trace that could not be read."""
    problems: list[str] = []
    failing = [
        index
        for index, result in enumerate(results if source.root else ())
        if result.outcome in ("failed", "flaky")
        and any(
            locate(source, file.path)
            for each in result.detail
            for file in each.attachments
            if file.path
        )
    ]
    for index in (*failing, *worth_comparing(results, failing)):
        detail = _with_digests(source, results[index].detail, problems)
        results[index] = results[index]._replace(detail=detail)
    return problems


def _with_digests(
    source: ReportFile, attempts: tuple[Attempt, ...], problems: list[str]
) -> tuple[Attempt, ...]:
    from flaketui.traces import digest_trace

    scrubs, done = [], []
    for attempt in attempts:
        failed, trace = attempt.status == "failed", attempt.trace
        if attempt.status != "skipped" and trace and (file := locate(source, trace.path or "")):
            try:
                digest, scrub, timeline = digest_trace(file)
                scrubs.append(scrub)
                attempt = attempt._replace(
                    digest=digest.dumps() if failed else None, timeline=timeline.dumps()
                )
            except (ReportError, OSError) as error:
                reason = unreadable_reason(error)
                problems.append(one_line(f"{trace.path} has no digest: {reason}."))
        if failed:
            files = {each: locate(source, each.path) for each in attempt.attachments if each.path}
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


def locate(source: ReportFile, named: str) -> Path | None:
    """Finds a file that a report names by its path on another machine.

    It returns the longest suffix of the path that exists in the imported folder, searching from the
    report's own folder upwards.
    """
    if source.root is None:
        return None
    # Reports list thousands of files that are not there. To save system calls, a suffix is tried
    # only if its first part is in a folder's cached listing.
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


def _listings(root: Path, report_folder: Path) -> dict[str, set[str]]:
    folders = [
        *(each for each in (report_folder, *report_folder.parents) if each.is_relative_to(root)),
        root,
    ]
    listings = {}
    for folder in dict.fromkeys(folders):
        with suppress(OSError):
            listings[str(folder)] = {name.casefold() for name in os.listdir(folder)}  # noqa: PTH208
    return listings


class EvidenceKeeper:
    """Copies the output, screenshots and traces of failed attempts, for the given kinds."""

    def __init__(self, kinds: Collection[str]) -> None:
        self.kinds = kinds
        self.too_large: list[str] = []
        self._files: dict[str, KeptFile] = {}

    def keep(self, source: ReportFile, results: list[Result], at: int) -> list[KeptFile]:
        """Updates the results in place, and returns the files to store with them."""
        self._files, self.too_large = {}, []
        for index, result in enumerate(results if self.kinds else ()):
            if result.detail:
                detail = tuple(self._attempt(source, each, at) for each in result.detail)
                results[index] = result._replace(detail=detail)
        return list(self._files.values())

    def _attempt(self, source: ReportFile, attempt: Attempt, at: int) -> Attempt:
        if attempt.status != "failed":
            return attempt._replace(output=None)
        # Redact before shortening, since a cut could separate a secret from the name that marks it.
        output = shorten(clean_message(attempt.output), MOST_OUTPUT) if attempt.output else None
        attachments = tuple(self._attachment(source, each, at) for each in attempt.attachments)
        return attempt._replace(output=output or None, attachments=attachments)

    def _attachment(self, source: ReportFile, attachment: Attachment, at: int) -> Attachment:
        kind = kind_of(attachment)
        if kind and kind in self.kinds and (file := locate(source, attachment.path or "")):
            with suppress(OSError):
                if file.stat().st_size > MOST_BYTES[kind]:
                    limit = MOST_BYTES[kind] // 2**20
                    self.too_large.append(f"{attachment.path} was not kept: it is over {limit} MB.")
                    return attachment
                content = file.read_bytes()
                content_hash = hashlib.sha256(content).hexdigest()[:32]
                self._files[content_hash] = KeptFile(content_hash, at, content)
                return attachment._replace(kept=content_hash)
        return attachment


def kind_of(attachment: Attachment) -> str | None:
    if attachment.name == "trace":
        return "traces"
    return (
        "screenshots"
        if PurePosixPath(attachment.path or "").suffix.lower() in _IMAGE_SUFFIXES
        else None
    )


def screenshots_in(
    source: ReportFile, record: ReportRecord, results: list[Result]
) -> Iterator[tuple[Screen, Images]]:
    """The failed screenshot comparisons in the results, each with its images."""
    for result in filter(attrgetter("detail"), results):
        for attempt in result.detail:
            if attempt.status == "failed" and (found := _images(source, attempt)):
                where = record.metadata.applied_to(result.environment).project
                parts = (where and f"[{where}]", result.test.file, result.test.title)
                about = TITLE_SEPARATOR.join(filter(None, parts))
                # Soft assertions put several in one message, in the order of their images.
                errors = re.split(r"\n(?=Error: )", attempt.message or "")
                image_errors = list(filter(_ABOUT_AN_IMAGE.search, errors))
                for number, (name, images) in enumerate(found.items()):
                    screen = Screen(about, name, record.begins, "changed")
                    screen = screen._replace(test_id=result.test.test_id)
                    error = image_errors[number] if len(image_errors) == len(found) else ""
                    yield _measured(screen, images, error), images


def _images(source: ReportFile, attempt: Attempt) -> dict[str, Images]:
    paths = {each.name: each.path or "" for each in attempt.attachments}
    found = {}
    for each in attempt.attachments:
        if name := _ACTUAL.fullmatch(each.name):
            expected, actual, diff = (
                paths.get(name.expand(rf"\1-{side}\2")) for side in Images._fields
            )
            # The baseline may have changed since, so prefer the copy that is beside the diff.
            copy = _ACTUAL.sub(r"\1-expected\2", actual or "")
            kept = _content(source, copy) if copy != actual else b""
            sides = (
                kept or _content(source, expected),
                _content(source, actual),
                _content(source, diff),
            )
            found[name[1] + name[2]] = Images(*map(keepable, sides))
        elif each.content_type == _ALLURE_DIFF:
            with suppress(ValueError, KeyError, TypeError, AttributeError):
                urls = json.loads(_content(source, each.path))
                images = (base64.b64decode(urls[side].partition(",")[2]) for side in Images._fields)
                found[f"{each.name}.png"] = Images(*map(keepable, images))
    return found


def _content(source: ReportFile, path: str | None) -> bytes:
    with suppress(OSError):
        if file := locate(source, path or ""):
            return file.read_bytes() if file.stat().st_size <= 4 * MAX_IMAGE_BYTES else b""
    return b""


def _measured(screen: Screen, images: Images, error: str) -> Screen:
    """Adds the pixel counts from Playwright's error, which follow the project's tolerance."""
    if "snapshot doesn't exist" in error and not images.diff:
        return screen._replace(verdict="new")
    count = re.search(r"(\d{1,9}) pixels \(ratio", error)
    sizes = re.search(r"image (\d+)px by (\d+)px, received (\d+)px by (\d+)px", error)
    png = images.diff or images.actual or b""
    whole = len(png) > 24 and media_type(png) == "image/png"
    width, height = struct.unpack(">II", png[16:24]) if whole else (0, 0)
    return screen._replace(
        changed_pixels=int(count[1]) if count else None,
        pixels=width * height if 0 < width * height < 2**32 else None,
        note=sizes.expand(r"size \1×\2 → \3×\4") if sizes else None,
    )
