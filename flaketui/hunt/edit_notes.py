"""What an edit took away from a test. A test that checks less passes too, so `verify` says so."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from flaketui.analysis.error_matching import failing_lines
from flaketui.hunt.working_copy import Overlay
from flaketui.redaction import clean_name_and_values
from flaketui.text import shorten

_ASSERTION = re.compile(
    r"\b(?:assert\w*|expect|is_expected|should|pytest\.(?:raises|warns|fail))\b"
    r"|\b(?:t\.(?:Error|Fatal)f?|require\.\w+)\("
)
_COMMENT = ("#", "//", "/*", "*")


def assertion_notes(old: Overlay, root: Path, test_name: str, errors: Sequence[str]) -> list[str]:
    """`errors` are those of the old code, and `root` holds the new."""
    failed = {line for error in errors for line in failing_lines(error)}
    return list(dict.fromkeys(_notes(old, root, test_name, failed)))


def _notes(old: Overlay, root: Path, test_name: str, failed: set[str]) -> Iterator[str]:
    for name, old_file in old.files.items():
        old_text = _text_of(old_file)
        before, after = _assertions(old_text), _assertions(_text_of(root / name))
        removed, added = before - after, after - before
        # Where an edit only rewrites assertions, the one that failed is all that matters.
        fewer = removed.total() > added.total()
        for line in removed:
            quoted = (
                f"`{shorten(clean_name_and_values(line), 120)}` ({clean_name_and_values(name)})"
            )
            if line in failed:
                verb = "changed" if added else "removed"
                yield f"The edit {verb} the assertion that failed: {quoted}."
            elif fewer and test_name in old_text:
                verb = "changed or removed" if added else "removed"
                yield f"The edit {verb} an assertion: {quoted}."


def _assertions(text: str) -> Counter[str]:
    lines = (" ".join(line.split()) for line in text.splitlines())
    return Counter(
        line for line in lines if _ASSERTION.search(line) and not line.startswith(_COMMENT)
    )


def _text_of(file: Path) -> str:
    return file.read_text("utf-8", errors="replace") if file.is_file() else ""
