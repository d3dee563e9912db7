"""Which GitLab to ask, and with which token."""

from collections.abc import Mapping
from typing import ClassVar
from urllib.parse import quote

from flaketui.errors import ServiceError
from flaketui.remotes.api import Api, host_of

_SET_TOKEN = "set GITLAB_TOKEN to an access token"


class GitLab(Api):
    service = "GitLab"
    next_steps: ClassVar = {
        401: f"{_SET_TOKEN} that is valid there, since a job's own token is not enough",
        403: f"{_SET_TOKEN} with the scope read_api, or api to comment",
        404: f"check the project's path, and {_SET_TOKEN} that may see it",
    }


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
