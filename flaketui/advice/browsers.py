"""Checks what a draft says about browsers and systems against the facts' counts for each."""

import re
from collections.abc import Iterator

from flaketui.advice.fact import Fact

# Each with what else people call it. Some are also ordinary words in lower case.
_BROWSERS = [
    re.compile(rf"(?i){each}")
    for each in (
        r"chrom(?:e|ium)", r"firefox|\bgecko\b", r"web ?kit|safari",
        r"msedge|(?-i:\bEdge\b(?![ -]case))", r"\bopera\b", r"internet explorer",
    )
]  # fmt: skip
_SYSTEMS = [
    re.compile(rf"(?i){each}")
    for each in (
        r"linux|ubuntu", r"(?-i:\bWindows\b)|(?<=\bon )windows\b|\bwin32\b",
        r"\bmac(?: ?os)?\b|\bdarwin\b|\bos x\b", r"android", r"\bios\b|\biphone|\bipad",
    )
]  # fmt: skip
PLATFORMS = [*_BROWSERS, *_SYSTEMS]
_COUNTS_ON = re.compile(r"(?:On|Fails on) \S+")
_NEVER_FAILED = re.compile(r"(On \S+) it failed or flaked in 0 of")
_FAILS_ON = re.compile(r"(?i)\b(?:fail|flak)\w*(?: \w+){0,2}? (on \w+(?: and \w+)?)")
_DENIAL = re.compile(r"(?i)\b(?:no|not|never|none|zero|0|if|whether|without|nor)\b|n['’]t")


def facts_for(sentence: str, cited: list[Fact]) -> list[Fact]:
    """A sentence about one browser may not take its figures from the counts of another."""
    others = [
        each
        for family in (_BROWSERS, _SYSTEMS)
        if any(each.search(sentence) for each in family)
        for each in family
        if not each.search(sentence)
    ]
    return [
        fact
        for fact in cited
        if not ((on := _COUNTS_ON.match(fact.text)) and any(each.search(on[0]) for each in others))
    ]


def contradictions(prose: str, facts: list[Fact]) -> Iterator[tuple[str, Fact]]:
    """Claims that the test fails where a fact says that it never has."""
    spared = [
        (platform, fact)
        for fact in facts
        if (on := _NEVER_FAILED.match(fact.text))
        for platform in PLATFORMS
        if platform.search(on[1])
    ]
    for clause in re.split(r"[.;:,] | but ", prose):
        if (claim := _FAILS_ON.search(clause)) and not _DENIAL.search(clause):
            yield from ((claim[0], fact) for each, fact in spared if each.search(claim[1]))
