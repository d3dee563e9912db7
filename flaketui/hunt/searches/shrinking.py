"""From many tests that bring a failure about, to the few that matter."""

from collections.abc import Callable, Sequence

Tests = tuple[str, ...]


def single(tests: Tests, first_hit: Callable[[Sequence[Tests]], int | None], ways: int) -> Tests:
    """Supposes one culprit that strikes every time, so the answer has to be checked.

    `first_hit` tries parts in turn and gives the index of the first that does it. The latest
    tests go first, and the last part is never tried: it is what remains.
    """
    while len(tests) > 1:
        number = min(ways, len(tests))
        edges = [len(tests) * part // number for part in range(number + 1)]
        parts = [tests[edges[part] : edges[part + 1]] for part in reversed(range(number))]
        hit = first_hit(parts[:-1])
        tests = parts[-1 if hit is None else hit]
    return tests


def minimal(tests: Tests, hits: Callable[[Tests], bool]) -> Tests:
    """Allows several culprits, and keeps their order. If neither half does it, each holds some."""

    def within(front: Tests, middle: Tests, back: Tests) -> Tests:
        if len(middle) == 1:
            return middle
        early, late = middle[: len(middle) // 2], middle[len(middle) // 2 :]
        for half in (late, early):
            if hits(front + half + back):
                return within(front, half, back)
        early = within(front, early, late + back)
        return early + within(front + early, late, back)

    found = within((), tests, ())
    # A culprit that strikes only sometimes may have been missed, and a bystander kept.
    for test in found if len(found) > 1 else ():
        if len(found) > 1 and hits(fewer := tuple(each for each in found if each != test)):
            found = fewer
    return found
