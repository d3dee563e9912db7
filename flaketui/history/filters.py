"""The filter syntax: `login browser:webkit,firefox rate:>5% !smoke "two words"`."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, get_args

from flaketui.errors import UsageError
from flaketui.model import ChangeKind, Environment, Run, RunKind, Verdict, VerdictClass
from flaketui.platforms import OS_NAME, browser_in, system_named
from flaketui.times import HOUR, MINUTE, SECOND

if TYPE_CHECKING:
    from flaketui.analysis.verdicts import Assessment


class _Figure(NamedTuple):
    of: Callable[["Assessment"], float | None]
    units: dict[str, float]
    example: str


_SHARE = {"%": 0.01, "": 1}
_TIME: dict[str, float] = {"ms": 1, "s": SECOND, "m": MINUTE, "min": MINUTE, "h": HOUR}
FIGURES = {
    "rate": _Figure(lambda found: found.rate, _SHARE, ">5%"),
    "chance": _Figure(lambda found: found.fail_chance, _SHARE, ">50%"),
    "flakes": _Figure(lambda found: len(found.flakes), {"": 1}, ">=3"),
    "failures": _Figure(lambda found: found.failures, {"": 1}, ">=3"),
    "results": _Figure(lambda found: found.results, {"": 1}, "<10"),
    "lost": _Figure(lambda found: found.wasted_ms, _TIME, ">5m"),
}
_SIGNS = {
    ">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le,
    "=": operator.eq, "": operator.eq,
}  # fmt: skip
# A comma before three digits could be a decimal comma or a separator of thousands.
BOUND = re.compile(r"([<>]?=?)(\d{1,12}(?:\.\d+|,\d\d?)?|\.\d+)(%|[a-z]*)")

RUN_KEYS = ("branch", "commit", "run", "kind")
ENVIRONMENT_KEYS = ("browser", "os", "project")
TEST_KEYS = (
    "verdict",
    "class",
    "owner",
    "file",
    "tag",
    "id",
    "incident",
    "change",
    "error",
    *FIGURES,
)
VERDICT_WORDS = (*get_args(Verdict), *get_args(VerdictClass), "gone", "quarantined")
CHOICES: dict[str, tuple[str, ...]] = {
    "verdict": VERDICT_WORDS,
    "class": VERDICT_WORDS,
    "kind": get_args(RunKind),
    "change": get_args(ChangeKind),
}
KEYS = (*TEST_KEYS, *ENVIRONMENT_KEYS, *RUN_KEYS)
UNKNOWN = "unknown"

_OWN_KEY = "env."
_AXES = "by"
_KEYS = "|".join((*KEYS, _AXES, r"env\.[\w.-]+"))
TERM = re.compile(rf'(!?)(?:({_KEYS}):(?!:))?(?:"([^"]*)"?|(\S*))')
LIKE_A_KEY = re.compile(r"([a-z]+):[^\s:/]\S*")


class FilterTerm(NamedTuple):
    key: str
    """Empty for plain text."""
    values: tuple[str, ...]
    negated: bool


@dataclass(frozen=True, slots=True)
class Filter:
    terms: tuple[FilterTerm, ...] = ()
    axes: tuple[str, ...] = ()
    """The environment keys that `by:` chose for the heatmap."""

    @classmethod
    def parse(cls, text: str) -> "Filter":
        terms = []
        wanted: dict[str, list[str]] = defaultdict(list)
        for negated, key, quoted, bare in TERM.findall(text.casefold()):
            if key in FIGURES:
                # Unlike two browsers, two bounds must both hold: rate:>5% rate:<50%.
                bound(key, quoted or bare)
                terms.append(FilterTerm(key, (quoted or bare,), bool(negated)))
                continue
            key = bare_key if (bare_key := key.removeprefix(_OWN_KEY)) in ENVIRONMENT_KEYS else key
            values = [
                _normal(key, each)
                for each in (bare.split(",") if key and bare else [quoted or bare])
                if each
            ]
            if values and key and not negated:
                wanted[key] += values  # browser:a browser:b means either
            elif values:
                terms.append(FilterTerm(key, tuple(values), bool(negated)))
        axes = tuple(each.removeprefix(_OWN_KEY) for each in wanted.pop(_AXES, ()))
        return cls(
            (*terms, *(FilterTerm(key, tuple(each), False) for key, each in wanted.items())), axes
        )

    def __add__(self, other: "Filter") -> "Filter":
        return Filter(self.terms + other.terms, other.axes or self.axes)

    @property
    def scope(self) -> "Filter":
        """The terms that choose results, and so change every figure."""
        return Filter(tuple(term for term in self.terms if term not in self.test_terms), self.axes)

    @property
    def test_terms(self) -> tuple[FilterTerm, ...]:
        """The terms that only choose which tests are listed."""
        return tuple(term for term in self.terms if term.key in ("", *TEST_KEYS))

    def asked_for(self, key: str) -> tuple[str, ...]:
        """The values of this key, other than negated ones."""
        terms = (term for term in self.terms if term.key == key and not term.negated)
        return tuple(value for term in terms for value in term.values)

    @property
    def key_hint(self) -> str | None:
        """For a word such as `brwser:webkit`, which counts as text since titles hold colons."""
        for word in self.asked_for(""):
            if match := LIKE_A_KEY.fullmatch(word):
                return f"{match[1]}: is not a key. The keys are {', '.join(KEYS)} and env.KEY."
        return None

    def admits_run(self, run: Run) -> bool:
        return self._admits(
            {"branch": run.branch, "commit": run.commit, "run": run.label, "kind": run.kind}
        )

    def admits_environment(self, environment: Environment) -> bool:
        pairs = environment.pairs
        facts = {key: pairs.get(key) for key in ENVIRONMENT_KEYS}
        for key, values, _ in self.terms:
            if key.startswith(_OWN_KEY):
                facts[key] = pairs.get(key.removeprefix(_OWN_KEY))
            elif key == "os":
                facts[key] = next(
                    (each for each in values if _is_system(environment, each)), facts[key]
                )
        return self._admits(facts)

    def _admits(self, facts: dict[str, str | None]) -> bool:
        for key, values, negated in self.terms:
            if key in facts:
                fact = (facts[key] or UNKNOWN).casefold()
                fits: Callable[[str], bool] = fact.startswith if key == "commit" else fact.__eq__
                if (
                    any(fits(each) or ("*" in each and fnmatchcase(fact, each)) for each in values)
                    == negated
                ):
                    return False
        return True


def _is_system(environment: Environment, name: str) -> bool:
    """`ubuntu` and `ubuntu-22.04` find ubuntu-22.04, and a Linux that gave no name of its own."""
    system, own = system_named(name)
    stated = environment.pairs.get(OS_NAME)
    if own and stated:
        return stated.startswith(name) or fnmatchcase(stated, name)
    return system == environment.os


def _normal(key: str, value: str) -> str:
    if key in CHOICES and value not in CHOICES[key]:
        raise UsageError(f"{key}:{value} is unknown: choose from {', '.join(CHOICES[key])}")
    if key == "browser":
        return browser_in(value) or value
    return value


@lru_cache(maxsize=64)
def bound(key: str, text: str) -> Callable[["Assessment"], bool]:
    """Parses a comparison such as `rate:>5%`. A test whose figure is unknown never meets it."""
    figure, match = FIGURES[key], BOUND.fullmatch(text)
    if not match or match[3] not in figure.units:
        raise UsageError(f"{key}:{text} is not a comparison: write it as in {key}:{figure.example}")
    limit = round(float(match[2].replace(",", ".")) * figure.units[match[3]], 9)
    if figure.units is _SHARE and limit > 1:
        raise UsageError(f"{key}:{text} is over 100%: write it as in {key}:{figure.example}")

    def holds(found: "Assessment") -> bool:
        value = figure.of(found)
        return value is not None and bool(_SIGNS[match[1]](round(value, 9), limit))

    return holds
