"""Requests to GitHub, with its paging, rate limits and redirects."""

import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import httpx

from flaketui.errors import GitHubError
from flaketui.text import one_line

PAGE_SIZE = 100
_TRIES = 5
_CLOUD_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN")
_SERVER_TOKENS = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_NEXT_STEPS = {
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
    """As `gh` names it."""
    try:
        host = httpx.URL(url).netloc.decode()
    except (httpx.InvalidURL, UnicodeError):
        raise GitHubError(f"{url!r} is not an address: check the host") from None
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
    raise GitHubError(
        f"there is no token for {host}: set {' or '.join(names) or 'GH_TOKEN'} to one, "
        f"or run `gh auth login --hostname {host}`"
    )


def _login_token(variables: Mapping[str, str], host: str) -> str | None:
    # Given the variables, gh would answer with a token that was just passed over.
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


class GitHub:
    def __init__(
        self,
        url: str,
        token: str | None,
        patience_s: float = 0,
        tell: Callable[[str], None] = lambda _: None,
    ) -> None:
        """`patience_s` is the longest that it waits out a rate limit."""
        if token and not (token.isascii() and token.isprintable()):
            raise GitHubError("the GitHub token has characters that no token has: set it again")
        headers = {
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
            "User-Agent": "flaketui",
        }
        if token:
            headers["Authorization"] = f"Bearer {token}"
        # httpx drops the Authorization header when a redirect leaves the origin.
        self._http = httpx.Client(base_url=url, headers=headers, follow_redirects=True, timeout=30)
        self.host = self._http.base_url.host
        self._patience_s, self._tell = patience_s, tell

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def json(self, method: str, path: str, **options: Any) -> Any:
        with self.stream(method, path, **options) as response:
            return _body(response)

    def pages(self, path: str, **parameters: object) -> Iterator[Any]:
        address: str | None = path
        query: dict[str, object] | None = {**parameters, "per_page": PAGE_SIZE}
        while address:
            with self.stream("GET", address, params=query) as response:
                body, address, query = (
                    _body(response),
                    response.links.get("next", {}).get("url"),
                    None,
                )
            yield body
            if address and not address.startswith(str(self._http.base_url.join("/"))):
                raise GitHubError(
                    "GitHub's next page is on another host, which must not get the token"
                )

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            for tries in range(1, _TRIES + 1):
                with self._http.stream(method, path, **options) as response:
                    if response.is_success:
                        yield response
                        return
                    wait = _wait_for(response, tries, repeatable=method == "GET")
                    if wait is None or wait > self._patience_s or tries == _TRIES:
                        raise _refusal(response, wait)
                self._tell(f"GitHub answered {response.status_code}: trying again in {wait:.0f} s.")
                time.sleep(wait)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise GitHubError(
                f"{self.host} cannot be reached ({type(error).__name__}): "
                "check the network and try again"
            ) from None


def _body(response: httpx.Response) -> Any:
    try:
        response.read()
        return response.json()
    except ValueError:
        raise GitHubError(
            f"{response.url.host} did not answer as GitHub's API does: check the host"
        ) from None


def _wait_for(response: httpx.Response, tries: int, repeatable: bool) -> float | None:
    """As GitHub's docs ask: retry-after, else the reset time, else a minute and growing."""
    headers, status = response.headers, response.status_code
    if status in (403, 429):
        if headers.get("retry-after", "").isdecimal():
            return int(headers["retry-after"])
        if (
            headers.get("x-ratelimit-remaining") == "0"
            and headers.get("x-ratelimit-reset", "").isdecimal()
        ):
            return max(int(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
        if status == 429 or b"rate limit" in response.read():
            return 60.0 * tries
    return tries - 1 if status >= 500 and repeatable else None


def _refusal(response: httpx.Response, wait: float | None) -> GitHubError:
    status = response.status_code
    step = _NEXT_STEPS.get(status, "try again later")
    if wait and status < 500:
        step = f"its rate limit is used up, so repeat the command in {wait / 60 + 1:.0f} minutes"
    # Never the whole address: a download's is signed.
    asked = (response.history[0] if response.history else response).request.url.path
    return GitHubError(one_line(f"GitHub answered {status} for {asked}: {step}"), status)
