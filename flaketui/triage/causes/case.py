"""One failure, and the questions that the rules ask of it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, get_args

from flaketui.analysis.signatures import headline_of
from flaketui.digest import Digest
from flaketui.trace_timeline import TraceTimeline
from flaketui.triage.comparison import Comparison

Label = Literal["actual_bug", "ui_drift", "flaky_infrastructure", "test_defect"]
LABELS: tuple[Label, ...] = get_args(Label)

TROUBLE = re.compile(
    r"(?i)\berror\b|went wrong|\bfailed\b|could ?n[o']t|can ?not|can't|unable to|unavailable"
    r"|try again|\bproblem\b|\boops|not available|timed out|too many|offline|bad gateway|exception"
)
WAITING = re.compile(
    r"(?i)\b(?:loading|please wait|pending|waiting"
    r"|(?:process|sav|send|connect|check|search|upload|fetch|submitt)ing)\b|\wing(?:…|\.\.\.)"
)
_CODE_FRAME = re.compile(r"^\s*>? *\d* *\|.*\n?", re.MULTILINE)
_ASSERTION = re.compile(
    r"(?i)assert|\bexpect|ComparisonFailure|\bwant\b|not equal|Condition not sat"
)
_NOTHING_THROWN = re.compile(
    r"(?im)DID NOT (?:RAISE|throw|panic)|nothing was (?:thrown|raised)|no exception was thrown"
    r"|(?:Error|Exception) not raised|Missing expected (?:exception|rejection)|to raise a throwable"
    r"|resolved .{0,80}instead of reject|error is expected but got nil|expected \[Function.{0,80}"
    r"to throw (?:an error|\w+)$|expected (?:an )?error(?:,| but) got (?:nil|none)"
    r"|AssertionError: Expected exception: "
)
_BRACKETED = re.compile(
    r"(?i)expected:? ?[\[<](?P<expected>.*?)[\]>],? but (?:was|found|got):? ?"
    r"[\[<](?P<received>.*)[\]>]"
)
_INLINE = (
    re.compile(
        r"expected (?P<received>.+?) to (?:be|(?:deeply |strictly )?equal) "
        r"(?P<expected>.+?)(?: //|$)"
    ),
    re.compile(r"assert (?P<received>.+?) == (?P<expected>.+)"),
    re.compile(
        r"(?:\bgot(?::| =)?| =| returned) (?P<received>.+?)[,;]? (?:want(?:ed)?|expected):? "
        r"(?P<expected>.+)"
    ),
    re.compile(
        # With a type's name, it is a tool refusing an argument.
        r"(?i)\b(?:want|expected):? (?!(?:string|number|boolean|object|array|integer|float),)"
        r"(?P<expected>.+?)[,;]? (?:but )?(?:got|but was|actual):? (?P<received>.+)"
    ),
)
_SIDE_NAMES = {
    "expected": r"expected(?: [a-z]+)?|want",
    "received": r"(?:received|actual)(?: [a-z]+)?|got|but was|but(?=: was)",
}
_READS = {
    "textContent", "innerText", "innerHTML", "inputValue", "isVisible", "isEnabled", "isChecked",
    "isHidden", "getAttribute", "queryCount", "evalOnSelectorAll", "querySelector",
    "querySelectorAll", "title",
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class LikelyCause:
    label: Label
    confidence: float
    evidence: str


@dataclass
class FailureCase:
    message: str
    digest: Digest | None = None
    test_file: str = ""
    title: str = ""
    retry_passed: bool = False
    failed_again: bool = False
    """A retry failed too."""
    passed_before: bool = False
    """It has a history, and no flakes in it."""
    red_for: int = 0
    """How many of the trunk's runs in a row it had failed in this environment."""
    passes_on: str | None = None
    """Another environment, in which it has passed every time."""
    in_outage: bool = False
    today: str | None = None
    """The run's day, as 2026-03-01."""
    in_breakage: bool = False
    """It is part of an incident that broke many tests, and is no outage."""
    proven_flake: bool = False
    """The same code has passed."""
    compare: Callable[[], Comparison | None] = lambda: None
    neighbours: Callable[[], Sequence[tuple[str, TraceTimeline]]] = tuple
    """The titles and timelines of the run's other tests."""
    findings: list[LikelyCause] | None = None
    """Kept once they have been asked for."""

    @cached_property
    def comparison(self) -> Comparison | None:
        return self.compare()

    @property
    def also_passes(self) -> bool:
        return self.retry_passed or self.proven_flake

    @cached_property
    def blocker(self) -> str | None:
        """The element that took the click, the last time that Playwright tried."""
        tries = re.findall(
            r"(?m)- (<.*) intercepts pointer events|- element is not |action done$", self.text
        )
        return tries[-1] or None if tries else None

    @cached_property
    def text(self) -> str:
        """Without the test's source, which says what was meant and not what happened."""
        return _without_code(self.message)

    @cached_property
    def headline(self) -> str:
        return headline_of(self.message)

    @cached_property
    def source_line(self) -> str:
        match = re.search(r"^\s*> +(?:\d+ \|)?(.+)", self.message, re.MULTILINE)
        return match[1].strip() if match else ""

    @cached_property
    def is_assertion(self) -> bool:
        return mentions(_ASSERTION, self.headline) or self.nothing_thrown

    @cached_property
    def nothing_thrown(self) -> bool:
        """The test wanted an error, and the code carried on."""
        # A Python report goes on to list source, which may hold the same words.
        said = self.headline if re.search(r"\.py\b", self.text) else self.text[:600]
        return mentions(_NOTHING_THROWN, said)

    @cached_property
    def in_a_browser(self) -> bool:
        return self.digest is not None or bool(
            re.search(r"expect\((?:locator|page)\)|(?:Locator|Page \w+) expected", self.headline)
        )

    @cached_property
    def expected(self) -> str | None:
        return self._side("expected", "-")

    @cached_property
    def received(self) -> str | None:
        return None if self.not_found else self._side("received", "+")

    def _side(self, name: str, sign: str) -> str | None:
        both = _BRACKETED.search(self.headline)
        if not both and re.match(r"(?i)(?:expected|want|got):", self.headline):
            both = self._inline
        if both:
            return both[name]
        if match := re.search(
            rf"(?im)^[ \t]*(?:{_SIDE_NAMES[name]}) *: +(?:is |was )?(.*)", self.text
        ):
            return match[1].strip()
        if re.search(r"(?m)^\s*- Expected", self.text):
            diff = self.text.partition("Call log:")[0]
            lines = re.findall(rf"(?m)^\s*\{sign} (?!Expected|Received)(.*)", diff)
            return " ".join(line.strip() for line in lines)
        return self._inline[name] if self._inline else None

    @cached_property
    def _inline(self) -> re.Match[str] | None:
        return next(filter(None, (each.search(self.headline) for each in _INLINE)), None)

    @cached_property
    def not_found(self) -> bool:
        """A locator matched nothing."""
        if re.search(
            r"element\(s\) not found|resolved to 0 elements|NoSuchElement"
            r"|but never found it|Unable to find an? ",
            self.text,
        ):
            return True
        return (
            bool(re.search(r"waiting for (?:locator|getBy|frameLocator|selector)", self.text))
            and "resolved to" not in self.text
        )

    @cached_property
    def shows_a_value(self) -> bool:
        """The page or the code gave a real answer, rather than none, an apology or a spinner."""
        received = (self.received or "").strip("\"'")
        if (
            received in ("", "0", "hidden", "disabled", "null", "undefined", "None", "false", "[]")
            or len(received.strip("-–—… .")) == 0
        ):
            return False
        return not TROUBLE.search(received) and not WAITING.search(received)

    @property
    def retries(self) -> bool:
        """The assertion was one that waits."""
        return "predicate" in self.text or bool(
            re.search(r"expect\((?:locator|page)\)", self.headline)
        )

    @property
    def reads_once(self) -> bool:
        """The test read the page once, where a web-first assertion would have waited."""
        last = self.digest.steps[-1:] if self.digest else ()
        inline = re.search(r"expect\((?:await |page\.url\(\))", self.source_line)
        read = bool(inline or (last and last[0] in _READS))
        return self.is_assertion and not self.retries and read

    @property
    def acted(self) -> bool:
        """The test did something to the page after opening it."""
        steps = [each for each in self.digest.steps if each != "expect"] if self.digest else []
        return bool(steps) and steps[-1] not in ("goto", "reload", "newPage", "waitForTimeout")

    @property
    def slept(self) -> bool:
        return bool(self.digest and "waitForTimeout" in self.digest.steps[-3:])


# When a run breaks, thousands of its failures may have the same few messages.
@lru_cache(maxsize=2**12)
def mentions(pattern: re.Pattern[str], text: str) -> bool:
    return bool(pattern.search(text))


@lru_cache(maxsize=2**10)
def _without_code(message: str) -> str:
    return _CODE_FRAME.sub("", message[:20_000])


def quoted(text: str | None, limit: int = 120) -> str:
    text = " ".join((text or "").split())
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
