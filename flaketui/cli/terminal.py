"""Terminals whose encoding is not UTF-8, such as an SSH session in a Latin-1 locale."""

import codecs
import io
import locale
import os
import sys
import unicodedata

_ERROR_HANDLER = "flaketui-ascii"


def legacy_encoding() -> str | None:
    """The terminal's encoding, or None if it is UTF-8."""
    name = codecs.lookup(getattr(sys.stderr, "encoding", None) or "utf-8").name
    is_chosen = os.environ.get("PYTHONIOENCODING") or os.environ.get("PYTHONUTF8")
    if sys.flags.utf8_mode and os.name == "posix" and not is_chosen:
        # From 3.15 Python writes UTF-8 in any locale. ASCII means only that no locale is set.
        of_locale = codecs.lookup(locale.getencoding()).name
        name = name if of_locale == "ascii" else of_locale
    return None if name == "utf-8" else name


def adapt_streams() -> None:
    """Makes such a terminal show a stand-in, not an escape, for each character that it lacks."""
    if encoding := legacy_encoding():
        codecs.register_error(_ERROR_HANDLER, _stand_ins)
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper) and stream.isatty():
                stream.reconfigure(encoding=encoding, errors=_ERROR_HANDLER)


def encode_for_stdout(text: str) -> bytes:
    """A pipe or a file gets UTF-8 in any locale."""
    if sys.stdout.errors == _ERROR_HANDLER:
        return text.encode(sys.stdout.encoding, _ERROR_HANDLER)
    return text.encode()


def _stand_ins(error: UnicodeError) -> tuple[str, int]:
    """As wide as the characters that they replace, so that columns stay in line."""
    from rich.cells import cell_len

    from flaketui.present.styles import ASCII

    assert isinstance(error, UnicodeEncodeError)
    shown = ""
    for character in error.object[error.start : error.end].translate(ASCII):
        unaccented = unicodedata.normalize("NFD", character)[0]
        shown += unaccented if unaccented.isascii() else "?" * cell_len(character)
    return shown, error.end
