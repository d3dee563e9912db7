"""Names as regular expressions."""

import re


def escaped(text: str) -> str:
    """For JavaScript, Go and PHP, which refuse some of the escapes that `re.escape` writes."""
    return re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", text)
