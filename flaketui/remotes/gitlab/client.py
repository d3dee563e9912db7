"""Which GitLab to ask, and with which token."""

import re
from collections.abc import Generator, Mapping
from typing import ClassVar
from urllib.parse import quote

import httpx

from flaketui.errors import ServiceError
from flaketui.remotes.api import Api, host_of

_SET_TOKEN = "set GITLAB_TOKEN to an access token"
# What GitLab lets a job's own token read, of all that flaketui asks for.
_OPEN_TO_JOBS = re.compile(r"/(?:pipelines/\d+/jobs|jobs/\d+/artifacts|merge_requests/\d+)$")


class GitLab(Api):
    service = "GitLab"
    next_steps: ClassVar = {
        401: f"{_SET_TOKEN} that is valid there, since a job's own token is not enough",
        403: f"{_SET_TOKEN} with the scope read_api, or api to comment",
        404: f"check the project's path, and {_SET_TOKEN} that may see it",
    }

    def fall_back_on_job_token(self, variables: Mapping[str, str]) -> None:
        """With no access token, a job can still read its own pipeline's jobs and artifacts."""
        token, home = variables.get("CI_JOB_TOKEN"), variables.get("CI_API_V4_URL", "")
        is_own_host = host_of(home) == host_of(str(self._http.base_url))
        if token and is_own_host and "Authorization" not in self._http.headers:
            self._http.auth = _JobToken(token)


class _JobToken(httpx.Auth):
    """Sent only after a refusal, since an older GitLab rejects it where it would answer anybody."""

    def __init__(self, token: str) -> None:
        self._token = token

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        response = yield request
        if response.status_code in (401, 403, 404) and _OPEN_TO_JOBS.search(request.url.path):
            request.headers["Authorization"] = f"Bearer {self._token}"
            yield request


def api_url(variables: Mapping[str, str], host: str | None = None) -> str:
    host = host or variables.get("CI_API_V4_URL") or variables.get("GITLAB_HOST") or "gitlab.com"
    address = host if "://" in host else f"https://{host}"
    return f"{address.rstrip('/').removesuffix('/api/v4')}/api/v4"


def find_token(variables: Mapping[str, str], url: str) -> str | None:
    """A public project can be read with none."""
    token = variables.get("GITLAB_TOKEN", "").strip()
    token_host, host = host_of(api_url(variables, variables.get("GITLAB_HOST"))), host_of(url)
    if token and token_host != host:
        raise ServiceError(
            f"GITLAB_TOKEN is assumed to be for {token_host}, and is not sent to {host}: "
            f"if it is for {host}, set GITLAB_HOST to that"
        )
    return token or None


def project_path(project: str) -> str:
    """A project is its id, or its path with the groups."""
    return f"/projects/{quote(project, safe='')}"
