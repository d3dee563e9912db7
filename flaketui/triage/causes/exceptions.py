"""Rules for exceptions from any runner: whose code threw, or which outside service failed."""

import re
from collections.abc import Iterator
from functools import lru_cache

from flaketui.analysis.signatures import site_of
from flaketui.triage.causes.case import FailureCase, Label, LikelyCause, mentions, quoted

INFRASTRUCTURE = re.compile(
    r"(?i)ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|EHOSTUNREACH|ENETUNREACH|ENOSPC|EMFILE"
    r"|connection refused|NS_ERROR_(?:CONNECTION_REFUSED|UNKNOWN_HOST)"
    r"|ERR_(?:CONNECTION_(?:REFUSED|TIMED_OUT)|NAME_NOT_RESOLVED|INTERNET_DISCONNECTED"
    r"|NETWORK_CHANGED|PROXY|TUNNEL|CERT)"
    r"|UnknownHost|name resolution|Name or service not known|no such host|no route to host"
    r"|no space left|disk quota exceeded|too many open files|ConnectException|ConnectTimeout"
    r"|too many (?:clients|connections)|remaining connection slots|max number of clients"
    r"|database system is (?:starting up|shutting down|in recovery)|Communications link failure"
    r"|Max retries exceeded|Docker environment|connect to the Docker daemon|toomanyrequests"
    r"|browserType\.(?:launch|connect)|Failed to launch|Executable doesn't exist|SessionNotCreated"
    r"|\b(?:429 Too Many|502 Bad Gateway|503 Service|504 Gateway)"
    r"|(?:status(?: code)?|HTTP(?: error)?):? (?:429|50[234])\b"
)
# These can be the product's fault too: a leak crashes a page, and a crash resets a connection.
_MAYBE_INFRASTRUCTURE = re.compile(
    r"(?i)(?:target|page) crashed|browser has (?:been closed|disconnected)|browser closed"
    r"|ECONNRESET|connection reset|socket hang up|SIGKILL|SocketTimeout|ReadTimeout"
    r"|ERR_(?:CONNECTION_(?:RESET|CLOSED)|EMPTY_RESPONSE)"
    r"|worker process exited"
)
_PORT_TAKEN = re.compile(
    r"(?i)EADDRINUSE|address already in use|port \S+ is already (?:in use|allocated)"
    r"|only one usage of each socket address"
)
_MEMORY = re.compile(r"(?i)OutOfMemory|out of memory|\bMemoryError|exceeds VM limit")
_IMPOSSIBLE_SIZE = re.compile(r"(?i)array size|array length|length limit|dimensions exceeded")
_MISUSE = re.compile(
    r"Unexpected token .* while parsing|is not a valid (?:selector|XPath)|Unknown engine"
    r"|Malformed value|Element is not an? <|Not a (?:checkbox|select)|Cannot type text into"
    r"|Non-multiple file input|: expected \w+, got (?:undefined|null|object|number|string|boolean)"
    r"|Cannot navigate to invalid URL|can be only used with|Matcher error|unknown parameter"
    r"|fixture '.*' not found|StaleElementReference|Execution context was destroyed"
    r"|not attached to the DOM|Test ended\.|snapshot doesn't exist|UnnecessaryStubbing"
    r"|Route is already handled|Unknown key:|interrupted by another navigation"
    r"|Error reading storage state|Response has been disposed"
)
_MISSING_FILE = re.compile(
    r"ENOENT|FileNotFound|NoSuchFile|Cannot find module|ModuleNotFound|ImportError"
)
_CODE_FAULT = re.compile(
    r"\b(?:Type|Reference|Range|Syntax|Name|Key|Index|Attribute|Value|ZeroDivision|UnboundLocal"
    r"|Recursion|NoMethod)Error\b"
    r"|\b(?:NullPointer|NullReference|ClassCast|Arithmetic|NumberFormat|\w*IndexOutOf\w+"
    r"|ConcurrentModification|IllegalArgument|IllegalState)Exception\b"
    r"|StackOverflow|\bpanic(?:ked|:)"
)
_TEST_CODE = re.compile(
    r"(?:^|/)test_|_test\.|_spec\.|\.(?:spec|test|cy)\.|(?:Tests?|IT|Spec)\.\w+$|conftest|fixtures?\."
)
_PYTHONS_OWN = re.compile(r"(?i)[\\/]lib[\\/]python\d(?!.*mock\.py)")
_TEST_DOUBLE = re.compile(r"(?i)mock|stub|fake")
_SCRIPTED_ERROR = re.compile(
    r"mockRejected|mockImplementation|(?:jest|vi)\.fn\(|\.(?:rejects|throws)\("
)


