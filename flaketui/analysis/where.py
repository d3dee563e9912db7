"""Whether a test's trouble belongs to one browser, system, project or other key."""

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from flaketui.analysis.stats import chance_of_at_least
from flaketui.model import Environment
from flaketui.platforms import OS_NAME

BY_CHANCE = 0.01
MOSTLY = 0.75
_PLAIN_KEYS = ("browser", "os", "project", OS_NAME)
"""Their values are clear without the key, unlike the 3.12 of python=3.12."""
_Counts = tuple[tuple[Environment, int], ...]


class Where(NamedTuple):
    name: str
    only: bool
    environments: frozenset[Environment]

    def __str__(self) -> str:
        return f"{'only' if self.only else 'mostly'} on {self.name}"


def where_of(results: Mapping[Environment, int], bad: Mapping[Environment, int]) -> Where | None:
    """The place that holds more of the bad results than chance would put there."""
    return _where(tuple(results.items()), tuple(bad.items()))


@lru_cache(maxsize=1024)
def _where(all_counts: _Counts, bad_counts: _Counts) -> Where | None:
    """Hundreds of broken tests have the very same counts."""
    results = Counter({environment: count for environment, count in all_counts if count})
    bad = Counter({environment: count for environment, count in bad_counts if count})
    total = bad.total()
    if not total or len(results) < 2:
        return None
    shares: dict[Where, float] = {}
    keys = dict.fromkeys(key for environment in bad for key in environment.pairs)
    # All the keys at once name one environment, where no single key does.
    for parts in (*((key,) for key in sorted(keys, key=_order)), ("browser", "os"), ()):
        # An unknown system could be any, so it can neither be blamed nor cleared.
        names = {each: name for each in results if (name := _name(each, parts))}
        if any(environment not in names for environment in bad):
            continue
        by_name: Counter[str] = Counter()
        for environment, count in bad.items():
            by_name[names[environment]] += count
        name, hits = by_name.most_common(1)[0]
        there = sum(results[environment] for environment in names if names[environment] == name)
        share = there / sum(results[environment] for environment in names)
        only = hits == total
        if hits >= MOSTLY * total and (only or hits / total >= share + 0.25):
            chance = chance_of_at_least(hits, total, share)
            if chance < (BY_CHANCE if only else BY_CHANCE / 10):
                inside = frozenset(each for each in names if names[each] == name)
                where = Where(name, only, inside)
                shares[where] = min(share, shares.get(where, share))
    # "Only" beats "mostly", and then the narrowest place wins.
    return min(shares, key=lambda each: (not each.only, shares[each]), default=None)


def _name(environment: Environment, keys: tuple[str, ...]) -> str | None:
    pairs = environment.pairs
    if not pairs.keys() >= set(keys):
        return None
    words = (pairs[key] if key in _PLAIN_KEYS else f"{key}={pairs[key]}" for key in keys)
    return " ".join(words) or environment.label


def _order(key: str) -> tuple[int, str]:
    return _PLAIN_KEYS.index(key) if key in _PLAIN_KEYS else len(_PLAIN_KEYS), key
