"""An error's signature (one problem) and its family (one headline)."""

import re
from functools import lru_cache
from typing import NamedTuple

from flaketui.analysis.error_masks import HIDDEN, mask, statuses_in, without_local_ports

NO_MESSAGE = "(no message)"
_LINES_READ, _LINE_LENGTH, _HEADLINE_LENGTH = 150, 400, 160

_PREAMBLE = re.compile(
    r"(?:=== (?:RUN|PAUSE|CONT|NAME)|--- FAIL|FAIL\b|PASS$|Error Trace:"
    r"|thread '.*' .*panicked at .*:$|(?:Exception in )?[\w\\]+::\w+(?: with data set.*)?$"
    r"|\S+\.\w+:\d+:?$|FAILED:$|Failure/Error:$|● |---- )"
)
_LEADING_PLACE = re.compile(r"^\S+\.\w{1,4}:\d+(?::\d+)?: ")
_GLUED_STACK = re.compile(r" \S*@[\w-]+://.*| at \S+ \(.*")
_WRAPPER = re.compile(r"^(?:[\w.$]+(?:Exception|Error): )+(?=[\w.$]+(?:Exception|Error)\b)")
_PACKAGE = re.compile(r"\b(?:[a-z][a-z0-9_]*\.){2,}(?=[A-Z])")

_FRAME = re.compile(
    r"at (?:async |new )?(?:[\w.@-]*/+)?(?P<function>[^\s(]+)(?: \[as \w+\])? ?\((?P<file>[^)]*)"
    r"|(?:at|❯) (?:async )?(?P<only_file>\S+:\d+)"
    r"|(?P<python_file>\S+\.(?:py|go|rb|php|rs)):\d+"
)
_LIBRARY = re.compile(
    r"node_modules|node:|site-packages|/vendor/|^<anonymous>$|Native Method|^(?:java|javax|jdk|sun|"
    r"kotlin|scala|groovy|junit|System|NUnit|Xunit|io\.netty|com\.google\.common|com\.sun|org\."
    r"(?:junit|testng|assertj|hamcrest|mockito|opentest4j|awaitility|spockframework|springframework"
    r"|openqa|gradle|codehaus|testcontainers))\."
)
_ANONYMOUS = re.compile(r"<anonymous>|^Promise\b|^Object\.to[A-Z]")
_LOCATOR = re.compile(
    r"^Locator: +(.+)|waiting for ((?:locator|getBy|frameLocator|selector|event|navigation).*)"
    r"|(navigating to .*?)(?:, waiting.*)?$|→ ((?:GET|POST|PUT|PATCH|DELETE) \S+)|(By\.\w+: \S+)"
)
_SOURCE_LINE = re.compile(r"^> +(?:\d+ \| *)?(.+)")
_EXPECTED = re.compile(r"(?i)^expected\b[\w ]{0,12}: +(.+)")
_RECEIVED = re.compile(r"(?i)^(?:E +)?(?:received|actual|got|status|response|←)")

