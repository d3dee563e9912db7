"""Matches tests that vanished with tests that appeared, to detect renames. Ambiguous matches are
dropped."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from functools import lru_cache

from flaketui.identity.edits import Edits, name_of, path_parts
from flaketui.model import Test

DISTINCTIVE_WORDS = 3
"""A unique title with this many words is assumed to be the same test if it appears in another
file."""
MOST_PAIRS = 2500
"""A file with more candidate pairs than this counts as rewritten, and its titles are not
compared."""
_NEGATIONS = {"not", "no", "never", "without", "non", "t", "cannot", "except", "unless", "invalid"}
# A title that gains one of these words tests an error case, so it is a different test.
_FAILURE = re.compile(r"fail.*|errors?|(?:rais|throw|reject|refus|den[iy]|declin|expir)[a-z]{0,3}")
_FILLERS = {"test", "tests", "should", "it", "a", "an", "the", "that"}
_Pair = tuple[int, int]


def pairs_of(
    vanished: Mapping[int, Test],
    appeared: Mapping[int, Test],
    common: Collection[tuple[str, str]],
    one_suite: bool,
    edits: Edits,
) -> list[_Pair]:
    """The (old, new) keys of the renamed tests.

    `common` are names that other tests have too. `one_suite` says that both runs share some tests.
    """
    moves = list(_moves(vanished, appeared, common, one_suite, edits))
    moved_to = {vanished[old].file: appeared[new].file for old, new in moves}
    taken = {key for pair in moves for key in pair}
    left, arrived = (
        {key: test for key, test in each.items() if key not in taken}
        for each in (vanished, appeared)
    )
    return moves + _unambiguous(_retitled(left, arrived, moved_to, edits))


def _moves(
    vanished: Mapping[int, Test],
    appeared: Mapping[int, Test],
    common: Collection[tuple[str, str]],
    one_suite: bool,
    edits: Edits,
) -> Iterator[_Pair]:
    """The same title in another file, class or describe block."""
    routes: dict[tuple[Hashable, Hashable], list[_Pair]] = defaultdict(list)
    old_leaves, new_leaves = _grouped(vanished, name_of), _grouped(appeared, name_of)
    for leaf, old_keys in old_leaves.items():
        new_keys = new_leaves.get(leaf, [])
        for old in old_keys if len(old_keys) * len(new_keys) <= MOST_PAIRS else ():
            for new in new_keys:
                routes[_group(vanished[old]), _group(appeared[new])].append((old, new))
    whole = len(vanished) == len(appeared) and old_leaves.keys() == new_leaves.keys()
    found: list[tuple[tuple[int, ...], _Pair]] = []
    for pairs in routes.values():
        old_test, new_test = vanished[pairs[0][0]], appeared[pairs[0][1]]
        by_git = edits.same_file(old_test, new_test)
        if by_git is False or old_test.runner != new_test.runner:
            continue
        own = [
            leaf[0]
            for old, _ in pairs
            if (leaf := name_of(vanished[old])) not in common and len(old_leaves[leaf]) == 1
        ]
        distinctive = len(set(own)) > 1 or any(
            len(_words(each)) >= DISTINCTIVE_WORDS for each in own
        )
        if old_test.file == new_test.file:  # so only the describe block differs
            one_name = _alike(_group(old_test)[1], _group(new_test)[1]) or any(
                len(_words(each)) > 1 for each in own
            )
        else:
            one_name = (
                _stem(old_test.file) == _stem(new_test.file) and old_test.title == new_test.title
            )
        # Runs with no test in common may be two packages, so then every title has to match.
        by_names = (
            (distinctive or one_name)
            if one_suite
            else (whole and (distinctive or len(vanished) > 2))
        )
        for old, new in pairs:
            by_code = edits.same_code(vanished[old], appeared[new])
            if by_git or by_code or (by_names and by_code is not False):
                shared = len(set(path_parts(old_test.file)) & set(path_parts(new_test.file)))
                same_title = vanished[old].title == appeared[new].title
                found.append(((bool(by_git), same_title, len(pairs), one_name, shared), (old, new)))
    best: dict[int, tuple[int, ...]] = {}
    for strength, pair in found:
        best.update((key, max(strength, best.get(key, ()))) for key in pair)
    yield from _unambiguous(
        pair for strength, pair in found if strength == best[pair[0]] == best[pair[1]]
    )


def _retitled(
    vanished: Mapping[int, Test],
    appeared: Mapping[int, Test],
    moved_to: Mapping[str, str],
    edits: Edits,
) -> Iterator[_Pair]:
    """Another title in the same file, or in the file that it was moved to."""
    by_file = _grouped(appeared, lambda test: test.file)
    for file, old_keys in _grouped(vanished, lambda test: test.file).items():
        first = vanished[old_keys[0]]
        candidate_files = {file, moved_to.get(first.file, file)}
        if edits.was_moved(first):
            candidate_files.update(
                each for each, keys in by_file.items() if edits.same_file(first, appeared[keys[0]])
            )
        new_keys = [key for each in candidate_files for key in by_file.get(each, ())]
        if len(old_keys) * len(new_keys) > MOST_PAIRS:
            continue
        by_parameters = _grouped({new: appeared[new] for new in new_keys}, _parameters)
        for old in old_keys:
            for new in by_parameters.get(_parameters(vanished[old]), ()):
                was, now = vanished[old], appeared[new]
                by_code = edits.same_code(was, now) if name_of(was) != name_of(now) else False
                alike = _group(was)[1] == _group(now)[1] and _alike(
                    name_of(was)[0], name_of(now)[0]
                )
                if by_code or (alike and by_code is None):
                    yield old, new


def _parameters(test: Test) -> tuple[str | None, str]:
    """The test's runner and parameters, which a rename leaves unchanged."""
    return test.runner, name_of(test)[1]


