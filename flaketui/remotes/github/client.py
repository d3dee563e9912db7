"""Which GitHub to ask, and with which token."""

import subprocess
from collections.abc import Mapping
from typing import ClassVar

from flaketui.errors import ServiceError
from flaketui.remotes.api import Api, host_of

_CLOUD_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN")
_SERVER_TOKENS = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")


class GitHub(Api):
    service = "GitHub"
    headers: ClassVar = {
        "Accept": "application/vnd.github+json",
        "X-GitHub-Api-Version": "2022-11-28",
    }
    next_steps: ClassVar = {
        401: "the token is not valid there, so set a new one or run `gh auth login`",
        403: "give the token the permission that it lacks",
        404: "check the name, and that the token may see the repository",
    }


def api_url(variables: Mapping[str, str], host: str | None = None) -> str:
    if not host and variables.get("GITHUB_API_URL"):
        return variables["GITHUB_API_URL"].rstrip("/")
    host = host or variables.get("GH_HOST") or "github.com"
    if "://" in host:
        return host.rstrip("/")
    host = host.lower()
    # Enterprise Cloud has an api. host; Enterprise Server has a path.
    return (
        f"https://api.{host}"
        if host == "github.com" or host.endswith(".ghe.com")
        else f"https://{host}/api/v3"
    )


def _host_of(url: str) -> str:
    """The host's name as `gh` uses it."""
    host = host_of(url)
    return host.removeprefix("api.") if _is_cloud(host) else host


def _is_cloud(host: str) -> bool:
    return host in ("github.com", "api.github.com") or host.endswith(".ghe.com")


def token_names(variables: Mapping[str, str], url: str) -> list[str]:
    """The variables whose token is meant for this API, best first. The rules are those of `gh`,
    except that inside Actions the job's own token belongs to the host that runs the job."""
    host = _host_of(url)
    names = _CLOUD_TOKENS if _is_cloud(host) else _SERVER_TOKENS
    if not variables.get("GITHUB_API_URL"):
        return list(names)
    if _host_of(variables["GITHUB_API_URL"]) == host:
        return list(dict.fromkeys(names + _CLOUD_TOKENS))
    # Workflows often copy the job's token into GH_TOKEN.
    own = variables.get("GITHUB_TOKEN")
    return [
        name
        for name in names
        if name != "GITHUB_TOKEN" and not (own and variables.get(name) == own)
    ]


def find_token(variables: Mapping[str, str], url: str) -> str:
    names, host = token_names(variables, url), _host_of(url)
    given = (variables.get(name, "").strip() for name in names)
    if token := next(filter(None, given), None) or _login_token(variables, host):
        return token
    raise ServiceError(
        f"there is no token for {host}: set {' or '.join(names) or 'GH_TOKEN'} to one, "
        f"or run `gh auth login --hostname {host}`"
    )


def _login_token(variables: Mapping[str, str], host: str) -> str | None:
    # Hide the token variables, or gh would return a token that was just rejected for this host.
    tokens = _CLOUD_TOKENS + _SERVER_TOKENS
    try:
        return subprocess.run(
            ["gh", "auth", "token", "--hostname", host],
            env={name: value for name, value in variables.items() if name not in tokens},
            capture_output=True,
            text=True,
            timeout=10,
            check=True,
        ).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        return None