_ASSERTION = re.compile(r"(?i)assert|\bexpect|ComparisonFailure|not equal|\bwant|Condition not sat")
_ASSERTION_WORDS = frozenset(
    """assert assertion assertionerror assertionfailederror comparisonfailure failed expect expected
    received but was found got to be tobe toequal tostrictequal equal equality deep deeply object is
    not in true false none null""".split()  # noqa: SIM905
)
_TIMEOUT = re.compile(r"(?i)time(?:d ?| )?out|deadline.exceeded")
_REPORTING_CALL = re.compile(
    r'^(\w+Error: )?(?:Error: |failed on setup with "|[a-z]\w*\.[a-z_]\w*: )+'
)
_EXCEPTION_WORD = re.compile(r"Exception|Error")
_CLASS_ALONE = re.compile(r"[\w.$]*(?:Exception|Error):")
# One thread of a Java thread dump: its name, perhaps its state, and frames that are indented alike.
_THREAD = re.compile(
    r'(?m)^[ \t]*"[^"\n]*" [^\n]*\b(?:prio|tid|Id)=.*\n(?:[ \t]*java\.lang\.Thread\.State.*\n)?'
    r"(?:([ \t]+)\S.*\n?(?:\1\S.*\n?)*)?"
)
_THREAD_IN_LINE = re.compile(r' (?:Timestamp: [^"]*)?"[^"]*" [^"]{0,40}\b(?:prio|tid|Id)=.*')
_TIMEOUT_CLASS = re.compile(r"[\w$]*TimeoutException\b")
_SAYS_LITTLE = re.compile(r"NullPointer|TypeError|AttributeError|KeyError|IndexError|^\w+:?$")
_INFRASTRUCTURE = re.compile(
    r"(?i)ECONN|ENOTFOUND|EAI_AGAIN|EADDR|net::ERR|connection (?:refused|reset)|UnknownHost"
    r"|OutOfMemory|no space left|address already in use"
)
_QUOTED = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|`[^`]*`""")
_COMPARED = re.compile(r"(?<=[ :])(?:\[.*?\]|<(?!host>|tmp>).*?>)(?=[ .,]|$)|(?<= )[\[{].*")

# Messages that differ in a port or a count still share nearly all their lines.
_remembered = lru_cache(maxsize=2**15)


class Signature(NamedTuple):
    family: str
    text: str
    headline: str
    """Its first line, fully masked. That is its family too, unless it is a bare assertion."""
    cause: str | None = None
    """Equal for errors that may have one cause, whichever call reported it. None for an error that
    says too little, such as a plain timeout."""
    is_specific: bool = False
    """Its words alone name the cause. Otherwise unrelated tests may have the same `cause`."""


def signature_of(message: str | None) -> Signature:
    """A message that differs from an earlier one in a local port alone is not read again."""
    signature = _signature(message and without_local_ports(message))
    # A line of source is quoted as it stands, port and all.
    quotes_a_port = ":0" in signature.text or ":0" in signature.family
    return _signature(message) if quotes_a_port else signature


@lru_cache(maxsize=2**16)
def _signature(message: str | None) -> Signature:
    lines = _lines(message)
    if not lines:
        return Signature(NO_MESSAGE, NO_MESSAGE, NO_MESSAGE)
    first = _PACKAGE.sub("", _WRAPPER.sub("", _headline(lines)))
    headline = mask(first).removeprefix("Error: ")
    assertion = bool(_ASSERTION.search(first))
    function, file = _site(lines)
    if assertion and function:
        # The place says which assertion it is; the values say only how it went this time.
        headline = _COMPARED.sub(_unless_status, headline)
    details = []
    locator = next(filter(None, map(_locator_in, lines)), None)
    if function and not locator and (timeout := _TIMEOUT_CLASS.match(first)):
        # One function running out of time is one problem, whatever it was holding just then.
        headline = timeout[0]
    if locator:
        details.append(mask(locator).removesuffix(" to be visible"))
    if assertion:
        if expected := _first(_EXPECTED, lines):
            details.append(f"expected {mask(expected, keep_small_numbers=True)}")
        if not locator and (source := _first(_SOURCE_LINE, lines)):
            details.append(" ".join(source.split()))
    received = filter(_RECEIVED.match, lines[1:20])
    details += dict.fromkeys(status for line in received for status in statuses_in(line))
    if not locator and not _INFRASTRUCTURE.search(first):
        if function:
            details.append(f"in {function}")
        elif file and (assertion or _SAYS_LITTLE.search(first)):
            details.append(f"in {file}")
    headline = headline[:_HEADLINE_LENGTH] or NO_MESSAGE
    family = masked = _family(headline)
    if assertion and not locator and _says_nothing(family):
        # Such a headline would make one family of unrelated checks, so the check itself names it.
        if source := _first(_SOURCE_LINE, lines):
            family = " ".join(source.split())[:_HEADLINE_LENGTH]
        elif place := function or file:
            family = f"An assertion in {place}"
        elif expected:
            family = f"An assertion that {details[0][:120]}"
        else:
            family = "An assertion, with no source line in the report"
    text = " · ".join([headline, *(each[:120] for each in details)])
    said = without_reporting_call(headline)
    if _is_specific(said, assertion or bool(locator)):
        # Which property or key was missing is all that such an error has to tell.
        says_little = _SAYS_LITTLE.search(said)
        return Signature(family, text, masked, said if says_little else _family(said), True)
    if assertion:
        tells_apart = bool(locator or function or _first(_SOURCE_LINE, lines))
    else:
        tells_apart = bool(locator or function) or not (_TIMEOUT.search(first) or said == "Error:")
    return Signature(family, text, masked, text if tells_apart else None)


def without_reporting_call(headline: str) -> str:
    """One cause may be reported by `browserType.launch` in one test and `connect` in another."""
    return _REPORTING_CALL.sub(r"\1", headline) or headline


def _is_specific(said: str, is_a_check: bool) -> bool:
    if _INFRASTRUCTURE.search(said):
        return not _ASSERTION.search(said)
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]{2,}", _EXCEPTION_WORD.sub("", said))
    return len(words) >= 3 and not (is_a_check or _TIMEOUT.search(said) or said.isidentifier())


@_remembered
def _says_nothing(family: str) -> bool:
    """With its values masked, only the words that every assertion has are left."""
    return _ASSERTION_WORDS.issuperset(re.findall(r"[^\W_]+", family.lower()))


def blames_infrastructure(signature: Signature) -> bool:
    return bool(
        _INFRASTRUCTURE.search(signature.headline) or re.search(r"\b50[234]\b", signature.headline)
    )


@lru_cache(maxsize=2**10)
def headline_of(message: str | None) -> str:
    """The line that says what went wrong, as it was written."""
    lines = _lines(message)
    return _headline(lines) if lines else NO_MESSAGE


def locator_of(message: str) -> str | None:
    """The element or request that a browser test was waiting for, masked."""
    locator = next(filter(None, map(_locator_in, _lines(message))), None)
    return locator and mask(locator).removesuffix(" to be visible")


def site_of(message: str) -> str | None:
    """The name of the project's file in which the error was raised."""
    lines = _lines(message)
    python = [line for line in lines if re.match(r'\S+\.py:\d+: |File "', line)]
    # Python lists the innermost frame last.
    innermost = [re.sub(r'File "(.*)", line (\d+)', r"\1:\2", line) for line in reversed(python)]
    return _site(innermost or lines)[1]


def _lines(message: str | None) -> list[str]:
    text = message or ""
    # A thread dump shows what other threads were doing, which differs every time.
    if ("prio=" in text or '" Id=' in text) and (threads := list(_THREAD.finditer(text))):
        text = f"{text[: threads[0].start()]}\n{text[threads[-1].end() :]}"
    lines = text.split("\n", _LINES_READ)[:_LINES_READ]
    return [stripped[:_LINE_LENGTH] for line in lines if (stripped := line.strip())]


def _headline(lines: list[str]) -> str:
    if lines[0].startswith("Traceback (most recent"):
        raised = (line for line in reversed(lines) if re.match(r"[\w.]+(Error|Exception)\b", line))
        return next(raised, lines[-1])
    said = (line for line in lines if not _PREAMBLE.match(line))
    line = next(said, lines[0])
    if _CLASS_ALONE.fullmatch(line):
        following = next((each for each in said if each != line), "")
        line = line if _FRAME.match(following) else f"{line} {following}".strip()
    line = _THREAD_IN_LINE.sub("", line)
    return _GLUED_STACK.sub("", _LEADING_PLACE.sub("", line)) or line


@_remembered
def _family(headline: str) -> str:
    family = re.sub(
        r"\b(?:getBy\w+|locator)\([^)]+\)(?:\.\w+\([^)]*\))*|By\.\w+: \S+", "locator", headline
    )
    family = re.sub(r"\blocator\.\w+:", "locator:", family)
    return re.sub(r"\b(\w+://[^/\s]+)/\S*", rf"\1/{HIDDEN}", _QUOTED.sub(f'"{HIDDEN}"', family))


def _site(lines: list[str]) -> tuple[str | None, str | None]:
    """The function and file of the first frame in the project's own code."""
    return next(filter(None, map(_site_in, lines)), (None, None))


@_remembered
def _site_in(line: str) -> tuple[str | None, str] | None:
    if not (frame := _FRAME.match(line)):
        return None
    function = frame["function"] or ""
    file = frame["file"] or frame["only_file"] or frame["python_file"] or ""
    if _LIBRARY.search(function) or _LIBRARY.search(file):
        return None
    name = re.sub(r"lambda\$(\w+)\$\d+", r"\1", _PACKAGE.sub("", function))
    named = name and not _ANONYMOUS.search(name)
    file = re.split(r"[\\/]", file)[-1].partition(":")[0]
    return re.sub(r"\$\d+", "", name) if named else None, file


@_remembered
def _locator_in(line: str) -> str | None:
    match = _LOCATOR.search(line)
    return next(filter(None, match.groups())) if match else None


def _first(pattern: re.Pattern[str], lines: list[str]) -> str | None:
    match = next(filter(None, map(pattern.match, lines)), None)
    return match[1] if match else None


def _unless_status(match: re.Match[str]) -> str:
    return match[0] if re.fullmatch(r".[2-5]\d\d.", match[0]) else HIDDEN
