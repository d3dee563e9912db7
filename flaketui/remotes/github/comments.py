"""Which pull request a job is about, and its comments."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from flaketui.errors import ServiceError
from flaketui.remotes.comments import Thread
from flaketui.remotes.github.client import GitHub
from flaketui.remotes.github.events import Event


def pull_request_number(variables: Mapping[str, str], branch: str | None) -> int | None:
    """The pull request's number, from the event, the ref or the run's branch."""
    number = Event.read(variables.get("GITHUB_EVENT_PATH")).number
    for text in (f"pull/{number}", variables.get("GITHUB_REF"), branch):
        if match := re.fullmatch(r"(?:refs/)?pull/(\d+)(?:/merge|/head)?", text or ""):
            return int(match[1])
    return None


def pull_request_at(github: GitHub, repository: str, branch: str, commit: str) -> int:
    """The one whose head is still that commit of that branch.

    A workflow run's own `pull_requests` need not have started it, and are empty for a fork.
    """
    head = branch if ":" in branch else f"{repository.partition('/')[0]}:{branch}"
    with github.as_documented():
        listed = github.items(f"/repos/{repository}/pulls", state="open", head=head)
        numbers = [int(each["number"]) for each in listed if each["head"]["sha"] == commit]
    if len(numbers) != 1:
        many = "several open pull requests have" if numbers else "no open pull request has"
        raise ServiceError(f"{many} {commit[:7]} of {head} as its head, so name one with --pr")
    return numbers[0]


def thread(github: GitHub, repository: str, number: int) -> Thread:
    @cache
    def own_login() -> str | None:
        """The token's user. None for a workflow's token, which has no user and may not ask."""
        with suppress(ServiceError, KeyError, TypeError):
            return str(github.json("GET", "/user")["login"])
        return None

    def is_ours(comment: Any) -> bool:
        user = comment.get("user") or {}
        return bool(user.get("login") == own_login() if own_login() else user.get("type") != "User")

    issues = f"/repos/{repository}/issues"
    edit = "PATCH", f"{issues}/comments"
    return Thread(github, f"{repository}#{number}", f"{issues}/{number}/comments", edit, is_ours)
