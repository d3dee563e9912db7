"""The page's errors and failed requests, and when each happened relative to the failing action."""

import re
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urlsplit

from flaketui.digest import BadRequest, PageError, Phase
from flaketui.traces.events import INTERACTIONS, NAVIGATIONS, Action, Json, Trace

MOST = 10
_PHASES = ("action", "load", "earlier")
_DECORATION = ("image", "font", "media", "ping", "manifest")
# A request that started less than this before the failure does not count as hanging.
_HANGING_MS = 400
_KINDS = {"empty": "fetch", "xhr": "fetch", "style": "stylesheet", "iframe": "document"}


class PageActivity:
    def __init__(
        self, trace: Trace, before: list[Action], ended: float, scrub: Callable[[str], str]
    ) -> None:
        self._trace, self._ended, self._scrub = trace, ended, scrub
        self._requests = [each for each in trace.requests if time_of(each) <= ended]
        pages = [each for each in _pages(trace) if time_of(each) <= ended]
        self._page = pages[-1] if pages else None
        self._loaded = time_of(pages[-1]) if pages else 0
        moves = [each for each in before if each.method in INTERACTIONS | NAVIGATIONS]
        self._acted = moves[-1].start if moves and moves[-1].method in INTERACTIONS else ended
        self._origin = site_under_test(trace)

    def _phase(self, time: float) -> Phase:
        if time >= self._acted and not self._acted < self._loaded < time:
            return "action"
        return "load" if time >= self._loaded else "earlier"

    def errors(self) -> tuple[PageError, ...]:
        found: dict[str, PageError] = {}
        for event in self._trace.messages:
            time = event.get("time", 0)
            if uncaught := event["type"] == "event":
                text = thrown_text(event)
                source = (event["params"]["error"].get("error") or {}).get("stack", "")
            else:
                text, source = event.get("text", ""), event.get("location", {}).get("url", "")
            # Skip the console message for a failed request, since the request itself has more
            # detail.
            if time <= self._ended and not text.startswith("Failed to load resource"):
                address = re.search(
                    r"https?://[^\s/]+", source.partition("\n")[2] if uncaught else source
                )
                text = self._scrub(text)[:300]
                found[text] = PageError(
                    text, uncaught, not address or self._is_own(address[0]), self._phase(time)
                )
        ranked = sorted(
            found.values(), key=lambda each: (not each.uncaught, _PHASES.index(each.phase))
        )
        return tuple(ranked[:MOST])

    def bad_requests(self) -> tuple[BadRequest, ...]:
        found: dict[tuple[str, str], BadRequest] = {}
        for entry in self._requests:
            name = entry["request"]["method"], entry["request"]["url"].partition("?")[0]
            if bad := self._bad(entry):
                found[name] = replace(bad, times=found[name].times + 1 if name in found else 1)
            elif name in found and entry["response"]["status"] > 0:
                found[name] = replace(found[name], recovered=True)
        ranked = sorted(
            found.values(),
            key=lambda each: (each.kind in _DECORATION, _PHASES.index(each.phase), not each.own),
        )
        return tuple(ranked[:MOST])

    def _bad(self, entry: Json) -> BadRequest | None:
        request, response = entry["request"], entry["response"]
        status, failure = response["status"], response.get("_failureText")
        if failure and "ERR_ABORTED" in failure and status < 400:
            return None  # the page moved on
        if status <= 0 and not failure:
            if self._ended - time_of(entry) < _HANGING_MS or kind_of(entry) in (
                "websocket",
                "eventsource",
            ):
                return None
            failure = "no answer"
        if status < 400 and not failure:
            return None
        body = " ".join(
            self._scrub(
                re.sub(r"(?s)<(script|style)\b.*?(?:</\1>|$)|<[^<>]*>", " ", entry.get("body", ""))
            ).split()
        )[:200]
        return BadRequest(
            self._scrub(request["method"])[:20],
            self._scrub(request["url"])[:300],
            status if status >= 400 else None,
            self._scrub(failure)[:100] if status < 400 else None,
            "page" if entry is self._page else kind_of(entry),
            self._is_own(request["url"]),
            self._phase(time_of(entry)),
            body or None,
        )

    def writes(self) -> int:
        return sum(
            each["request"]["method"] not in ("GET", "HEAD", "OPTIONS")
            and 200 <= each["response"]["status"] < 400
            and self._is_own(each["request"]["url"])
            for each in self._requests
        )

    def _is_own(self, url: str) -> bool:
        return self._origin in (None, site_of(url))


def thrown_text(event: Json) -> str:
    error = event["params"]["error"]
    thrown = error.get("error") or {"message": str(error.get("value"))}
    return f"{thrown.get('name') or 'Error'}: {thrown.get('message')}"


def site_under_test(trace: Trace) -> str | None:
    addresses = [each.get("baseURL") for each in trace.options]
    addresses += [each["request"]["url"] for each in _pages(trace)[:1]]
    return next(map(site_of, filter(None, addresses)), None)


def _pages(trace: Trace) -> list[Json]:
    """The requests for documents, other than those of frames."""
    framed = {frame for frame, each in trace.snapshots.items() if not each[0].get("isMainFrame")}
    return [
        each
        for each in trace.requests
        if kind_of(each) == "document" and each.get("_frameref") not in framed
    ]


def time_of(entry: Json) -> float:
    return float(entry.get("_monotonicTime") or 0)


def site_of(url: str) -> str:
    """The site that a URL belongs to. api.shop.example is part of shop.example, but on a local host
    each port is a separate service."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    if "." not in host or host.replace(".", "").isdigit():
        return parts.netloc
    labels = host.split(".")
    return ".".join(labels[-3:] if len(labels[-1]) == 2 and len(labels[-2]) <= 3 else labels[-2:])


def kind_of(entry: Json) -> str:
    """The request's resource type. Older traces omit it, so it is inferred from the headers."""
    headers = {
        each["name"].lower(): each["value"] for each in entry["request"].get("headers") or ()
    }
    accepted = headers.get("accept", "")
    guess = (
        "document"
        if accepted.startswith("text/html")
        else "image"
        if accepted.startswith("image/")
        else "fetch"
    )
    kind = str(entry.get("_resourceType") or headers.get("sec-fetch-dest") or guess)
    return _KINDS.get(kind, kind)
