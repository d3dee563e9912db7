"""The gate: accepts a model's draft only if its cited facts hold all that code can check in it.

It does not judge the reasoning. That is what the draft's experiment is for.
"""

import re
import unicodedata
from collections.abc import Iterator

from flaketui.advice import browsers
from flaketui.advice.draft import CITATION, Draft, read_draft
from flaketui.advice.fact import Fact, Facts
from flaketui.advice.figures import own_figures
from flaketui.advice.names import Vocabulary, without_names

_LONGEST_SNIPPET = 300
# Code in backticks, a call that was written without them, or a quotation.
_SPAN = re.compile(
    r"""`(?P<code>.+?)`"""
    r"""|(?P<call>(?<![\w.])[A-Za-z_][\w.]*\((?!s\))(?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"""
    r"""(?:\.[\w.]+\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))*)"""
    r"""|“(.+?)”|(?<!\w)(?:"(.+?)"(?![\w>])|['‘](.+?)['’](?!\w))"""
)
_IS_CODE = re.compile(r"\w\(|\w ?[=:] ?\S|(?:^| )--?[a-z]|\] ?=")
_SETTLED = r"(?:confirmed|verified|proven|proved|validated|reproduced|refuted)"
_THE_MATTER = (
    r"\b(?:it|this|that|bug|flake|flakiness|issue|problem|test|fix|cause|hypothesis|explanation"
    r"|theory|race|failure)"
)
_HAS_BEEN = r"(?:'s| is| was| has| had| got)(?: (?:been|now|already|since|fully|also))*"
_FIXED = re.compile(
    rf"(?i){_THE_MATTER}{_HAS_BEEN} "
    r"(?:fixed(?! at| to| sleep| wait| delay)|(?:re)?solved|repaired)\b"
    r"|^\W*(?:fixed|resolved)\W*(?:$|in |and |by )|\bno longer (?:fails|flakes|flaky)"
    r"|\bis (?:now )?(?:green|passing|stable) (?:again|now)\b"
    rf"|\b(?:patch|fix){_HAS_BEEN} (?:applied|landed|merged|shipped|deployed|verified)"
)
_TESTED = re.compile(
    rf"(?i){_THE_MATTER}{_HAS_BEEN} {_SETTLED}|^\W*(?:status\W+(?:un)?[a-z]+ed\b|{_SETTLED})"
    rf"|\b(?:I|we|experiment|flaketui)(?: ha(?:ve|s))? (?:{_SETTLED}|confirms|ran|tested|fixed)\b"
    r"|\d ?% (?:confident|sure|certain)"
)
_HUNTED = re.compile(
    rf"(?i)\bhunt(?:'s \w+)?(?: has| already)* (?:{_SETTLED}|confirms|found|show)"
    r"|\b(?:confirmed|verified|proved|proven) that\b"
)
_SUPPOSING = re.compile(
    r"(?i)\b(?:if|once|until|when|whether|after|before|unless|no|check|so|not)\b|n['’]t\b"
)
_LIST_NUMBER = re.compile(r"(?:^|(?<=[.:;] ))\(?\d[.)] ")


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
    # The reader always sees the test's name. The next step may also describe the experiment, whose
    # values code has already checked.
    cited = [*draft.facts, Fact("", facts.subject, ())]
    proposed = [*cited, Fact("", draft.experiment.phrase(), ())] if draft.experiment else cited
    hunted = any(fact.kind == "hunt" for fact in draft.facts)
    for name, prose in (("explanation", draft.explanation), ("next_step", draft.next_step)):
        prose, is_step = _plain(prose), name == "next_step"
        if not re.search(r"[A-Za-z]{3}", prose):
            reasons.append(f"its {name} must say something, in words")
        for kind, found in _own_claims(prose, proposed if is_step else cited, is_step):
            uncited = (each for each in facts.listed if each not in draft.facts)
            holders = [e.id for e in uncited if Vocabulary(e.text.lower()).holds(found.lower())]
            step = f"cite {holders[0]}, or leave it out" if holders else "leave it out"
            reasons.append(
                f"its {name} has the {kind} {found!r}, which no cited fact holds: {step}"
            )
        for claim, fact in browsers.contradictions(prose, facts.listed):
            reasons.append(f"its {name} says {claim!r}, which {fact.id} contradicts")
        for claim in _status_claims(prose, hunted):
            reasons.append(f"its {name} says {claim!r}, but only flaketui gives a status")
    return list(dict.fromkeys(reasons)) or draft


def _plain(text: str) -> str:
    """Wide digits and invisible characters would otherwise get past every pattern."""
    visible = (each for each in text if unicodedata.category(each) != "Cf")
    return " ".join(unicodedata.normalize("NFKC", "".join(visible)).split())


def _text_of(facts: list[Fact]) -> str:
    return " ; ".join(_plain(fact.text) for fact in facts)


def _own_claims(prose: str, facts: list[Fact], is_step: bool) -> Iterator[tuple[str, str]]:
    cited = _text_of(facts)
    known, rest, end = Vocabulary(cited), [], 0
    for span in _SPAN.finditer(prose):
        text = next(filter(None, span.groups()))
        rest.append(prose[end : span.start()])
        end = span.end()
        if not re.search(r"[A-Za-z]{3}", text) and not _IS_CODE.search(text):
            # A figure that is cut from an error could be passed off as any other figure.
            rest.append(text)
            continue
        rest.append("…")
        if _is_exact(text, known):
            continue
        if not (span["code"] or span["call"]):
            yield "quotation", text
        elif len(text) > _LONGEST_SNIPPET:
            yield "long snippet", f"{text[:30]}…"
        else:
            is_proposed = is_step and bool(_IS_CODE.search(text))
            yield from known.in_code(text, is_proposed)
            if not is_proposed:
                yield from (("figure", each) for each in own_figures(without_names(text), cited))
    words = CITATION.sub("…", "".join([*rest, prose[end:]]))
    yield from known.in_prose(words)
    for sentence in re.split(r"(?<=[.!?]) ", _LIST_NUMBER.sub("", words)):
        given = _text_of(browsers.facts_for(sentence, facts))
        yield from (("figure or date", e) for e in own_figures(without_names(sentence), given))


def _is_exact(quotation: str, known: Vocabulary) -> bool:
    """An ellipsis may stand for words left out, and a full stop may be the sentence's own."""
    parts = (each.strip() for each in quotation.rstrip(".,;").split("..."))
    return all(known.holds(each) for each in parts if each)


def _status_claims(prose: str, hunted: bool) -> Iterator[str]:
    """Statements that the matter is settled. Any wording may slip past, so the status that the
    reader sees never comes from the prose: this only keeps the two from plainly disagreeing."""
    patterns = (_FIXED, _TESTED) if hunted else (_FIXED, _TESTED, _HUNTED)
    for clause in re.split(r"(?<=[.!?;,]) ", prose):
        for pattern in patterns:
            if (claim := pattern.search(clause)) and not _SUPPOSING.search(clause[: claim.start()]):
                yield claim[0]
