"""What is kept of a Playwright trace: observations, with no conclusion drawn yet."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

Phase = Literal["earlier", "load", "action"]
"""On an earlier page, while the last page loaded, or after the test's last interaction."""


@dataclass(frozen=True, slots=True)
class BadRequest:
    method: str
    url: str
    status: int | None
    failure: str | None
    """Why there is no status."""
    kind: str
    """page for the page in view; else document, fetch, script, image and so on."""
    own: bool
    """To the origin under test."""
    phase: Phase
    body: str | None = None
    times: int = 1
    recovered: bool = False
    """The same request succeeded later."""

    def __str__(self) -> str:
        times = f" ({self.times} times)" if self.times > 1 else ""
        return f"{self.method} {self.url} → {self.status or self.failure}{times}"


@dataclass(frozen=True, slots=True)
class PageError:
    text: str
    uncaught: bool
    own: bool
    phase: Phase


@dataclass(frozen=True, slots=True)
class Lookalike:
    """An element that may be what a locator was meant to find."""

    how: Literal["renamed", "role", "frame", "moved", "hidden", "only"]
    element: str
    likeness: float


@dataclass(frozen=True, slots=True)
class Digest:
    failing_action: str | None = None
    error: str | None = None
    selector: str | None = None
    console_errors: tuple[PageError, ...] = ()
    bad_requests: tuple[BadRequest, ...] = ()
    dom_excerpt: str | None = None
    page_url: str | None = None
    page_text: str | None = None
    """The start of what the page says, alerts first."""
    steps: tuple[str, ...] = ()
    """The names of the last actions before the failure."""
    lookalike: Lookalike | None = None
    seeks_typed_text: bool = False
    """The test looks for something that it typed in earlier."""
    writes: int = 0
    """Requests that changed something on the origin under test, and succeeded."""
    mocked: bool = False
    """The test answered some request itself."""
    dismissed_dialog: bool = False
    """The page asked for confirmation, and the test never accepted."""
    opened_tab: bool = False
    """The last interaction opened a page that the test never turned to."""

    def public(self) -> dict[str, object]:
        return {
            "failing_action": self.failing_action,
            "error": self.error,
            "selector": self.selector,
            "console_errors": [each.text for each in self.console_errors],
            "bad_requests": [
                {
                    "method": each.method,
                    "url": each.url,
                    "status": each.status,
                    "failure": each.failure,
                }
                for each in self.bad_requests
            ],
            "dom_excerpt": self.dom_excerpt,
            "page_url": self.page_url,
            "near_match": self.lookalike and self.lookalike.element,
        }

    def dumps(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False, separators=(",", ":"))

    @classmethod
    def loads(cls, text: str) -> Self:
        fields: dict[str, Any] = json.loads(text)
        fields["console_errors"] = tuple(PageError(**each) for each in fields["console_errors"])
        fields["bad_requests"] = tuple(BadRequest(**each) for each in fields["bad_requests"])
        fields["steps"] = tuple(fields["steps"])
        fields["lookalike"] = fields["lookalike"] and Lookalike(**fields["lookalike"])
        return cls(**fields)
