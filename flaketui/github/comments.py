"""One comment a pull request, kept up to date."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from flaketui.errors import GitHubError
from flaketui.github.client import GitHub


def pull_request_number(variables: Mapping[str, str], branch: str | None) -> int | None:
    with suppress(OSError, ValueError, KeyError, TypeError, IndexError):
        event = json.loads(Path(variables["GITHUB_EVENT_PATH"]).read_bytes())
        request = event.get("pull_request") or event["workflow_run"]["pull_requests"][0]
        return int(request.get("number") or event["number"])
    match = re.search(r"\bpull/(\d+)", f"{variables.get('GITHUB_REF')} {branch}")
    return int(match[1]) if match else None


def post(github: GitHub, repository: str, number: int, body: str) -> str:
    """The body's first line marks the comment as ours. Returns "Posted" or "Updated"."""
    marker = body.partition("\n")[0]
    path = f"/repos/{repository}/issues/{number}/comments"
    try:
        marked = [
            each
            for page in github.pages(path)
            for each in page
            if (each.get("body") or "").startswith(marker)
        ]
        # Anyone can paste the marker, and a token that may write can edit anyone's comment.
        me = _own_login(github) if marked else None
        for comment in marked:
            user = comment.get("user") or {}
            if user.get("login") == me if me else user.get("type") != "User":
                github.json(
                    "PATCH",
                    f"/repos/{repository}/issues/comments/{int(comment['id'])}",
                    json={"body": body},
                )
                return "Updated"
    except (AttributeError, KeyError, TypeError, ValueError):
        raise GitHubError(
            "the list of comments is not shaped like GitHub's: check GITHUB_API_URL"
        ) from None
    github.json("POST", path, json={"body": body})
    return "Posted"


def _own_login(github: GitHub) -> str | None:
    """A workflow's token is nobody, and is refused this."""
    with suppress(GitHubError, KeyError, TypeError):
        return str(github.json("GET", "/user")["login"])
    return None
