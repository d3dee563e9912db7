"""A next step may choose its own numbers ("run it 20 times"), but not report any."""

import re

from flaketui.advice.figures import Figure

_SUBJECT = re.compile(
    r"\W*(?:(?:and|also|note(?: that)?|remember(?: that)?)\W+)?"
    r"(?:it|its|the|this|that|these|they|there|only|all|about|on|in|with|after|\d+|failures"
    r"|flakes|retries|tests|runs|results)\b"
)
_REPORTING = re.compile(
    r"\b(?:why|because|since|given|which|as it|despite|already|currently|so far|has|had|was|were"
    r"|fails|failed|failing|flakes|flaked|flaking|passed|wast\w+|cost\w*|struck|timed out|broke"
    r"|returned|returns|took|got|saw|sav(?:e|ing))\b(?! (?:test|run|trace|step|click|request))"
)
_CONDITION = re.compile(r"\b(?:until|unless|if|whether|once|should|could|would|to see)\b")
_KNOWN = re.compile(
    r"(?:\b(?:the|its|their|these|those|this|that|all|from|current|existing|last|past)|'s|[(:])"
    r" ?(?:(?!next )(?:http|status|other|remaining|about|\w+ed) )?$"
)
_SETTING = re.compile(r"(?:=|\b(?:retries|timeout|workers): ?|\w\()$")
_TARGET = re.compile(r"\b(?:to|below|under|above|least|most|than|for|next)(?: about| an?)? $")


def is_proposed(figure: Figure) -> bool:
    before = figure.before
    if figure.kind == "named" and figure.noun in ("#", "line", "port", "version", "release"):
        return False
    if _SETTING.search(before):
        return True
    if _KNOWN.search(before) or figure.noun in ("other test", "commit"):
        return False
    if re.match(r" (?:that|which|where|in which|it|so far)\b", figure.after):
        return False
    conditions = list(_CONDITION.finditer(before))
    if _REPORTING.search(before, conditions[-1].end() if conditions else 0):
        return False
    if conditions:
        return True
    if figure.kind == "ratio" or not before.strip() or _SUBJECT.match(before):
        return False
    if figure.kind == "percent":
        return bool(_TARGET.search(before))
    return figure.noun != "result" or not re.search(r"flak|fail|error|timeout", figure.words)
