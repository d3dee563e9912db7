"""The stored answers of hunts."""

from collections.abc import Iterator

from flaketui.history.selection import Selection
from flaketui.views.tests import IDENTITY
from flaketui.views.view import Json


def hunt_records(selection: Selection) -> Iterator[Json]:
    for row in selection.tests:
        if row.hunt:
            identity = {name: value(row) for name, value in IDENTITY.items()}
            yield {**identity, **row.hunt.public(), "same_error": row.hunt_fits}
