"""The images that Playwright attaches when `toHaveScreenshot` fails."""

import base64
import json
import re
import struct
from collections.abc import Iterator
from contextlib import suppress

from flaketui.ingest.attachments import locate
from flaketui.ingest.sources import Source
from flaketui.model import TITLE_SEPARATOR, Attempt, Entry
from flaketui.screens import MAX_IMAGE_BYTES, Images, Screen, keepable, media_type

_SIDE = re.compile(r"(.+)-(expected|actual|diff)(\.(?:png|jpe?g))")
_ALLURE_DIFF = "application/vnd.allure.image.diff"


def screenshots_in(source: Source, entry: Entry) -> Iterator[tuple[Screen, Images]]:
    for result in entry.results:
        for attempt in result.detail:
            if attempt.attachments and attempt.status == "failed":
                where = entry.receipt.facts.applied_to(result.environment).project
                parts = (where and f"[{where}]", result.test.file, result.test.title)
                for name, images in _images(source, attempt).items():
                    about = TITLE_SEPARATOR.join(filter(None, parts))
                    screen = Screen(about, name, entry.receipt.begins, "changed")
                    measured = _measured(screen, images, attempt.message or "")
                    yield measured._replace(test_id=result.test.test_id), images


def _images(source: Source, attempt: Attempt) -> dict[str, Images]:
    found: dict[str, dict[str, bytes | None]] = {}
    for each in attempt.attachments:
        if side := _SIDE.fullmatch(each.name):
            # The baseline may have moved on since, so the copy beside the diff comes first.
            paths = [other.path or "" for other in attempt.attachments if "-actual." in other.name]
            copies = [f"{path.rpartition('/')[0]}/{each.name}" for path in paths[:1]]
            image = next(
                filter(None, (keepable(_content(source, p)) for p in (*copies, each.path))), None
            )
            found.setdefault(side[1] + side[3], {})[side[2]] = image
        elif each.content_type == _ALLURE_DIFF:
            with suppress(ValueError, KeyError, TypeError, AttributeError):
                urls = json.loads(_content(source, each.path))
                found[f"{each.name}.png"] = {
                    side: keepable(base64.b64decode(urls[side].partition(",")[2]))
                    for side in Images._fields
                }
    return {name: Images(**sides) for name, sides in found.items() if "actual" in sides}


def _content(source: Source, path: str | None) -> bytes:
    with suppress(OSError):
        if file := locate(source, path or ""):
            return file.read_bytes() if file.stat().st_size <= 4 * MAX_IMAGE_BYTES else b""
    return b""


def _measured(screen: Screen, images: Images, message: str) -> Screen:
    """In Playwright's own figures, which follow the project's tolerance."""
    # Soft assertions put several screenshots in one message.
    parts = re.split(r"\n(?=Error: )", message)
    said = next((each for each in parts if f"Snapshot: {screen.name}" in each), message)
    if "snapshot doesn't exist" in said:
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
