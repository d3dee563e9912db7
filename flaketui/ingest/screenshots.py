"""The images that Playwright attaches when `toHaveScreenshot` fails."""

import base64
import json
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from operator import attrgetter

from flaketui.ingest.attachments import locate
from flaketui.ingest.sources import Source
from flaketui.model import Attempt, ReportRecord, Result
from flaketui.screens import MAX_IMAGE_BYTES, Images, Screen, keepable, media_type
from flaketui.text import TITLE_SEPARATOR

_ACTUAL = re.compile(r"(.+)-actual(\.(?:png|jpe?g))$")
_ABOUT_AN_IMAGE = re.compile(
    r"pixels \(ratio|Expected an image|snapshot doesn't exist|two consecutive"
)
_ALLURE_DIFF = "application/vnd.allure.image.diff"


def screenshots_in(
    source: Source, record: ReportRecord, results: list[Result]
) -> Iterator[tuple[Screen, Images]]:
    for result in filter(attrgetter("detail"), results):
        for attempt in result.detail:
            if attempt.status == "failed" and (found := _images(source, attempt)):
                where = record.metadata.applied_to(result.environment).project
                parts = (where and f"[{where}]", result.test.file, result.test.title)
                about = TITLE_SEPARATOR.join(filter(None, parts))
                # Soft assertions put several in one message, in the order of their images.
                errors = re.split(r"\n(?=Error: )", attempt.message or "")
                said = list(filter(_ABOUT_AN_IMAGE.search, errors))
                for number, (name, images) in enumerate(found.items()):
                    screen = Screen(about, name, record.begins, "changed")
                    screen = screen._replace(test_id=result.test.test_id)
                    error = said[number] if len(said) == len(found) else ""
                    yield _measured(screen, images, error), images


def _images(source: Source, attempt: Attempt) -> dict[str, Images]:
    paths = {each.name: each.path or "" for each in attempt.attachments}
    found = {}
    for each in attempt.attachments:
        if name := _ACTUAL.fullmatch(each.name):
            expected, actual, diff = (
                paths.get(name.expand(rf"\1-{side}\2")) for side in Images._fields
            )
            # The baseline may have moved on since, so the copy beside the diff comes first.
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


def _content(source: Source, path: str | None) -> bytes:
    with suppress(OSError):
        if file := locate(source, path or ""):
            return file.read_bytes() if file.stat().st_size <= 4 * MAX_IMAGE_BYTES else b""
    return b""


def _measured(screen: Screen, images: Images, said: str) -> Screen:
    """In Playwright's own figures, which follow the project's tolerance."""
    if "snapshot doesn't exist" in said and not images.diff:
        return screen._replace(verdict="new")
    count = re.search(r"(\d{1,9}) pixels \(ratio", said)
    sizes = re.search(r"image (\d+)px by (\d+)px, received (\d+)px by (\d+)px", said)
    png = images.diff or images.actual or b""
    whole = len(png) > 24 and media_type(png) == "image/png"
    width, height = struct.unpack(">II", png[16:24]) if whole else (0, 0)
    return screen._replace(
        changed_pixels=int(count[1]) if count else None,
        pixels=width * height if 0 < width * height < 2**32 else None,
        note=sizes.expand(r"size \1×\2 → \3×\4") if sizes else None,
    )