def findings(case: FailureCase) -> Iterator[LikelyCause]:
    # An assertion's text may quote any error that the test was about.
    lead = "" if case.is_assertion else _error_lines(case.text)
    said = quoted(case.headline, 160)
    outside_fault = mentions(INFRASTRUCTURE, lead) or mentions(_MAYBE_INFRASTRUCTURE, lead)
    if outside_fault and _staged(case):
        yield LikelyCause(
            "actual_bug",
            0.7,
            f"The code under test let through an error that the test staged: {said}",
        )
    elif mentions(_PORT_TAKEN, lead):
        yield LikelyCause(
            "test_defect",
            0.7,
            f"The test needs a fixed port, which another test or worker holds: {said}",
        )
    elif mentions(_MEMORY, lead):
        yield _out_of_memory(case, said)
    elif mentions(INFRASTRUCTURE, lead):
        yield LikelyCause(
            "flaky_infrastructure",
            0.9 if case.retry_passed or case.in_outage else 0.8,
            f"Something around the test gave way: {said}",
        )
    elif mentions(_MAYBE_INFRASTRUCTURE, lead):
        closed_by_test = case.digest and "close" in case.digest.steps[-3:]
        if closed_by_test:
            yield LikelyCause(
                "test_defect", 0.8, f"The test used a page that it had closed: {said}"
            )
        else:
            doubtful = case.failed_again or _thrown_by_the_product(case)
            confidence = 0.85 if case.retry_passed or case.in_outage else 0.5 if doubtful else 0.62
            yield LikelyCause(
                "flaky_infrastructure", confidence, f"{_what_died(lead)} died: {said}"
            )
    elif "ERR_TOO_MANY_REDIRECTS" in lead:
        yield LikelyCause("actual_bug", 0.85, f"The application redirects in a loop: {said}")
    elif "Element is not a <select>" in lead and re.search(
        r'role="(?:combo|list)box"|aria-haspopup', case.text
    ):
        yield LikelyCause("ui_drift", 0.75, f"The select is now a custom control: {said}")
    elif (
        re.search(
            r"waitFor(?:Response|Request|Event|Navigation)", " ".join(case.text.split("\n", 3)[:3])
        )
        and case.retry_passed
    ):
        yield LikelyCause(
            "test_defect",
            # Without a trace, the response may as well never have come.
            0.65 if case.digest else 0.55,
            f"The test waits for an event that may already have passed: {said}",
        )
    elif re.search("strict mode violation: .", case.text):
        # If it used to be unique, the page has gained a twin.
        label: Label = "ui_drift" if case.passed_before else "test_defect"
        twins = quoted(case.text.partition("violation: ")[2].splitlines()[0], 160)
        yield LikelyCause(label, 0.65, f"The locator matches several elements: {twins}")
    elif misuse := next((e for e in case.text.split("\n") if mentions(_MISUSE, e)), None):
        yield LikelyCause("test_defect", 0.8, f"The test misuses its tools: {quoted(misuse, 160)}")
    elif mentions(_MISSING_FILE, lead) or mentions(_CODE_FAULT, lead):
        yield from _whose_code(case, said)
    if case.digest and case.digest.dismissed_dialog:
        yield LikelyCause(
            "test_defect", 0.72, "The page asked for confirmation, and the test never accepted it."
        )
    if case.in_outage:
        yield LikelyCause("flaky_infrastructure", 0.5, "Many healthy tests failed in this run.")


