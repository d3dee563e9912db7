"""Screenshots that differ, as data URLs."""

import base64
from typing import NamedTuple

from flaketui.screens import Screen, media_type
from flaketui.store.screens import images_of
from flaketui.views.screens import screens
from flaketui.views.selection import Selection

MOST_IMAGE_BYTES = 20 * 2**20


class Picture(NamedTuple):
    screen: Screen
    images: dict[str, str] | None
    """By side: diff, actual or expected. None once the report's images are over the size limit."""


def pictures_of(selection: Selection) -> list[Picture]:
    pictures, size = [], 0
    for screen in screens(selection):
        urls = None
        if size < MOST_IMAGE_BYTES:
            images = images_of(selection.snapshot.source.store, screen)
            size += sum(len(each or b"") for each in images)
            urls = {
                side: f"data:{media_type(image)};base64,{base64.b64encode(image).decode()}"
                for side, image in images._asdict().items()
                if image and media_type(image)
            }
        pictures.append(Picture(screen, urls))
    return pictures
