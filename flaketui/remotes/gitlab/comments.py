"""Which merge request a job is about, and its comments, which GitLab calls notes."""

import re
from collections.abc import Mapping
from functools import cache

from flaketui.remotes.comments import Thread
from flaketui.remotes.gitlab.client import GitLab, project_path


def merge_request(variables: Mapping[str, str]) -> tuple[str | None, int | None]:
    """Its project and number. A fork's pipeline runs in another project than the request's."""
    project = variables.get("CI_MERGE_REQUEST_PROJECT_PATH") or variables.get("CI_PROJECT_PATH")
    if (number := variables.get("CI_MERGE_REQUEST_IID", "")).isdecimal():
        return project, int(number)
    # A branch's pipeline lists the requests that are open from it.
    only = re.fullmatch(r"([^,!]+)!(\d+)", variables.get("CI_OPEN_MERGE_REQUESTS", ""))
    return (only[1], int(only[2])) if only else (project, None)


def thread(gitlab: GitLab, project: str, number: int) -> Thread:
    own_id = cache(lambda: gitlab.json("GET", "/user")["id"])
    notes = f"{project_path(project)}/merge_requests/{number}/notes"
    return Thread(
        gitlab,
        f"{project}!{number}",
        notes,
        ("PUT", notes),
        lambda note: bool(note["author"]["id"] == own_id()),
    )