def _alike(one: str, other: str) -> bool:
    """Whether two titles have the same words, allowing for spelling and for a few added words that
    do not reverse the meaning."""
    shorter, longer = sorted((_words(one), _words(other)), key=len)
    rest = iter(longer)
    matched = [next((each for each in rest if _same_word(word, each)), None) for word in shorter]
    if not shorter or None in matched:
        return False
    added = Counter(longer) - Counter(filter(None, matched))
    distinctive = any(
        word in _NEGATIONS or word.isdecimal() or _FAILURE.fullmatch(word) for word in added
    )
    return not distinctive and (
        not added or (len(shorter) >= 2 and added.total() <= len(shorter) / 2 + 1)
    )


def _same_word(one: str, other: str) -> bool:
    """Whether they differ only by a typo or a suffix. A prefix, as in `invalid`, makes another
    word."""
    if one == other or one + "s" == other or other + "s" == one:
        return True
    if (
        not (one.isalpha() and other.isalpha())
        or one[:2] != other[:2]
        or min(len(one), len(other)) < 5
    ):
        return False
    return sorted(one) == sorted(other) or (
        _consonants(one) == _consonants(other) and SequenceMatcher(None, one, other).ratio() >= 0.85
    )


def _consonants(word: str) -> str:
    """The word's consonants. A typo mostly keeps them, and a different word does not: `contact` is
    not `contract`."""
    stem = re.sub(r"(?:ing|e?[sdz])+$", "", word).replace("z", "s")
    return re.sub(r"(.)\1+", r"\1", re.sub("[aeiouy]", "", stem))


@lru_cache(maxsize=2**14)
def _words(name: str) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return tuple(word for word in re.findall(r"[^\W\d_]+|\d+", spaced) if word not in _FILLERS)


def _stem(file: str) -> tuple[str, ...]:
    """The meaningful part of a file or class name: `cart` in e2e/cart.spec.ts and shop.CartTest."""
    said = (_words(part) for part in reversed(path_parts(file)) if part not in ("spec", "cy"))
    return next(filter(None, said), ())


def _group(test: Test) -> tuple[str, str]:
    """Its file, and the describe blocks around it."""
    return test.file, test.title.removesuffix("".join(name_of(test)))


def _grouped(
    tests: Mapping[int, Test], by: Callable[[Test], Hashable]
) -> dict[Hashable, list[int]]:
    groups = defaultdict(list)
    for key, test in tests.items():
        groups[by(test)].append(key)
    return dict(groups)


def _unambiguous(pairs: Iterable[_Pair]) -> list[_Pair]:
    listed = list(pairs)
    times = Counter(key for pair in listed for key in pair)
    return [pair for pair in listed if times[pair[0]] == times[pair[1]] == 1]
