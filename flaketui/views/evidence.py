"""What is left of a result's failed attempts, in the database or on disk."""

import io
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from flaketui.errors import FlaketuiError
from flaketui.history.history import History
from flaketui.history.results import ResultRow
from flaketui.model import Attachment, Attempt
from flaketui.redaction import REDACTED, clean_message, project_secrets
from flaketui.store import files
from flaketui.store.database import Store
from flaketui.text import printable
from flaketui.traces import digest_trace

HOW_TO_KEEP = (
    'to keep it next time, put keep = ["output", "screenshots", "traces"] in flaketui.toml'
)


Kind = Literal["output", "screenshot", "trace", "timelines", "context", "file"]
State = Literal["kept", "on disk", "gone", "overwritten", "not kept"]
_MOST_BYTES = 500 * 2**20
_MOST_CONTEXT = 200_000
_FOR_A_MODEL = re.compile(r"(?s)\A# Instructions\n.*?(?=\n# )\n")
_TYPED = re.compile(
    r'(?m)(^ *- textbox\b(?: "[^"\n]*")?[^:\n]*: ).+|(\b(?:fill|type|pressSequentially)\().+'
)


class Piece(NamedTuple):
    """One failed attempt's output, or one of its files."""

    number: int
    attempt: Attempt
    kind: Kind
    name: str
    state: State
    file: Path | None = None
    kept: str | None = None

    @property
    def is_here(self) -> bool:
        return self.state in ("kept", "on disk")

    @property
    def is_text(self) -> bool:
        """The explorer shows it, where it hands other files to other programs."""
        return self.kind in ("output", "timelines", "context")

    @property
    def why_gone(self) -> str:
        if self.kind == "output":
            return f"No output was kept of this attempt. If it printed any, then {HOW_TO_KEEP}."
        fate = "has been overwritten since this run" if self.state == "overwritten" else "is gone"
        keepable = self.kind in ("screenshot", "trace")
        advice = HOW_TO_KEEP if keepable else "keep it as an artifact of your CI"
        return f"{self.name} {fate}: {advice}."

    def content(self, store: Store) -> bytes:
        if self.kept and (copy := files.read(store, self.kept)):
            return copy.content
        with suppress(OSError):
            if self.file and self.file.stat().st_size <= _MOST_BYTES:
                return self.file.read_bytes()
        raise FlaketuiError(f"{self.name} cannot be read: {HOW_TO_KEEP}.")


def pieces_of(store: Store, row: ResultRow) -> list[Piece]:
    """What can still be opened comes first."""
    kept = set(files.hashes(store))
    pieces: list[Piece] = []
    for number, attempt in enumerate(row.result.attempts, 1):
        if attempt.status == "failed":
            if attempt.timeline and not any(each.kind == "timelines" for each in pieces):
                pieces.insert(0, Piece(number, attempt, "timelines", "what happened when", "kept"))
            state: State = "kept" if attempt.output else "not kept"
            pieces.append(Piece(number, attempt, "output", "stdout and stderr", state))
            for each in attempt.attachments:
                state, file = ("kept", None) if each.kept in kept else _on_disk(each, row)
                name = PurePosixPath(each.path or each.name).name
                pieces.append(Piece(number, attempt, _kind(each), name, state, file, each.kept))
    return sorted(pieces, key=lambda each: (not each.is_here, each.kind == "file"))


def _kind(attachment: Attachment) -> Kind:
    if attachment.name == "trace":
        return "trace"
    if attachment.name == "error-context":
        return "context"
    named = (attachment.path or "").lower().endswith((".png", ".jpg", ".jpeg", ".webp"))
    return "screenshot" if named or (attachment.content_type or "").startswith("image/") else "file"


def _on_disk(attachment: Attachment, row: ResultRow) -> tuple[State, Path | None]:
    with suppress(OSError, ValueError):
        if attachment.found and (file := Path(attachment.found)).is_file():
            overwritten = row.files.is_overwritten(attachment)
            return ("overwritten", None) if overwritten else ("on disk", file)
    return "gone", None


def error_context(history: History, row: ResultRow, piece: Piece) -> str:
    """Playwright's error-context.md, which holds what was typed in clear, without its secrets."""
    store = history.store
    text = printable(piece.content(store)[:_MOST_CONTEXT].decode(errors="replace"))
    text = project_secrets(history.project.root).hide(_FOR_A_MODEL.sub("", text))
    for each in pieces_of(store, row):
        if each.kind == "trace" and each.number == piece.number and each.is_here:
            with suppress(FlaketuiError):
                return digest_trace(io.BytesIO(each.content(store))).scrub(text)
    # Only a trace says which field was a password.
    return clean_message(_TYPED.sub(lambda match: f"{match[1] or match[2]}{REDACTED}", text))


def kept_files(store: Store, row: ResultRow) -> dict[str, bytes]:
    """By a file name that is safe to write, whatever the report called the file."""
    found = {}
    for number, attempt in enumerate(row.result.attempts, 1):
        stem = f"{row.test.test_id}-attempt{number}"
        if attempt.output:
            found[f"{stem}-output.txt"] = f"{attempt.output}\n".encode()
        for index, each in enumerate(attempt.attachments, 1):
            if each.kept and (file := files.read(store, each.kept)):
                name = re.sub(r"[^\w.-]", "_", PurePosixPath(each.path or each.name).name)[-80:]
                found[f"{stem}-{index}-{name}"] = file.content
    return found
