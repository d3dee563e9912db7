"""The gate: accepts a model's draft only if its prose leaves every checkable claim to the facts.

It does not try to verify figures, dates or names. It rejects prose that contains any.
"""

import re
from collections.abc import Iterator

from flaketui.advice.draft import Draft, read_draft
from flaketui.advice.facts import CAUSES, Fact, Facts

# Words that make a checkable claim. Each is matched as a whole word, in any letter case.
_WORDS = {
    "number": r"""(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|teen|
        twent[yi]|thirt[yi]?|fort[yi]|fift[yi]?|sixt[yi]|sevent[yi]|eight[yi]|ninet[yi]|hundred|
        thousand|[mb]illion|dozen|third(?![ -]part)|ninth|twelfth|eighteen|fifteen|thirteen)+
        (?:e?ths?|hs?|e?s|fold|ish)?|once|twice|thrice|hal(?:f|ve[sd]?)|quarters?|single|couple|pair|
        (?:doub|trip|quadrup)l(?:e[sd]?|ing)(?![ -]click)|nil|nought|(?-i:[IVXL]{2,})""",
    "quantity word": r"""all|every|each|both|neither|none|only|solely|exclusively|most(?:ly)?|many|
        much|more|less|least|few(?:er|est)?|several|multiple|numerous|countless|lots?|plenty|bulk|
        handful|m(?:aj|in)ority|fraction|proportion|ratio|per\ ?cent\w*|rates?(?![ -]limit)|
        always|never|often|usually|seldom|rare(?:ly)?|hardly|barely|scarcely|mainly|largely|almost|
        nearly|(?:in)?frequen\w+|occasional(?:ly)?|constantly|consistently|invariably|typically|
        rose|risen|fell|fallen|worse\w*|improved|[id][ne]creased|spiked|surged|soared|plummeted|
        (?:no|without(?:\ an?|\ any)?)\ (?:fail|flak|pass(?:es)?\b)\w*""",
    "date or time": r"""(?:milli)?seconds?|(?:minute|hour|day|week|weekend|month|year)s?|ago|
        (?:yester|to|mon|tues|wednes|thurs|fri|satur|sun)days?|tomorrow|(?:over|fort|to|
        last\ )night|
        hourly|daily|weekly|monthly|jan(?:uary)?|feb(?:ruary)?|march|apr(?:il)?|(?-i:May)|
        june?|july?|(?:in|since|until|of|last|early|late)\ may|aug(?:ust)?|sept?|oct|nov|dec|
        (?:septem|octo|novem|decem)ber""",
    "browser or system": r"""[a-z]*(?:chrom(?:e|ium)|firefox|web[ -]?kit|safari|linux)[a-z]*|gecko|
        opera|(?:ms)?edge(?![ -](?:case|of))|internet\ explorer|mozilla|apple|microsoft|windows|
        ubuntu|debian|alpine|fedora|centos|unix|mac(?:os|book|s)?|os\ ?x|darwin|android|i(?:pad)?os|
        iphones?|ipads?""",
    "commit": r"[a-f]{7,}",
}
_FORBIDDEN = {
    "link or mention": re.compile(r"\S*(?:@|://|www\.)\S*"),
    "figure, date or commit": re.compile(r"\S*\d\S*"),
    "path or code": re.compile(r"\S*(?:[/\\_]|\.[A-Za-z])\S*"),
    # Plain English needs no other character, and look-alike letters would get past the words.
    "symbol": re.compile(r"[^A-Za-z\d .,;:!?()'’_@/\\–—-]+"),
    **{kind: re.compile(rf"(?ix)(?<![a-z])(?:{each})(?![a-z])") for kind, each in _WORDS.items()},
}
_HARMLESS = re.compile(rf"\b(?:(?:F\d+|{'|'.join(CAUSES)})\b|e\.g\.|i\.e\.)")
_QUOTATION = re.compile(r"""`(.+?)`|“(.+?)”|(?<!\w)(?:"(.+?)"(?![\w)])|['‘](.+?)['’](?![\w)]))""")


def check(text: str | bytes, facts: Facts) -> Draft | list[str]:
    """Returns the draft if it passes, or else the reasons, which tell the model what to fix."""
    try:
        draft = read_draft(text, facts)
    except ValueError as error:
        return [str(error)]
    reasons = []
    if not draft.facts:
        reasons.append("it cites no fact")
    elif not any(draft.cause in fact.supports for fact in draft.facts):
        fitting = " or ".join(facts.causes.get(draft.cause, ()))
        step = f"cite {fitting}" if fitting else f"choose from {', '.join(facts.causes)}"
        reasons.append(f"no cited fact supports the cause {draft.cause[:40]!r}: {step}")
    for name, prose in (("explanation", draft.explanation), ("next_step", draft.next_step)):
        reasons += (f"its {name} {fault}" for fault in _faults(prose, draft.facts))
    return list(dict.fromkeys(reasons)) or draft


def _faults(prose: str, cited: list[Fact]) -> Iterator[str]:
    if not re.search(r"[A-Za-z]{3}", prose):
        yield "must say something, in words"
    for match in _QUOTATION.finditer(prose):
        quoted = next(filter(None, match.groups())).rstrip(".,")
        exact = re.compile(rf"(?<!\w){re.escape(quoted)}(?!\w)")
        errors = [each for fact in cited for each in fact.quotable if exact.search(each)]
        # A bare "503" or "webkit" cut from an error could be passed off as any other claim.
        words = re.findall(r"\b[A-Za-z]{3,}\b", quoted)
        if errors and (quoted in errors or any(not any(_forbidden(each)) for each in words)):
            quoted = "it"
        elif not any(exact.search(fact.text) for fact in cited):
            yield f"quotes {match[0]}, which no cited fact holds: copy it exactly, or quote nothing"
        prose = prose.replace(match[0], f" {quoted} ", 1)
    for each in re.findall(r"\bF\d+\b", prose):
        if each not in (fact.id for fact in cited):
            yield f"mentions {each} without citing it: add it to facts, or leave it out"
    for kind, found in _forbidden(_HARMLESS.sub(" ", prose)):
        yield f"holds the {kind} {found!r}: leave it out, and point to a fact, as in 'see F1'"


def _forbidden(prose: str) -> Iterator[tuple[str, str]]:
    for kind, pattern in _FORBIDDEN.items():
        yield from ((kind, found.strip(".,;")) for found in pattern.findall(prose))
        prose = pattern.sub(" ", prose)
