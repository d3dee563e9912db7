"""Finds the stored tests that are one test under several names."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from flaketui.identity.edits import Edits, name_of
from flaketui.identity.matching import pairs_of
from flaketui.identity.stand_ins import is_stand_in
from flaketui.identity.turnover import Presence, Turnover
from flaketui.model import Test

Pair = tuple[int, int]
"""A test's old key and its new one."""


def recognise(
    presence: Presence,
    tests: Mapping[int, Test],
    ask_git: Callable[[Sequence[Turnover]], Iterable[Edits]],
) -> list[Pair]:
    """The renames that the turnovers show, oldest first."""

    def real(keys: Iterable[int]) -> dict[int, Test]:
        return {key: tests[key] for key in keys if key in tests and not is_stand_in(tests[key])}

    turnovers = list(presence.turnovers())
    by_title = defaultdict(list)
    for key, test in tests.items() if turnovers else ():
        by_title[name_of(test)].append(key)
    found = []
    for turnover, edits in zip(turnovers, ask_git(turnovers), strict=True):
        vanished, appeared = real(turnover.vanished), real(turnover.appeared)
        titles = {name_of(test) for test in vanished.values()}
        stayed = turnover.stayed
        common = {title for title in titles if any(stayed >> key & 1 for key in by_title[title])}
        for old, new in pairs_of(vanished, appeared, common, bool(stayed), edits):
            if not presence.ran_together(old, new):
                found.append((old, new) if presence.is_present_name(old, new) else (new, old))
    return found


def resolve(pairs: Iterable[Pair], apart: Collection[frozenset[int]] = ()) -> dict[int, int]:
    """Maps every old key to the test's current key. If pairs disagree, the later one wins."""
    present: dict[int, int] = {}
    members: dict[int, list[int]] = {}
    for old, new in pairs:
        was, now = present.get(old, old), present.get(new, new)
        group = members.get(was, [was]) + (members.get(now, [now]) if was != now else [])
        if any(each <= set(group) for each in apart):
            continue
        members.pop(was, None)
        name = new if was == now else now
        members[name] = group
        present.update(dict.fromkeys(group, name))
    return {old: new for old, new in present.items() if old != new}
