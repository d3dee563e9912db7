"""Requests to a CI service's REST API, with its paging, rate limits and redirects."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

import httpx

from flaketui import network
from flaketui.errors import FlaketuiError, NoAnswerError, ServiceError
from flaketui.text import one_line

PAGE_SIZE = 100
_TRIES = 5
_CONNECTION_TRIES = 3
_Read = TypeVar("_Read")


@dataclass
class Budget:
    requests: float = inf
    """How many more may be sent."""
    reserve: int = 0
    """How much of the hourly rate limit to leave."""


class Api:
    """The shared client. GitHub and GitLab handle tokens, paging and rate limits in the same
    way."""

    service: ClassVar[str]
    headers: ClassVar[Mapping[str, str]] = {}
    next_steps: ClassVar[Mapping[int, str]]
    """What the user can do about each status."""

    def __init__(
        self,
        url: str,
        token: str | None,
        patience_s: float = 0,
        tell: Callable[[str], None] = lambda _: None,
    ) -> None:
        """`patience_s` is the longest that it waits out a rate limit."""
        if token and not (token.isascii() and token.isprintable()):
            raise ServiceError(
                f"the {self.service} token contains invalid characters: set it again"
            )
        headers = {**self.headers, "User-Agent": "flaketui"}
        if token:
            # httpx drops this header when a redirect leaves the origin. It would pass on
            # GitLab's own PRIVATE-TOKEN header to the host that stores the artifacts.
            headers["Authorization"] = f"Bearer {token}"
        try:
            self._http = httpx.Client(
                base_url=url, headers=headers, follow_redirects=True, timeout=30
            )
        except network.SETUP_ERRORS as error:
            raise ServiceError(network.setup_advice(error)) from None
        self.budget = Budget()
        self._remaining: int | None = None
        self.host = self._http.base_url.host
        self._patience_s, self._tell = patience_s, tell

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def json(self, method: str, path: str, **options: Any) -> Any:
        return self._request(method, path, self._body, **options)

    def pages(self, path: str, **parameters: object) -> Iterator[Any]:
        address: str | None = path
        query: dict[str, object] | None = {**parameters, "per_page": PAGE_SIZE}
        while address:
            body, links = self._request(
                "GET", address, lambda page: (self._body(page), page.links), params=query
            )
            address, query = links.get("next", {}).get("url"), None
            yield body
            if address and not address.startswith(str(self._http.base_url.join("/"))):
                raise ServiceError(
                    f"{self.service}'s next page is on another host, which must not get the token"
                )

    def items(self, path: str, key: str | None = None, **parameters: object) -> list[Any]:
        """The items of all pages. If a page is an object, `key` names its list."""
        pages = self.pages(path, **parameters)
        return [each for page in pages for each in (page[key] if key else page)]

    def download(self, path: str, file: Path) -> None:
        def save(response: httpx.Response) -> None:
            with file.open("wb") as output:
                output.writelines(response.iter_bytes())

        try:
            self._request("GET", path, save)
        except OSError as error:
            raise FlaketuiError(
                f"{file.name}: {error.strerror}: free some disk space and pull again"
            ) from None

    @contextmanager
    def as_documented(self) -> Iterator[None]:
        """Turns an error while reading a response's fields into a `ServiceError`."""
        try:
            yield
        except (KeyError, TypeError, AttributeError, ValueError):
            raise ServiceError(
                f"the response does not look like {self.service}'s: check the host"
            ) from None

    def _request(
        self, method: str, path: str, read: Callable[[httpx.Response], _Read], **options: Any
    ) -> _Read:
        """`read` is part of each try, since a connection can drop in the middle of a body."""
        # A POST that got a 502, or no answer, may have been carried out all the same.
        repeatable = method != "POST"
        tries = 0
        while True:
            tries += 1
            self._spend()
            try:
                with self._http.stream(method, path, **options) as response:
                    self._note_rate_limit(response)
                    if response.is_success:
                        return read(response)
                    wait = _wait_for(response, tries, repeatable)
                    if wait is None or wait > self._patience_s or tries == _TRIES:
                        raise self._refusal(response, wait)
                    fault = f"{self.service} answered {response.status_code}"
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                fault = f"{self.host} cannot be reached ({type(error).__name__})"
                if not (repeatable and _may_be_passing(error)) or tries >= _CONNECTION_TRIES:
                    raise NoAnswerError(f"{fault}: {network.connection_advice(error)}") from None
                wait = tries - 1
            self._tell(f"{fault}: trying again in {wait:.0f} s.")
            time.sleep(wait)

    def _spend(self) -> None:
        budget = self.budget
        if budget.requests < 1:
            raise ServiceError(f"this build has used its share of {self.service}'s requests")
        if budget.reserve and self._remaining is not None and self._remaining <= budget.reserve:
            raise ServiceError(
                f"the last {self._remaining} requests of {self.service}'s rate limit are left "
                "for comments and other workflows"
            )
        budget.requests -= 1

    def _note_rate_limit(self, response: httpx.Response) -> None:
        """A download's limit is on the redirect, which is the API's own answer."""
        headers = (response.history[0] if response.history else response).headers
        if (remaining := headers.get("x-ratelimit-remaining", "")).isdecimal():
            self._remaining = int(remaining)

    def _body(self, response: httpx.Response) -> Any:
        try:
            response.read()
            return response.json()
        except ValueError:
            raise ServiceError(
                f"{response.url.host} did not answer as {self.service}'s API does: check the host"
            ) from None

    def _refusal(self, response: httpx.Response, wait: float | None) -> ServiceError:
        status = response.status_code
        step = self.next_steps.get(status, "try again later")
        if wait and status < 500:
            minutes = f"{wait / 60 + 1:.0f}"
            step = f"its rate limit is used up, so repeat the command in {minutes} minutes"
        # Show only the path, since a download's URL includes a signature.
        asked = (response.history[0] if response.history else response).request.url.path
        message = f"{self.service} answered {status} for {asked}: {step}"
        return ServiceError(one_line(message), status)


def host_of(url: str) -> str:
    """The URL's host, with its port if it has one."""
    try:
        return httpx.URL(url).netloc.decode()
    except (httpx.InvalidURL, UnicodeError):
        raise ServiceError(f"{url!r} is not an address: check the host") from None


def _may_be_passing(error: Exception) -> bool:
    lost = httpx.NetworkError, httpx.TimeoutException, httpx.RemoteProtocolError
    return isinstance(error, lost) and not network.is_untrusted_certificate(error)


def _wait_for(response: httpx.Response, tries: int, repeatable: bool) -> float | None:
    """Seconds to wait before retrying, as GitHub's docs ask: retry-after, else the reset time, else
    a minute that grows with each try."""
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
