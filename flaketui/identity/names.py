"""Masks the parts of a test's name that change from run to run, such as memory addresses.

Anything that could be a deliberate parameter, such as a UUID, a date or 0xdeadbeef, is kept.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from flaketui.model import Test
from flaketui.redaction import MAX_NAME, REDACTED

_HEX = "[0-9a-f]"
_NOT_A_HOST = r"(?![\w@-]|\.\w)"
# In each pattern the first group stays, and the rest of the match becomes an ellipsis.
_CHANGING = tuple(map(re.compile, (
    # The JVM's names for lambdas, mocks and proxies.
    r"(\$\$Lambda)(?:\$\d+)?/(?:0x[0-9a-f]+|\d+)",
    r"(\$MockitoMock\$|\$\$Enhancer\w{1,30}\$\$|\bhashCode: )-?\w+",
    r"(\b(?:jdk\.proxy|sun\.proxy\.\$Proxy))\d+(?:\.\$Proxy\d+)?",
    # Object.toString(): shop.Cart@1b6d3586, [B@1b6d3586. With no package the hash has to look
    # more like one, since Admin@12345 is somebody's password.
    rf"((?:[a-z\d]\.[A-Z][\w$]{{0,200}};?|…|\[[BCDFIJSZ])@){_HEX}{{4,8}}{_NOT_A_HOST}",
    rf"(\b[A-Z][\w$]{{0,200}}@)(?:{_HEX}{{7,8}}|(?=\d*[a-f]){_HEX}{{6}}){_NOT_A_HOST}",
    # Addresses as Python, Ruby and Objective-C print them: <Cart object at 0x…>, #<Cart:0x…>.
    r"( at 0x)[0-9a-fA-F]{6,16}(?=>|[,;] )",
    rf"(<[A-Z][\w:.]{{0,200}}: ?0x){_HEX}{{6,16}}\b",
    r"(Mock [^<>]{0,200}id=')\d{6,}",
    # Bare pointers, in the ranges where Go and Linux put their heaps and stacks.
    rf"(\b0x)(?!\w*(?:f{{7}}|0{{7}}))(?:(?:c|14)00{_HEX}{{7}}|(?:0000)?(?:5[56]|7f){_HEX}{{10}})\b",
    # GoogleTest prints a parameter that it cannot format as its bytes, pointers included.
    r"(\d-byte object <)[0-9A-F][0-9A-F .-]*",
    # Temporary folders of JUnit and pytest.
    r"([/\\]junit-?)\d{9,}",
    r"([/\\]pytest-of-)[^/\\]+[/\\]pytest-\d+",
)))  # fmt: skip
# TestCafe adds these to a title in the runs where they apply.
_TESTCAFE_NOTES = re.compile(r"(?: \(unstable\))? \(screenshots: .*\)$")
UNSTABLE = " (unstable)"
# With `--dist loadgroup`, pytest-xdist adds the group's name to a test's.
_XDIST_GROUP = re.compile(r"^(\w+(?:\[.*\])?)@[^\]]+$")
# An ellipsis that stands where `_CHANGING` leaves one. Elsewhere it is the title's own.
_MASK = re.compile(r"(0x|@|\$|Lambda|[pP]roxy|hashCode: |id='|object <|junit-?|pytest-of-)…")

_BROWSER = (
    r"(?P<name>(?:(?:Headless|Mobile|Google|Microsoft)[ _]?)?"
    r"(?:Chrom(?:e|ium)|Firefox|Safari|WebKit|(?:MS)?Edge|Opera|Electron|PhantomJS|IE|jsdom)"
    r"(?:[ _]?(?:Headless|Mobile|WebView|Canary|-headless-shell)){0,2})"
)
_VERSION = r"\d+(?:[._]\d+){1,4}"
_AT_THE_START = (
    # Karma: Chrome_Headless_130_0_0_0_(Linux_x86_64).Cart
    rf"^{_BROWSER}[ _/]{_VERSION}[ _]\((?P<system>[^()]{{1,60}})\)(?:[.: ]+(?:- )?|$)",
    # Testem: Chrome 130.0 - Cart
    rf"^{_BROWSER} {_VERSION}(?: - (?:\[\d+ ms\] - )?|$)",
)
_IN_A_CLASS_NAME = [
    re.compile(pattern, re.IGNORECASE)
    # WebdriverIO: chrome.130_0_6723_58.linux.Cart
    for pattern in (
        *_AT_THE_START,
        rf"^{_BROWSER}\.{_VERSION}(?:\.(?P<system>linux|mac\w*|win\w*))?(?:\.|$)",
    )
]
_IN_A_TITLE = [
    re.compile(pattern, re.IGNORECASE)
    # A parameter with a whole build number: test_login[chrome-130.0.6723.58]
    for pattern in (*_AT_THE_START, rf" ?[\[(]{_BROWSER}[ _/-]\d+\.\d+\.[1-9]\d{{3}}\.\d+[\])]$")
]

# Searching for these is far quicker than trying each pattern, and nearly all names have none.
_SIGNS = (
    "@", "0x", "$", "hashcode", "mock ", "-byte", "junit", "pytest-of", "(screenshots", UNSTABLE,
    "chrom", "firefox", "safari", "webkit", "edge", "opera", "electron", "phantom", "ie ", "ie_",
    "jsdom",
)  # fmt: skip


class NamedBrowser(NamedTuple):
    name: str
    """Without its version, in lower case: chrome headless."""
    system: str | None


def may_change(names: Iterable[str]) -> bool:
    """False when `steady` is sure to leave tests with these files and titles alone."""
    text = "\n".join(names).lower()
    return any(map(text.__contains__, _SIGNS))


def steady(test: Test) -> Test:
    """The test with a name that is the same in every run. Returns the same object if its name is
    already stable."""
    file, title = _steady_file(test.file), _steady_title(test.title)
    if test.runner == "testcafe":
        title = title.removesuffix(UNSTABLE)
    elif test.runner == "pytest" and "@" in title:
        title = _XDIST_GROUP.sub(r"\1", title)
    if (file, title) == (test.file, test.title):
        return test
    return test._replace(test_id=Test.named(file, title).test_id, file=file, title=title)


def pattern_for(title: str) -> str:
    """A regular expression for the titles that are stored as this one. What was redacted, or cut
    from a long title, can be anything."""
    pattern = re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", _MASK.sub("\\1\0", title))
    pattern = pattern.replace("<\0", "<[0-9A-F .-]+").replace("\0", r"[\w$.\/\\-]+")
    pattern = pattern.replace(re.escape(REDACTED), ".+")
    return f"^{pattern}" if len(title) >= MAX_NAME else f"^{pattern}$"


@lru_cache(maxsize=2**12)
def _steady_file(file: str) -> str:
    return _masked(_without_browser(file, _IN_A_CLASS_NAME))


@lru_cache(maxsize=2**16)
def _steady_title(title: str) -> str:
    if not may_change([title]):
        return title
    return _masked(_TESTCAFE_NOTES.sub("", _without_browser(title, _IN_A_TITLE)) or title)


def _masked(text: str) -> str:
    for pattern in _CHANGING:
        text = pattern.sub(r"\1…", text)
    return text


def browser_of(file: str, title: str = "") -> NamedBrowser | None:
    """The browser that `steady` takes out of a name. It belongs in the environment."""
    for text, patterns in ((file, _IN_A_CLASS_NAME), (title, _IN_A_TITLE)):
        for pattern in patterns:
            if match := pattern.search(text):
                name = match["name"].replace("_", " ").lower()
                return NamedBrowser(name, match.groupdict().get("system"))
    return None


def _without_browser(text: str, patterns: list[re.Pattern[str]]) -> str:
    for pattern in patterns:
        text = pattern.sub("", text, count=1)
    return text
