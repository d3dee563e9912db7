"""Things that a draft names: commits, dates, files, tests, links and places."""

import re
from collections.abc import Iterator

from flaketui.advice.facts import Facts
from flaketui.advice.language import CLAUSE_BREAK, PLACE, sense_at, with_digits
from flaketui.model import TITLE_SEPARATOR

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
_DATE = re.compile(
    r"(?i)\b(?P<iso>\d{4}[-/]\d\d?[-/]\d\d?)(?:T[\d:.]+Z?)?|\b(?P<slashed>\d\d?[./]\d\d?[./]\d{4})"
    rf"|\b(?P<day>\d\d?)(?:st|nd|rd|th)? (?:of )?(?P<month>(?-i:May)|(?!may){_MONTH})\b(?:,? (?P<year>\d{{4}}))?"
    rf"|\b(?P<month_first>{_MONTH})\.? (?:(?P<day_second>\d\d?)(?:st|nd|rd|th)?\b,? ?)?(?P<year_last>(?:19|20)\d\d)?"
    rf"|\b(?:in|since|until|during|early|late|mid|last)[ -](?P<month_alone>{_MONTH})\b(?! \d)"
    r"|\b(?:in|since) (?P<year_alone>20\d\d)\b(?![-/]| (?:runs|results))"
    r"|\b(?P<relative>yesterday|(?:mon|tues|wednes|thurs|fri|satur|sun)days?|last (?:week|month|night))\b"
)
_LITERALS = {
    "link": r"\b(?:https?://|www\.)[^\s<>\"')\]]*[^\s<>\"')\].,;]|\b[\w.-]+\.(?:com|org|net|io|dev)\b(?:/\S*[^\s.,;)])?",
    "file": r"(?<![\w./-])(?!(?i:node|next|vue|react)\.js)[\w./\\-]*\w\.(?:[cm]?[jt]sx?|py|rb|java|kt|go|rs|cs|php|json|ya?ml|toml|xml|html|css|zip|png|sql|sh|md|vue|log)\b(?::\d+)?",
    "path": r"(?<![\w./-])/[\w-]+(?:/[\w-]+)*|\b(?:src|tests?|lib|app|e2e)/[\w/-]+",
    "commit": r"\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}\b|(?<=commit )(?:\d{7,40}|[0-9a-f]{4,40})\b(?<!added)(?<!faced)",
    "test": r"\btest_\w+(?:\[[^\]]*\])?|\b[tT]est[A-Z]\w+",
    "name": r"(?<!\w)@[\w/-]+",
    "time": r"\b\d\d?:\d\d(?::\d\d)?\b",
}
_QUOTED = re.compile(r"\"([^\"\n]+)\"|“([^”\n]+)”|(?<!\w)'([^'\n]+)'(?!\w)|`([^`\n]+)`")
_COMPARING = re.compile(
    r"\b(?:unlike|except|than|versus|vs\.?|against|compared? (?:\w+ ){0,4}?(?:with|to)|instead of|not|never|none|nor|neither)(?: (?:on|in|under|for|the|or|and|nor|\w+,|a))* $"
)
_NONE_THERE = re.compile(
    r"(?<![\d.])0(?:%| (?:out )?of \d+|/\d+| times)?(?: [a-z]+)?(?: \(0%\))? (?:on|in|for) $"
)
_BROWSERS = {"chromium", "firefox", "webkit"}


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
    return re.sub(
        "|".join(_LITERALS[kind] for kind in ("link", "file", "commit", "time")), "_", text
    )


def _holds(held: str, kind: str, found: str) -> bool:
    if kind == "commit":
        return any(
            each.startswith(found) or found.startswith(each)
            for each in re.findall(r"\b[0-9a-f]{7,40}\b", held)
        )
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
    return match[0]


def _other_tests(prose: str, held: str, facts: Facts) -> Iterator[str]:
    """A short title is an ordinary phrase too, so it counts only beside the word "test"."""
    prose, held = prose.casefold(), held.casefold()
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


def wrong_places(prose: str, facts: Facts) -> Iterator[str]:
    """Naming a place where it passes is fine, as long as that is what is said of it."""
    for clause in CLAUSE_BREAK.split(with_digits(prose)):
        for match in PLACE.finditer(clause):
            name, before, after = (
                match.lastgroup or "",
                clause[: match.start()],
                clause[match.end() :],
            )
            # A list shares its verb: "chromium and firefox are fine".
            listed = re.match(
                rf"(?:,? (?:and |or |nor )?(?:{re.sub(r'[?]P<[a-z]+>', '?:', PLACE.pattern)}))*",
                after,
            )
            sense = sense_at(clause, match.start(), match.end() + (listed.end() if listed else 0))
            next_figure = re.match(r",?[^\d,]*(\d+(?:\.\d+)?)", after)
            none = (next_figure and next_figure[1] == "0") or _NONE_THERE.search(before)
            cleared = sense == "good" or none or _COMPARING.search(f" {before}")
            if name not in facts.ran_on:
                yield f"it names {name}, where the test did not run"
            elif name not in facts.failed_on and not cleared:
                yield f"it blames {name}, where the test did not fail"
            elif name in facts.failed_on:
                yield from _wrong_exclusions(name, before, after, facts)


def _wrong_exclusions(name: str, before: str, after: str, facts: Facts) -> Iterator[str]:
    peers = {
        each for each in facts.failed_on - {name} if (each in _BROWSERS) == (name in _BROWSERS)
    }
    only = re.search(
        r"(?<!not )\b(?:only|solely|exclusively|specific to|limited to|confined to)(?: \w+)?(?: on| in)? $",
        before,
    )
    if (
        (only or re.match(r"[- ](?:only|alone|specific)\b", after))
        and peers
        and not re.match(r",? (?:and|or) ", after)
    ):
        yield f"it says only {name}, but the test also failed on {', '.join(sorted(peers))}"
    elif re.search(r"\b(?:never|not|n't) (?:fail|flak)\w* (?:on|in) $", before):
        yield f"it clears {name}, where the test did fail"
