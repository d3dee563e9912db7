"""Finds any of many words in one pass over a text.

No Aho-Corasick library has wheels for Alpine, Windows on ARM and each new Python. A regular
expression in the shape of a trie comes near enough.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

# The expression holds only the start of each word, so that long secrets compile quickly.
_START_LENGTH = 8


class Keywords:
    def __init__(self, words: Iterable[str]) -> None:
        self._words = frozenset(words)
        lengths: dict[str, set[int]] = defaultdict(set)
        for word in self._words:
            lengths[word[0]].add(len(word))
        self._longest_first = {first: sorted(each)[::-1] for first, each in lengths.items()}
        starts = sorted({word[:_START_LENGTH] for word in self._words})
        self._search = re.compile(_trie(starts) if starts else "(?!)").search

    def overlapping(self, text: str) -> Iterator[tuple[int, str]]:
        """Each occurrence with its offset, from the left, and there the longest first."""
        at = -1
        while match := self._search(text, at + 1):
            at = match.start()
            for length in self._longest_first[text[at]]:
                if (word := text[at : at + length]) in self._words and len(word) == length:
                    yield at, word

    def longest(self, text: str) -> Iterator[tuple[int, str]]:
        """The occurrences that do not start inside an earlier one."""
        end = 0
        for at, word in self.overlapping(text):
            if at >= end:
                end = at + len(word)
                yield at, word


def _trie(words: list[str]) -> str:
    """Matches where one of the sorted words starts: pass, pwd and pin give p(?:ass|in|wd)."""
    if not words[0]:
        return ""
    branches = [
        re.escape(first) + _trie([word[1:] for word in group])
        for first, group in groupby(words, key=lambda word: word[0])
    ]
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches)})"
