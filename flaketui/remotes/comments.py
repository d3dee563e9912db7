"""Keeps one comment up to date for each pull request and workflow."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from flaketui.errors import NoAnswerError
from flaketui.remotes.api import Api

_TAG = "\n<!-- workflow "


class Thread(NamedTuple):
    """The comments of one pull or merge request."""

    api: Api
    name: str
    path: str
    edit: tuple[str, str]
    """The method that edits a comment, and the path that its id is added to."""
    is_ours: Callable[[Any], bool]


def post(thread: Thread, body: str, workflow: str | None) -> str:
    """The body's first line marks the comment as ours. Returns "Posted" or "Updated"."""
    try:
        return _post(thread, body, workflow)
    except NoAnswerError:
        # Listing the comments again shows whether the lost request had posted one.
        return _post(thread, body, workflow)


def _post(thread: Thread, body: str, workflow: str | None) -> str:
    marker = body.partition("\n")[0]
    # Without the tag, a green workflow would overwrite the comment of a red one.
    tag = f"{_TAG}{re.sub(r'[^A-Za-z0-9_.]', '_', workflow)} -->" if workflow else ""
    sent = {"body": body + tag}
    with thread.api.as_documented():
        for comment in thread.api.items(thread.path):
            text = comment.get("body") or ""
            fits = text.startswith(marker) and (tag in text or _TAG not in text)
            # Anyone can paste the marker, and a token that may write can edit anyone's comment.
            if fits and thread.is_ours(comment):
                method, path = thread.edit
                thread.api.json(method, f"{path}/{int(comment['id'])}", json=sent)
                return "Updated"
    thread.api.json("POST", thread.path, json=sent)
    return "Posted"
