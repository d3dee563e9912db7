"""The filter syntax: `login browser:webkit,firefox owner:payments !smoke "two words"`."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple, get_args

from flaketui.errors import UsageError
from flaketui.model import Environment, Run, Verdict, VerdictClass, browser_in, system_in

RUN_KEYS = ("branch", "commit", "run")
ENVIRONMENT_KEYS = ("browser", "os", "project")
TEST_KEYS = ("verdict", "class", "owner", "file", "tag", "id")
VERDICT_WORDS = (*get_args(Verdict), *get_args(VerdictClass), "gone", "quarantined")
UNKNOWN = "unknown"

_KEYS = "|".join(RUN_KEYS + ENVIRONMENT_KEYS + TEST_KEYS)
_TERM = re.compile(rf'(!?)(?:((?i:{_KEYS})):(?!:))?(?:"([^"]*)"?|(\S*))')


class Term(NamedTuple):
    key: str
    """Empty for plain text."""
    values: tuple[str, ...]
    negated: bool


@dataclass(frozen=True, slots=True)
class Filter:
    terms: tuple[Term, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Filter":
        terms = []
        wanted: dict[str, list[str]] = defaultdict(list)
        for negated, key, quoted, bare in _TERM.findall(text.casefold()):
            values = [
                _normal(key, each)
                for each in (bare.split(",") if key and bare else [quoted or bare])
                if each
            ]
            if values and key and not negated:
                wanted[key] += values  # browser:a browser:b means either
            elif values:
                terms.append(Term(key, tuple(values), bool(negated)))
        return cls((*terms, *(Term(key, tuple(values), False) for key, values in wanted.items())))

    def __add__(self, other: "Filter") -> "Filter":
        return Filter(self.terms + other.terms)

    @property
    def scope(self) -> "Filter":
        """The terms that choose results, and so change every figure."""
        return Filter(tuple(term for term in self.terms if term.key in RUN_KEYS + ENVIRONMENT_KEYS))

    @property
    def test_terms(self) -> tuple[Term, ...]:
        """The terms that only choose which tests are listed."""
        return tuple(term for term in self.terms if term.key in ("", *TEST_KEYS))

    def admits_run(self, run: Run) -> bool:
        return self._admits({"branch": run.branch, "commit": run.commit, "run": run.label})

    def admits_environment(self, environment: Environment) -> bool:
        return self._admits(environment._asdict())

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


def _normal(key: str, value: str) -> str:
    if key in ("verdict", "class") and value not in VERDICT_WORDS:
        raise UsageError(f"{key}:{value} is unknown: choose from {', '.join(VERDICT_WORDS)}")
    if key == "browser":
        return browser_in(value) or value
    if key == "os":
        return system_in(value) or value
    return value
