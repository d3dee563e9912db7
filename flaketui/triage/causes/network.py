"""Whose request failed, is it related, and did the page's own code throw?"""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from flaketui.digest import BadRequest, PageError
from flaketui.triage.causes.case import TROUBLE, WAITING, FailureCase, LikelyCause, quoted
from flaketui.triage.causes.text_similarity import stems

_GATEWAY = {408, 429, 502, 503, 504, 507, 520, 521, 522, 523, 524}
_BACKGROUND = re.compile(
    r"(?i)analytic|telemetr|beacon|/collect|metrics|/track(?:ing)?\b|pixel|sentry|/logs?\b|/ads?\b|favicon"
    r"|heartbeat|/ping\b|/rum\b|tagmanager|\.map$"
)
_DECORATION = {"image", "font", "media", "ping", "manifest", "stylesheet"}
_APPLICATION_FAULT = re.compile(
    r"\b[A-Z]\w+(?:Error|Exception)\b|Traceback|\.(?:js|ts|py|rb|java|go|php):\d+"
)
_UNREACHABLE = re.compile(
    r"(?i)ECONN|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|connection (?:refused|reset|timed)"
    r"|too many (?:connections|clients)|no space left|upstream"
)
_OWN_DOING = re.compile(
    r"TOO_MANY_REDIRECTS|BLOCKED_BY|UNSAFE_|CONTENT_DECODING|INVALID_RE|csp|mixed-content|ERR_FAILED"
)
_REFUSED_BY_POLICY = re.compile(r"CORS policy|Content Security Policy|Mixed Content")
_ECHO_OF_A_REQUEST = re.compile(
    r"(?i)JSON|Failed to fetch|NetworkError|Load failed|network error|status code"
    r"|\bHTTP \d|dynamically imported|ChunkLoad"
)
_A_MIDDLEMAN = re.compile(
    r"(?i)proxy|squid|could not be retrieved|cloudflare|cloudfront|firewall|\bWAF\b|captcha"
)
_RAN_OUT = re.compile(r"(?i)\btime(?:d )?out\b")
_LONG_POLL = re.compile(r"(?i)poll|subscri|stream|socket|events?\b|updates|notifications|live")
_STORM = 15


def findings(case: FailureCase) -> Iterator[LikelyCause]:
    if not case.digest:
        return
    causes = []
    for request in case.digest.bad_requests:
        if (weight := _relatedness(case, request)) and (finding := _blame(case, request)):
            causes.append(request)
            confidence = finding.confidence * weight
            if finding.label == "flaky_infrastructure" and case.retry_passed:
                confidence = min(confidence + 0.1, 0.95)
            yield LikelyCause(finding.label, confidence, finding.evidence)
    for error in case.digest.console_errors:
        if finding := _thrown(case, error, causes):
            yield finding


def unanswered(case: FailureCase) -> list[LikelyCause]:
    """If the test ran out of time while a request that it needed still hung."""
    digest = case.digest
    if not digest or not _RAN_OUT.search(case.text) or case.reads_once:
        return []
    if digest.lookalike and digest.lookalike.likeness >= 0.7:
        return []
    needed = [
        request
        for request in digest.bad_requests
        if request.failure == "no answer"
        and (weight := _relatedness(case, request))
        and (weight > 0.6 or (request.own and not _LONG_POLL.search(request.url)))
    ]
    blamed = [finding for request in needed if (finding := _blame(case, request))]
    thrown = [each for error in digest.console_errors if (each := _thrown(case, error, needed))]
    return blamed and [*blamed, *thrown]


def _relatedness(case: FailureCase, request: BadRequest) -> float:
    """From 0, for noise, to 1, for a request that the failing step surely needed."""
    digest = case.digest
    if request.kind == "page":
        return 1
    if digest is None or (request.recovered and request.method == "GET"):
        return 0
    named = _shares_a_word(case, request)
    if _BACKGROUND.search(request.url) or (request.kind in _DECORATION and not named):
        return 0
    if (digest.lookalike and digest.lookalike.likeness >= 0.7) or (
        request.failure == "no answer" and case.reads_once
    ):
        return 0.4
    said = f"{case.received or ''} {digest.page_text or ''}"
    complains = bool(TROUBLE.search(said) or WAITING.search(said))
    if request.own and request.method != "GET" and request.phase == "action" and not digest.writes:
        return 1  # what the test asked for was not done
    if case.shows_a_value:
        # A failed request leaves a gap or an apology. It seldom makes a wrong answer.
        return (
            0.8
            if case.retry_passed
            or (request.own and request.status == 500 and request.phase == "action")
            else 0.5
        )
    if request.phase == "earlier" and request.method == "GET":
        return 0.5
    if request.phase == "action" or request.method != "GET":
        # The application took the test's input, so what failed beside that was something else.
        beside = digest.writes and not named and not complains and not case.retry_passed
        return 0.6 if beside else 1
    if named or complains or case.retry_passed:
        return 0.95
    if not case.not_found and not case.is_assertion:
        return 0.5  # the target did load
    if digest.writes or any(
        step in digest.steps for step in ("click", "fill", "selectOption", "press", "check")
    ):
        return 0.8 if request.own and request.kind == "script" else 0.6
    return 0.85 if request.own else 0.7


