"""The requests that can take part in a race: no images, fonts, styles or beacons."""

import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from urllib.parse import urlsplit

from flaketui.trace_timeline import Request, Resource
from flaketui.traces.events import Json, Trace
from flaketui.traces.page_activity import kind_of, site_of, site_under_test, time_of

_RESOURCES = {
    "fetch": Resource.DATA, "script": Resource.SCRIPT, "document": Resource.DOCUMENT,
    "other": Resource.DATA,
}  # fmt: skip
_TELEMETRY = re.compile(
    r"(?i)analytic|telemetr|beacon|sentry|tagmanager|favicon|heartbeat"
    r"|/(?:collect|metrics|track(?:ing)?|pixel|logs?|ads?|ping|rum)\b"
)
_OPERATION = re.compile(r'"operationName":\s*"(\w{1,60})"|"query":\s*"\s*\w+ (\w{1,60})')
_LONG_POLL = re.compile(r"(?i)/(?:(?:long-?)?poll(?:ing)?|wait|listen|watch|socket\.io)/?$")
_SHORTEST_POLL_MS = 100
_LONG_POLL_MS = 1000
_KEPT_OF_A_POLL = 3
_MOST_STREAMS = 2
_RECEIPT_BYTES = 32
_PACKET_BYTES = 1400
_LONGEST_LAG_MS = 200


def requests_of(
    trace: Trace, inputs: Sequence[float], zero: float, scrub: Callable[[str], str]
) -> list[Request]:
    """In the order of starting. `inputs` are the moments at which the test acted or navigated."""
    site = site_under_test(trace)
    alike: dict[tuple[str, ...], list[Json]] = defaultdict(list)
    for entry in trace.requests:
        sent = entry["request"]
        if (
            kind_of(entry) in _RESOURCES
            and sent["url"].startswith("http")
            and sent["method"] != "OPTIONS"
            and time_of(entry) < trace.body_end
            and not _is_telemetry(entry, site)
        ):
            steady = re.sub(r"\d{5,}", "", f"{sent['url']} {entry.get('sent', '')}")
            alike[sent["method"], steady].append(entry)
    beacons = _beacons([entry for entries in alike.values() for entry in entries], inputs)
    requests = []
    for entries in alike.values():
        poll = _is_poll(entries, inputs)
        if poll and len(entries) > 2 * _KEPT_OF_A_POLL:
            entries = entries[:_KEPT_OF_A_POLL] + entries[-_KEPT_OF_A_POLL:]
        requests += [
            _request(each, site, zero, poll, scrub)
            for each in entries
            if _address(each) not in beacons
        ]
    return sorted(requests, key=lambda each: each.start)


def streams_of(trace: Trace, scrub: Callable[[str], str]) -> tuple[str, ...]:
    """The paths of its WebSockets and event streams, whose messages the timeline lacks."""
    streams = (each for each in trace.requests if kind_of(each) in ("eventsource", "websocket"))
    paths = (scrub(urlsplit(each["request"]["url"]).path)[:100] for each in streams)
    return tuple(dict.fromkeys(each for each in paths if len(each) > 1))[:_MOST_STREAMS]


def _address(entry: Json) -> tuple[str, str]:
    return entry["request"]["method"], entry["request"]["url"].partition("?")[0]


def _is_telemetry(entry: Json, site: str | None) -> bool:
    """An application may well read its own /api/metrics or /logs in order to show them."""
    method, url = _address(entry)
    shown = method == "GET" and site_of(url) == site and kind_of(entry) != "script"
    return not shown and bool(_TELEMETRY.search(url))


def _beacons(entries: list[Json], inputs: Sequence[float]) -> set[tuple[str, str]]:
    """Whatever its name, a beacon is posted before the test has done anything but open the page,
    and again later, and its answer is always the same few bytes."""
    posted = defaultdict(list)
    for entry in entries:
        if entry["request"]["method"] == "POST":
            posted[_address(entry)].append(entry)
    beacons = set()
    for address, sent in posted.items():
        answers = [each["response"] for each in sent if 200 <= each["response"]["status"] < 300]
        if (
            len(sent) > 1
            and sum(each <= min(map(time_of, sent)) for each in inputs) == 1
            and len(set(map(_body_name, answers))) == 1
            and all(_size(each) <= _RECEIPT_BYTES for each in answers)
            and not any(_OPERATION.search(each.get("sent", "")) for each in sent)
        ):
            beacons.add(address)
    return beacons


def _body_name(response: Json) -> str | None:
    """A body's file is named by the hash of its content."""
    content = response.get("content") or {}
    return content.get("_file") or content.get("_sha1")


def _size(response: Json) -> int:
    return int((response.get("content") or {}).get("size", 0))


def _duration(entry: Json) -> float:
    """A busy browser reports a small body as complete well after the page has it."""
    lag = (entry.get("timings") or {}).get("receive", 0)
    lag = min(max(lag, 0), _LONGEST_LAG_MS) if _size(entry["response"]) <= _PACKET_BYTES else 0
    return float(max((entry.get("time") or 0) - lag, 0))


def _is_poll(entries: list[Json], inputs: Sequence[float]) -> bool:
    """Whether it comes again and again with no input to prompt it. Retries are no poll."""
    starts = [time_of(each) for each in entries]
    unprompted = sum(
        later - earlier >= _SHORTEST_POLL_MS and not any(earlier < each < later for each in inputs)
        for earlier, later in pairwise(starts)
    )
    gaps = [later - earlier for earlier, later in pairwise(starts)]
    # In a short test an input may fall between every two, but they still keep their beat.
    regular = len(gaps) > 1 and unprompted > 0 and max(gaps) < 1.15 * min(gaps)
    retries = len(entries) < 6 and any(each["response"]["status"] >= 400 for each in entries)
    return (unprompted >= 2 or regular or _is_long_poll(entries)) and not retries


def _is_long_poll(entries: list[Json]) -> bool:
    """It is held open, and asked again the moment that it is answered."""
    return bool(_LONG_POLL.search(_address(entries[0])[1])) or any(
        _duration(earlier) >= _LONG_POLL_MS
        and abs(time_of(later) - time_of(earlier) - _duration(earlier)) < _SHORTEST_POLL_MS
        for earlier, later in pairwise(entries)
    )


def _request(
    entry: Json, site: str | None, zero: float, poll: bool, scrub: Callable[[str], str]
) -> Request:
    sent, response = entry["request"], entry["response"]
    parts = urlsplit(sent["url"])
    url = scrub(sent["url"])
    if site in (None, site_of(sent["url"])):
        url = re.sub(r"^\w+://[^/]*", "", url) if parts.path else "/"
    status = response["status"] if response["status"] > 0 else None
    failure = response.get("_failureText") or ""
    if re.search(r"(?i)abort|cancel", failure):  # the page moved on
        failure = ""
    start = time_of(entry) - zero
    body = _body_name(response)
    operation = _OPERATION.search(entry.get("sent", ""))
    return Request(
        scrub(sent["method"])[:20],
        url[:200],
        round(start),
        round(start + _duration(entry)) if status or failure else None,
        status,
        _RESOURCES[kind_of(entry)],
        scrub(operation[1] or operation[2]) if operation else "",
        scrub(failure)[:100],
        zlib.crc32(body.encode()) % 256 if body else None,
        poll,
    )
