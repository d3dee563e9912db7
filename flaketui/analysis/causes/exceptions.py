"""Errors that speak for themselves, from any runner: whose code threw, and what gave way."""

import re
from collections.abc import Iterator

from flaketui.analysis.causes.case import Case, Finding, Label, quoted
from flaketui.analysis.signatures import site_of

_SURROUNDINGS = re.compile(
    r"(?i)ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|EHOSTUNREACH|ENETUNREACH|ENOSPC|EMFILE|connection refused"
    r"|ERR_(?:CONNECTION_(?:REFUSED|TIMED_OUT)|NAME_NOT_RESOLVED|INTERNET_DISCONNECTED|NETWORK_CHANGED|PROXY|TUNNEL|CERT)"
    r"|NS_ERROR_(?:CONNECTION_REFUSED|UNKNOWN_HOST)|UnknownHost|name resolution|Name or service not known|no such host"
    r"|no space left|too many open files|ConnectException|ConnectTimeout|Max retries exceeded|Docker environment"
    r"|browserType\.(?:launch|connect)|Failed to launch|Executable doesn't exist|SessionNotCreated"
    r"|\b(?:429 Too Many|502 Bad Gateway|503 Service|504 Gateway)|(?:status(?: code)?|HTTP(?: error)?):? (?:429|50[234])\b"
)
# These can be the product's fault too: a leak crashes a page, and a crash resets a connection.
_MAYBE_SURROUNDINGS = re.compile(
    r"(?i)(?:target|page) crashed|browser has (?:been closed|disconnected)|browser closed|ECONNRESET|connection reset"
    r"|socket hang up|ERR_(?:CONNECTION_(?:RESET|CLOSED)|EMPTY_RESPONSE)|OutOfMemory|out of memory|SIGKILL"
    r"|SocketTimeout|ReadTimeout|EADDRINUSE|address already in use|worker process exited"
)
_MISUSE = re.compile(
    r"Unexpected token .* while parsing|is not a valid (?:selector|XPath)|Unknown engine"
    r"|Malformed value|Element is not an? <|Not a (?:checkbox|select)|Cannot type text into|Non-multiple file input"
    r"|: expected \w+, got \w+|Cannot navigate to invalid URL|can be only used with|Matcher error|unknown parameter"
    r"|fixture '.*' not found|StaleElementReference|Execution context was destroyed|not attached to the DOM"
    r"|Test ended\.|snapshot doesn't exist|UnnecessaryStubbing|Route is already handled|Unknown key:"
    r"|interrupted by another navigation|Error reading storage state|Response has been disposed"
)
_MISSING_FILE = re.compile(
    r"ENOENT|FileNotFound|NoSuchFile|Cannot find module|ModuleNotFound|ImportError"
)
_CODE_FAULT = re.compile(
    r"\b(?:Type|Reference|Range|Syntax|Name|Key|Index|Attribute|Value|ZeroDivision|UnboundLocal|Recursion|NoMethod)Error\b"
    r"|\b(?:NullPointer|NullReference|ClassCast|Arithmetic|NumberFormat|\w*IndexOutOf\w+|ConcurrentModification|IllegalArgument|IllegalState)Exception\b"
    r"|StackOverflow|\bpanic(?:ked|:)"
)
_TEST_CODE = re.compile(
    r"(?:^|/)test_|_test\.|_spec\.|\.(?:spec|test|cy)\.|(?:Tests?|IT|Spec)\.\w+$|conftest|fixtures?\."
)


def findings(case: Case) -> Iterator[Finding]:
    # An assertion's text may quote any error that the test was about.
    lead = (
        ""
        if case.is_assertion
        else " ".join(re.findall(r"(?m)\A.*|^(?:\w*Error|Caused by): .*", case.text))
    )
    said = quoted(case.headline, 160)
    if _SURROUNDINGS.search(lead):
        yield Finding(
            "flaky_infrastructure",
            0.9 if case.retry_passed or case.in_outage else 0.8,
            f"Something around the test gave way: {said}",
        )
    elif _MAYBE_SURROUNDINGS.search(lead):
        closed_by_test = case.digest and "close" in case.digest.steps[-3:]
        if closed_by_test:
            yield Finding("test_defect", 0.8, f"The test used a page that it had closed: {said}")
        else:
            confidence = (
                0.85 if case.retry_passed or case.in_outage else 0.5 if case.failed_again else 0.62
            )
            yield Finding(
                "flaky_infrastructure", confidence, f"The browser or a connection died: {said}"
            )
    elif "ERR_TOO_MANY_REDIRECTS" in lead:
        yield Finding("actual_bug", 0.85, f"The application redirects in a loop: {said}")
    elif "Element is not a <select>" in lead and re.search(
        r'role="(?:combo|list)box"|aria-haspopup', case.text
    ):
        yield Finding("ui_drift", 0.75, f"The select is now a custom control: {said}")
    elif (
        re.search(
            r"waitFor(?:Response|Request|Event|Navigation)", " ".join(case.text.split("\n", 3)[:3])
        )
        and case.retry_passed
    ):
        yield Finding(
            "test_defect", 0.65, f"The test waits for an event that may already have passed: {said}"
        )
    elif re.search("strict mode violation: .", case.text):
        # If it used to be unique, the page has gained a twin.
        label: Label = "ui_drift" if case.passed_before else "test_defect"
        yield Finding(
            label,
            0.65,
            f"The locator matches several elements: {quoted(case.text.partition('violation: ')[2].splitlines()[0], 160)}",
        )
    elif misuse := re.search(rf"(?m)^.*(?:{_MISUSE.pattern}).*", case.text):
        yield Finding("test_defect", 0.8, f"The test misuses its tools: {quoted(misuse[0], 160)}")
    elif _MISSING_FILE.search(lead) or _CODE_FAULT.search(lead):
        yield from _whose_code(case, said)
    if case.digest and case.digest.dismissed_dialog:
        yield Finding(
            "test_defect", 0.72, "The page asked for confirmation, and the test never accepted it."
        )
    if case.in_outage:
        yield Finding("flaky_infrastructure", 0.5, "Many healthy tests failed in this run.")


def _whose_code(case: Case, said: str) -> Iterator[Finding]:
    file = site_of(case.message)
    # A browser test's process holds none of the product, so whatever throws in it is the test's.
    in_browser_test = case.digest is not None or case.test_file.endswith((".spec.ts", ".spec.js"))
    if "evaluate" in case.headline.partition(": ")[0] or re.match(
        r"Error: \w+\.evaluate", case.headline
    ):
        yield Finding("test_defect", 0.65, f"The test's own script threw in the page: {said}")
    elif _TEST_CODE.search(file or "") or (in_browser_test and (case.digest or not file)):
        # A test that trips over null may have been handed it by the product.
        handed = not in_browser_test and re.search(
            r"NoneType|NullPointer|NullReference|of (?:undefined|null)|nil", said
        )
        yield Finding("test_defect", 0.5 if handed else 0.8, f"The test's own code threw: {said}")
    elif file:
        yield Finding("actual_bug", 0.75, f"The code under test threw in {file}: {said}")
    elif _MISSING_FILE.search(said):
        yield Finding("test_defect", 0.6, f"A file that the test needs is missing: {said}")
