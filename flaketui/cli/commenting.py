"""Posts a run's triage on its pull or merge request."""

import os
from contextlib import ExitStack

from flaketui.errors import ServiceError
from flaketui.model import Run
from flaketui.remotes import comments
from flaketui.remotes.github import client as github_client
from flaketui.remotes.github import comments as on_github
from flaketui.remotes.github.events import Event
from flaketui.remotes.gitlab import client as gitlab_client
from flaketui.remotes.gitlab import comments as on_gitlab

_PATIENCE_S = 5


def is_for_a_request() -> bool:
    """Whether this job belongs to a pull or merge request."""
    followed = Event.read(os.environ.get("GITHUB_EVENT_PATH")).followed
    return bool(
        on_github.pull_request_number(os.environ, None)
        or on_gitlab.merge_request(os.environ)[1]
        or (followed and followed.event == "pull_request")
    )


def post(
    body: str, run: Run, repository: str | None = None, pr: int | None = None, mr: int | None = None
) -> str:
    """Returns what happened, as a sentence. A comment is never worth a failed job."""
    try:
        with ExitStack() as cleanup:
            if mr or (os.environ.get("GITLAB_CI") and not pr):
                thread = _merge_request(cleanup, repository, mr)
            else:
                thread = _pull_request(cleanup, repository, pr, run.branch)
            return f"{comments.post(thread, body, run.workflow)} the comment on {thread.name}."
    except ServiceError as error:
        return f"No comment was posted: {error}."


def _pull_request(
    cleanup: ExitStack, repository: str | None, number: int | None, branch: str | None
) -> comments.Thread:
    repository = repository or os.environ.get("GITHUB_REPOSITORY")
    number = number or on_github.pull_request_number(os.environ, branch)
    event = Event.read(os.environ.get("GITHUB_EVENT_PATH"))
    if not repository or not (number or is_for_a_request()):
        raise ServiceError("this is no pull request's build, so name one with --repo and --pr")
    url = github_client.api_url(os.environ)
    token = github_client.find_token(os.environ, url)
    api = cleanup.enter_context(github_client.GitHub(url, token, _PATIENCE_S))
    head = event.branch or "", event.commit or ""
    return on_github.thread(
        api, repository, number or on_github.pull_request_at(api, repository, *head)
    )


def _merge_request(cleanup: ExitStack, project: str | None, number: int | None) -> comments.Thread:
    own_project, own_number = on_gitlab.merge_request(os.environ)
    project, number = project or own_project, number or own_number
    if not project or not number:
        raise ServiceError("this is no merge request's pipeline, so name one with --repo and --mr")
    url = gitlab_client.api_url(os.environ)
    if not (token := gitlab_client.find_token(os.environ, url)):
        raise ServiceError("set GITLAB_TOKEN to an access token with the scope api")
    api = cleanup.enter_context(gitlab_client.GitLab(url, token, _PATIENCE_S))
    return on_gitlab.thread(api, project, number)
