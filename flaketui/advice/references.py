"""Things that a draft names: commits, dates, files, tests, links and quotations."""

import re
from collections.abc import Iterator

from flaketui.advice.facts import Facts
from flaketui.advice.language import PLACE
from flaketui.model import TITLE_SEPARATOR

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DATE = re.compile(
    r"(?i)\b(?P<iso>\d{4}[-/]\d\d?[-/]\d\d?)(?:T[\d:.]+Z?)?|\b(?P<slashed>\d\d?[./]\d\d?[./]\d{4})"
    rf"|\b(?P<day>\d\d?)(?:st|nd|rd|th)? (?:of )?(?P<month>(?-i:May)|(?!may){_MONTH})\b"
    r"(?:,? (?P<year>\d{4}))?"
    rf"|\b(?P<month_first>{_MONTH})\.? (?:(?P<day_second>\d\d?)(?:st|nd|rd|th)?\b,? ?)?"
    r"(?P<year_last>(?:19|20)\d\d)?"
    rf"|\b(?:in|since|until|during|early|late|mid|last)[ -](?P<month_alone>{_MONTH})\b(?! \d)"
    r"|\b(?:in|since) (?P<year_alone>20\d\d)\b(?![-/]| (?:runs|results))"
    r"|\b(?P<relative>yesterday|(?:mon|tues|wednes|thurs|fri|satur|sun)days?"
    r"|last (?:week|month|night))\b"
)
_LITERALS = {
    "link": r"\b(?:https?://|www\.)[^\s<>\"')\]]*[^\s<>\"')\].,;]"
    r"|\b[\w.-]+\.(?:com|org|net|io|dev)\b(?:/\S*[^\s.,;)])?",
    "address": r"\b\d{1,3}(?:\.\d{1,3}){3}\b(?::\d+)?|\blocalhost:\d+",
    "file": r"(?<![\w./-])(?!(?i:node|next|vue|react)\.js|console\.log|res\w*\.json\()[\w./\\-]*\w"
    r"\.(?:[cm]?[jt]sx?|py|rb|java|kt|go|rs|cs|php|json|ya?ml|toml|xml|html|css|zip|png|sql|sh|md"
    r"|vue|log)\b(?::\d+)?",
    "path": r"(?<![\w./-])/[\w-]+(?:/[\w-]+)*|\b(?:src|tests?|lib|app|e2e)/[\w/-]+",
    "commit": r"\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}\b"
    r"|(?<=commit )(?:\d{7,40}|[0-9a-f]{4,40})\b(?<!added)(?<!faced)",
    "version": r"\bv\d+(?:\.\d+)*\b|(?<![\d.])\d+\.\d+\.\d{1,3}\b",
    "ticket": r"\b(?!UTF|SHA|ISO|HTTP)[A-Z]{2,}-\d+\b",
    "test": r"\btest_\w+(?:\[[^\]]*\])?|\b[tT]est(?!Info|Id)[A-Z]\w+",
    "name": r"(?<!\w)@[\w/-]+",
    "time": r"\b\d\d?:\d\d(?::\d\d)?\b",
}
_QUOTED = re.compile(r"\"([^\"\n]+)\"|“([^”\n]+)”|(?<!\w)['‘]([^'’\n]+)['’](?!\w)|`([^`\n]+)`")
_DESCRIBED_TEST = re.compile(r"\bthe ([a-z]+ [a-z]+) (?:test|spec)\b")
_DESCRIPTION = re.compile(
    r"an?|this|that|its|each|every|one|same|other|whole|entire|of|in|on|for|and|or|to|with|from"
    r"|between|at|by|flaky|broken|unit|integration|browser|playwright|\w+(?:ed|ing|ly|s)"
)


def without_references(prose: str, facts: Facts, problems: list[str]) -> str:
    """Checks each against all the facts, and takes it out so that its digits are no figure."""
    held = "\n".join(fact.text for fact in facts.listed)
    prose = _QUOTED.sub(lambda match: _quotation(match, held, facts, problems), prose)
    problems.extend(
        f'it names the test "{title}", which the facts do not hold'
        for title in _other_tests(prose, held, facts)
    )
    for kind, pattern in _LITERALS.items():
        for found in re.findall(pattern, prose):
            if not _holds(held, kind, found):
                problems.append(f"it names the {kind} {found}, which the facts do not hold")
        prose = re.sub(pattern, "_", prose)
    days = {
        (int(year), int(month), int(day))
        for year, month, day in re.findall(r"(\d{4})-(\d\d)-(\d\d)", held)
    }

    def date(match: re.Match[str]) -> str:
        if match["month_first"] and not (match["day_second"] or match["year_last"]):
            return match[0]
        if match[0].lower() not in held.lower() and not any(_is_day(match, *day) for day in days):
            problems.append(
                f"it names the date {match[0].strip(' ,')}, which the facts do not hold"
            )
        return "_ "

    return _DATE.sub(date, prose)


