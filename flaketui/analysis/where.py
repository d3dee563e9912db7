"""Whether a test's trouble belongs to one browser, system or project."""

from collections import Counter
from typing import NamedTuple

from flaketui.analysis.stats import chance_of_at_least
from flaketui.model import Environment

BY_CHANCE = 0.01
MOSTLY = 0.75


class Where(NamedTuple):
    name: str
    only: bool

    def __str__(self) -> str:
        return f"{'only' if self.only else 'mostly'} on {self.name}"


def where_of(results: Counter[Environment], bad: Counter[Environment]) -> Where | None:
    """The place that holds more of the bad results than chance would put there."""
    total = bad.total()
    if not total or len(results) < 2:
        return None
    found: list[tuple[bool, float, int, Where]] = []
    for parts in (("browser",), ("os",), ("project",), ("browser", "os")):
        # An unknown system could be any, so it can neither be blamed nor cleared.
        names = {
            environment: " ".join(values)
            for environment in results
            if all(values := [getattr(environment, part) for part in parts])
        }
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
                found.append((not only, share, len(found), Where(name, only)))
    return min(found)[-1] if found else None