@lru_cache(maxsize=2**10)
def _error_lines(text: str) -> str:
    """The first line, and those that name an error or its cause."""
    return " ".join(re.findall(r"(?m)\A.*|^(?:\w*Error|Caused by): .*", text))


def _what_died(error: str) -> str:
    if re.search(r"(?i)crashed|browser", error):
        return "The browser"
    return "A process" if re.search(r"(?i)SIGKILL|worker process", error) else "A connection"


@lru_cache(maxsize=2**10)
def _stack(text: str) -> list[str | None]:
    """Each frame's file, innermost first, with None for a library's."""
    lines = [line.strip()[:400] for line in text.splitlines()]
    python = [line for line in lines if re.match(r'\S+\.py:\d+:|File "', line)]
    frames = python[::-1] or [line for line in lines if line.startswith(("at ", "❯ "))]
    return [None if _PYTHONS_OWN.search(frame) else site_of(frame) for frame in frames[:50]]


def _is_product(file: str | None) -> bool:
    return bool(file and not _TEST_CODE.search(file) and not _TEST_DOUBLE.search(file))


def _thrown_by_the_product(case: FailureCase) -> bool:
    return not _in_browser_test(case) and any(map(_is_product, _stack(case.text)[:1]))


def _staged(case: FailureCase) -> bool:
    """Whether a mock raised the error on purpose. A real fault would start in a library."""
    stack = _stack(case.text)
    if not stack or not stack[0] or _is_product(stack[0]) or _in_browser_test(case):
        return False
    # Below the test's last frame lies only the runner.
    test = max((at for at, file in enumerate(stack) if _TEST_CODE.search(file or "")), default=0)
    return any(map(_is_product, stack[1:test])) or bool(_SCRIPTED_ERROR.search(case.source_line))


def _out_of_memory(case: FailureCase, said: str) -> LikelyCause:
    """A leak and a small machine end alike, but no machine can meet some demands."""
    if _IMPOSSIBLE_SIZE.search(said):
        ours = any(map(_is_product, _stack(case.text)))
        return LikelyCause(
            "actual_bug", 0.8 if ours else 0.5, f"The code asks for too much: {said}"
        )
    passing = case.retry_passed and not _thrown_by_the_product(case)
    confidence = 0.85 if passing or case.in_outage else 0.5
    return LikelyCause("flaky_infrastructure", confidence, f"Memory ran out: {said}")


def _in_browser_test(case: FailureCase) -> bool:
    return case.in_a_browser or bool(re.search(r"(?m)^\W*Call log:|net::ERR_", case.text))


def _whose_code(case: FailureCase, said: str) -> Iterator[LikelyCause]:
    file = site_of(case.message)
    # A browser test's process holds none of the product, so whatever throws in it is the test's.
    in_browser_test = case.digest is not None or case.test_file.endswith((".spec.ts", ".spec.js"))
    if "evaluate" in case.headline.partition(": ")[0] or re.match(
        r"Error: \w+\.evaluate", case.headline
    ):
        yield LikelyCause("test_defect", 0.65, f"The test's own script threw in the page: {said}")
    elif _TEST_CODE.search(file or "") or (in_browser_test and (case.digest or not file)):
        # A test that trips over null may have been handed it by the product.
        null = re.search(r"NoneType|NullPointer|NullReference|of (?:undefined|null)|nil", said)
        confidence = 0.8 if in_browser_test or not null else _own_null(said)
        yield LikelyCause("test_defect", confidence, f"The test's own code threw: {said}")
    elif file:
        yield LikelyCause("actual_bug", 0.75, f"The code under test threw in {file}: {said}")
    elif _MISSING_FILE.search(said):
        yield LikelyCause("test_defect", 0.6, f"A file that the test needs is missing: {said}")


def _own_null(said: str) -> float:
    """How surely a null is the test's own. Java says where it came from."""
    if "NullPointer" not in said or "the return value of" in said:
        return 0.5
    return 0.75 if re.search(r'because "(?:this\.\w+|[\w.]*Tests?\.\w+)"', said) else 0.62
