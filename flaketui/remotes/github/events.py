"""What started a workflow run, and what that means for the code that the run tested."""

import json
from pathlib import Path
from typing import NamedTuple

from flaketui.model import branch_name, commit_id
from flaketui.redaction import clean_name
from flaketui.remotes.branches import fork_branch

INDIRECT_EVENTS = ("pull_request_target", "workflow_run", "repository_dispatch", "issue_comment")
"""For these GitHub names the tip of the base or default branch, whatever the job tests."""


class Followed(NamedTuple):
    """The workflow run whose end started a `workflow_run` workflow."""

    id: str | None
    workflow: str | None
    event: str | None


class Event(NamedTuple):
    """The code that an event is about."""

    branch: str | None = None
    commit: str | None = None
    number: str | None = None
    """The pull request's number."""
    default_branch: str | None = None
    followed: Followed | None = None

    @classmethod
    def read(cls, path: str | None) -> "Event":
        """From the file that GITHUB_EVENT_PATH names, which a container may not have."""
        try:
            payload = json.loads(Path(path).read_bytes()) if path else None
        except (OSError, ValueError):
            payload = None

        def text(*keys: str) -> str | None:
            value = payload
            for key in keys:
                value = value.get(key) if isinstance(value, dict) else None
            return clean_name(str(value)) or None if isinstance(value, str | int) else None

        ours, default = text("repository", "full_name"), text("repository", "default_branch")
        if head := text("workflow_run", "head_branch"):
            source = text("workflow_run", "head_repository", "full_name")
            followed = Followed(
                text("workflow_run", "id"),
                workflow_file(text("workflow_run", "path")),
                text("workflow_run", "event"),
            )
            if followed.event in INDIRECT_EVENTS:
                return cls(default_branch=default, followed=followed)
            commit = commit_id(text("workflow_run", "head_sha"))
            return cls(branch_in(source, ours, head), commit, None, default, followed)
        head, source = (
            text("pull_request", "head", "ref"),
            text("pull_request", "head", "repo", "full_name"),
        )
        commented = text("issue", "pull_request", "url") and text("issue", "number")
        number = text("pull_request", "number") or commented
        return cls(branch_in(source, ours, head) if ours else None, None, number, default)


def branch_in(source: str | None, ours: str | None, branch: str | None) -> str | None:
    """The name of a branch of the repository `source`, which is null once a fork is deleted."""
    return branch_name(branch) if source == ours or not ours else fork_branch(source, branch)


def workflow_file(path: str | None) -> str | None:
    """The workflow's file name, which both a job's variables and the API give. The API's `name` may
    vary."""
    return clean_name((path or "").partition("@")[0].rpartition("/")[2]) or None