def _shares_a_word(case: FailureCase, request: BadRequest) -> bool:
    address = urlsplit(request.url)
    thrown = (
        " ".join(each.text for each in case.digest.console_errors if "is not defined" in each.text)
        if case.digest
        else ""
    )
    wanted = f"{case.digest and case.digest.selector} {case.title} {case.expected or ''} {thrown}"
    return bool(stems(f"{'' if request.own else address.hostname} {address.path}") & stems(wanted))


def _blame(case: FailureCase, request: BadRequest) -> LikelyCause | None:
    whose = "its own" if request.own else "another service's"
    body = f' "{quoted(request.body, 80)}"' if request.body else ""
    said = f"{quoted(str(request), 160)}{body}"
    status, errors = request.status, case.digest.console_errors if case.digest else ()
    if request.failure:
        if _OWN_DOING.search(request.failure):
            policy = any(_REFUSED_BY_POLICY.search(each.text) for each in errors)
            sure = policy or "ERR_FAILED" not in request.failure
            return LikelyCause(
                "actual_bug", 0.8 if sure else 0.4, f"The browser refused a request: {said}"
            )
        # The application's own server hanging or dropping one route, every time, is often a bug.
        persistent = (
            request.own
            and not case.retry_passed
            and not re.search(
                "REFUSED|NAME_NOT|DISCONNECTED|NETWORK_CHANGED|PROXY|TUNNEL|CERT", request.failure
            )
        )
        return LikelyCause(
            "flaky_infrastructure",
            0.5 if persistent else 0.85,
            f"No answer from {whose} server: {said}",
        )
    if status == 429 and request.times >= _STORM:
        return LikelyCause("actual_bug", 0.7, f"The page floods a server with requests: {said}")
    broke = _APPLICATION_FAULT.search(request.body or "") and not _UNREACHABLE.search(
        request.body or ""
    )
    if status in _GATEWAY and not (request.own and broke):
        return LikelyCause("flaky_infrastructure", 0.85, f"A gateway or limiter answered: {said}")
    if status and status >= 500:
        if not request.own:
            return LikelyCause("flaky_infrastructure", 0.75, f"Another service failed: {said}")
        if _UNREACHABLE.search(request.body or ""):
            return LikelyCause(
                "flaky_infrastructure",
                0.7,
                f"The application could not reach what it needs: {said}",
            )
        return LikelyCause(
            "actual_bug",
            0.9 if broke else 0.68 if case.retry_passed else 0.85,
            f"The application's own server failed: {said}",
        )
    if status == 407 or (status == 403 and _A_MIDDLEMAN.search(request.body or "")):
        return LikelyCause(
            "flaky_infrastructure", 0.7, f"A proxy or firewall refused the request: {said}"
        )
    if status in (401, 403):
        return LikelyCause("test_defect", 0.55, f"The test was not let in: {said}")
    if status == 409:
        return LikelyCause(
            "test_defect", 0.68, f"The test's data clashes with what is there: {said}"
        )
    if (
        request.kind == "page"
        and case.digest
        and not {"click", "press"} & set(case.digest.steps[-2:])
    ):
        named_record = re.search(r"/[^/]*\d{2}[^/]*/?$", urlsplit(request.url).path)
        return LikelyCause(
            "test_defect",
            0.65 if named_record else 0.55,
            f"The test opened a page that is not there: {said}",
        )
    return LikelyCause(
        "actual_bug",
        0.75 if request.own else 0.5,
        f"The page made a request that was rejected: {said}",
    )


def _thrown(case: FailureCase, error: PageError, causes: list[BadRequest]) -> LikelyCause | None:
    if not error.own or error.phase == "earlier":
        return None
    scripts = any(each.kind == "script" for each in causes)
    if causes and (
        _ECHO_OF_A_REQUEST.search(error.text)
        or (
            scripts
            and re.search("not defined|undefined|not a function|'<'|end of input", error.text)
        )
    ):
        return None
    if not error.uncaught and not re.search(
        r"\b(?:Type|Reference|Range|Syntax)Error\b", error.text
    ):
        return None
    if case.digest and case.digest.mocked and re.search(r"TypeError|JSON", error.text):
        return LikelyCause(
            "test_defect",
            0.62,
            f"The page threw while the test was faking its data: {quoted(error.text)}",
        )
    confidence = 0.88 if error.phase == "action" else 0.75
    if error.phase == "load" and (case.shows_a_value or (case.digest and case.digest.lookalike)):
        confidence = 0.5
    # After a request that it needed has failed, a page often trips over the missing data.
    if any(each.own and each.status in _GATEWAY and _shares_a_word(case, each) for each in causes):
        confidence = 0.55
    return LikelyCause(
        "actual_bug",
        confidence - 0.1 * (not error.uncaught),
        f"The page threw: {quoted(error.text)}",
    )