def fact_prose(text: str) -> str:
    """A fact without the digits that are no figures. A status stays: it is what an error says."""
    text = re.sub(r"\b\d{4}-\d\d-\d\d\b", "_", text)
    ports = re.findall(r"(?:\.\d+|localhost|//[\w.-]+|::1?):(\d+)\b", text)
    text += "".join(f". port {port}" for port in ports)
    return re.sub(
        "|".join(
            _LITERALS[kind] for kind in ("link", "address", "file", "commit", "version", "time")
        ),
        "_",
        text,
    )


def _holds(held: str, kind: str, found: str) -> bool:
    if kind == "commit":
        return any(
            each.startswith(found) or found.startswith(each)
            for each in re.findall(r"\b[0-9a-f]{7,40}\b", held)
        )
    if kind == "address":
        held, found = (each.replace("localhost", "127.0.0.1") for each in (held, found))
    return bool(re.search(rf"(?<![\w-]){re.escape(found.lstrip('/'))}(?![\w-])", held))


def _quotation(match: re.Match[str], held: str, facts: Facts, problems: list[str]) -> str:
    text = next(filter(None, match.groups())).strip(".,")
    if all(part.casefold() in held.casefold() for part in text.split(TITLE_SEPARATOR)):
        return (
            text
            if text.replace(".", "").rstrip("%").isdecimal() or PLACE.fullmatch(text.lower())
            else "_"
        )
    before, after = match.string[: match.start()], match.string[match.end() :]
    called_a_test = re.search(r"(?i)\b(?:tests?|spec)(?: called| named)?:? $", before) or re.match(
        r"(?i) (?:test|spec)\b", after
    )
    if (
        called_a_test
        or TITLE_SEPARATOR in text
        or any(
            text.casefold() == test.title.casefold().rpartition(TITLE_SEPARATOR)[2]
            for test in facts.other_tests
        )
    ):
        problems.append(f'it names the test "{text}", which the facts do not hold')
    elif not match[4] and re.search(r"^[A-Z]|\w \w", text):
        # Code in backticks and a lone word such as 'on' are not quotations.
        problems.append(f'it quotes "{text}", which the facts do not hold')
    return match[0]


def _other_tests(prose: str, held: str, facts: Facts) -> Iterator[str]:
    """A short title is an ordinary phrase too, so it counts only beside the word "test"."""
    prose, held = prose.casefold(), held.casefold()
    for name in _DESCRIBED_TEST.findall(prose):
        if not any(
            word in held or _DESCRIPTION.fullmatch(word) or PLACE.match(word)
            for word in name.split()
        ):
            yield name
    names = {
        name
        for test in facts.other_tests
        for name in (
            test.title.rpartition(TITLE_SEPARATOR)[2],
            test.file.rpartition("/")[2].partition(".")[0],
        )
    }
    for name in sorted(name.casefold() for name in names):
        if len(name) > 3 and name in prose and name not in held:
            word = re.escape(name)
            if re.search(
                rf"\b{word}\b"
                if name.count(" ") >= 2 or "_" in name
                else rf"\b{word} (?:test|spec)|\btests? {word}\b",
                prose,
            ):
                yield name


def _is_day(match: re.Match[str], year: int, month: int, day: int) -> bool:
    if numeric := match["iso"] or match["slashed"]:
        parts = list(map(int, re.findall(r"\d+", numeric)))
        return parts in ([year, month, day], [day, month, year], [month, day, year])
    named = match["month"] or match["month_first"] or match["month_alone"]
    said = (
        (match["year"] or match["year_last"] or match["year_alone"], year),
        (named and _MONTHS.index(named[:3].lower()) + 1, month),
        (match["day"] or match["day_second"], day),
    )
    return not match["relative"] and all(not part or int(part) == actual for part, actual in said)
