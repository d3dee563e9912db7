"""Finds secrets in URL-encoded and HTML-escaped text, where the rules cannot see the
punctuation."""

import html
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from urllib.parse import unquote

from flaketui.redaction.spans import Span

CLUES = ("%3d", "%3a", "%22", "&quot;", "&apos;", "&#")
_PUNCTUATION = re.compile(r"%(?:2[267CF]|3[ADF]|40|7[BD])|&(?:quot|apos|#0?3[49]|#x2[27]);", re.I)


def behind_escapes(text: str, find: Callable[[str], list[Span]]) -> Iterator[Span]:
    """Runs `find` on the unescaped text, and maps its spans back to the original."""
    offsets: list[int] = []
    saved = [0]

    def restored(escape: re.Match[str]) -> str:
        offsets.append(escape.start() - saved[-1])
        saved.append(saved[-1] + len(escape[0]) - 1)
        return html.unescape(unquote(escape[0].lower()))

    plain = _PUNCTUATION.sub(restored, text)
    for span in find(plain) if offsets else ():
        start, end = (at + saved[bisect_left(offsets, at)] for at in (span.start, span.end))
        yield span._replace(start=start, end=end)
