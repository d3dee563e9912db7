"""What a traced attempt did and when: the test's calls, the page's requests and its changes.

Times are milliseconds from the test's first call. Kinds are stored as numbers, so that replacing
a secret or a term in the stored text cannot damage them.
"""

import re
from enum import IntEnum
from typing import Self

import msgspec


class Role(IntEnum):
    STEP = 0
    NAVIGATION = 1
    INPUT = 2
    READ = 3
    """Asks the page or the server once."""
    SLEEP = 4
    WAIT = 5
    """Retries until something holds, as a web-first assertion does."""
    CHECK = 6
    """Asserts on a value that the test already has."""


class Resource(IntEnum):
    DATA = 0
    SCRIPT = 1
    DOCUMENT = 2


class Call(msgspec.Struct, frozen=True, omit_defaults=True):
    role: Role
    name: str
    start: int
    at: int
    """When it reached the page. An input may wait a long time for its target first."""
    end: int
    target: str = ""
    place: str = ""
    """Its file and line in the test."""
    failed: bool = False
    covered_by: str = ""
    """The element that took the click, or may have done so if the click was forced."""

    def __str__(self) -> str:
        if self.role == Role.SLEEP:
            return f"sleep of {self.target}" if self.target else "sleep"
        if self.role == Role.NAVIGATION or not self.target:
            return f"{self.name}({self.target})"
        return f"{self.name}() on {self.target}"


class Request(msgspec.Struct, frozen=True, omit_defaults=True):
    method: str
    url: str
    """Without the origin, if that is the one under test."""
    start: int
    end: int | None = None
    """None if it was never answered."""
    status: int | None = None
    resource: Resource = Resource.DATA
    operation: str = ""
    """GraphQL's name for it."""
    failure: str = ""
    answer: int | None = None
    """One byte of the body's checksum: enough to tell two answers apart, but not to guess one."""
    poll: bool = False

    def __str__(self) -> str:
        return f"{self.method} {self.url} {self.operation}".strip()

    @property
    def own(self) -> bool:
        return self.url.startswith("/")

    @property
    def path(self) -> str:
        return re.sub(r"^\w+://[^/]*", "", self.url).partition("?")[0]

    @property
    def pattern(self) -> str:
        """Its method and path, with ids masked as a hunt's Playwright adapter masks them."""
        masked = re.sub(r"(?<=/)(?:\d+|(?=[^/]*\d)[\w-]{16,})(?=/|$)", "*", self.path)
        return f"{self.method} {masked}"

    @property
    def route(self) -> str:
        return f"{self.pattern} {self.operation}".strip()

    @property
    def writes(self) -> bool:
        return self.method not in ("GET", "HEAD")

    @property
    def broke(self) -> bool:
        """The server or the connection failed. A refusal, such as a 404, is an answer."""
        return bool(self.failure) or self.status in (408, 429) or (self.status or 0) >= 500

    def is_pending(self, moment: int) -> bool:
        return self.end is None or self.end > moment


class PageChange(msgspec.Struct, frozen=True, omit_defaults=True):
    """Playwright looks at the page only around calls, so it happened between `since` and `at`."""

    since: int
    at: int
    shown: tuple[str, ...] = ()
    """Text in quotes, and elements as their opening tags."""
    gone: tuple[str, ...] = ()
    undoes: int | None = None
    """The index of the call whose effect was lost."""
    cleared: bool = False
    """What was lost is a field's value."""


class ThrownError(msgspec.Struct, frozen=True):
    at: int
    text: str


class TraceTimeline(msgspec.Struct, frozen=True, omit_defaults=True):
    started_at: int | None = None
    """By the wall clock, to line it up with other tests."""
    calls: tuple[Call, ...] = ()
    requests: tuple[Request, ...] = ()
    changes: tuple[PageChange, ...] = ()
    errors: tuple[ThrownError, ...] = ()
    shortened: bool = False
    """Its earliest requests were left out."""
    streams: tuple[str, ...] = ()
    """The paths of the page's WebSockets and event streams."""

    def dumps(self) -> str:
        return msgspec.json.encode(self).decode()

    @classmethod
    def loads(cls, text: str | None) -> Self | None:
        """None for text that is no timeline, since another machine may have written it."""
        try:
            return msgspec.json.decode(text, type=cls) if text else None
        except msgspec.MsgspecError:
            return None
