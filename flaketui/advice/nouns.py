"""What a number counts."""

import re

from flaketui.advice.language import Sense, places_in

_RESULT = re.compile(
    r"(?:result|run|build|execution|attempt|job|time|occasion|case|instance|connection|click)s?"
    r"|try|tries"
)
_BAD_RESULT = re.compile(
    r"(?:flake|failure|fail|timeout|error|occurrence|incident|refusal)s?|retry|retries"
)
_GOOD_RESULT = re.compile(r"pass|passes|successes")
# "Two things point to a race" counts the writer's own points.
_IDEA = re.compile(
    r"(?:thing|reason|fact|sign|signal|clue|hint|option|step|way|cause|explanation|observation"
    r"|factor|detail|piece|idea|suggestion)s|possibilities|hypotheses"
)
_BAD_ADJECTIVE = re.compile(r"flaky|failed|failing|red|refused|retried")
_GOOD_ADJECTIVE = re.compile(r"clean|passing|green|successful")
_ADJECTIVE = re.compile(
    r"most|recent|latest|consecutive|separate|different|other|ci|total|more|earlier|recorded"
    r"|observed|suspect|suspected|distinct|straight|additional|further|nightly|such|likely"
    r"|related|unrelated|affected|expected"
)
_NOT_A_NOUN = re.compile(
    r"in|on|of|to|and|or|but|for|with|since|before|after|so|which|that|when|where|while|was|were"
    r"|is|are|had|has|have|it|the|an?|as|at|by|from|under|across|over|out|there|overall|then|each"
    r"|because|yet|instead|rather|apiece|versus|vs|came|hit|went|\w+ed|\w+ly"
)


def noun_of(after: str) -> tuple[str | None, Sense | None, str]:
    """What is counted, what the words themselves say of it, and those words."""
    noun: str | None = None
    sense: Sense | None = None
    shown = ""
    words = re.match(r"(?:[ -][a-z]+){0,4}", after)
    for found in re.finditer(r"[a-z]+", words[0] if words else ""):
        word, so_far = found[0], after[: found.end()]
        if _BAD_RESULT.fullmatch(word):
            noun, sense = "result", "bad"
        elif _GOOD_RESULT.fullmatch(word):
            retried = re.match(r" (?:on|after) (?:a )?retr", after[found.end() :])
            noun, sense = "result", "bad" if retried else "good"
        elif _RESULT.fullmatch(word):
            noun = "result"
        elif _BAD_ADJECTIVE.fullmatch(word) or _GOOD_ADJECTIVE.fullmatch(word):
            if noun:
                break
            sense = "bad" if _BAD_ADJECTIVE.fullmatch(word) else "good"
        elif _IDEA.fullmatch(word):
            noun = "idea"
        elif not (_ADJECTIVE.fullmatch(word) or places_in(word)):
            if _NOT_A_NOUN.fullmatch(word) or (noun == "result" and not word.endswith("s")):
                break
            noun = word.removesuffix("s")
        shown = so_far
        if noun and word.endswith("s") and not places_in(word):
            break
    if noun == "other" or (noun == "test" and re.search(r" (?:other|more) ", shown)):
        noun = "other test"
    return noun or ("result" if sense else None), sense, shown
