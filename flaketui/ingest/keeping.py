"""What failed attempts leave behind, kept where flaketui.toml asks for it."""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import PurePosixPath

from flaketui.ingest.attachments import locate
from flaketui.ingest.sources import Source
from flaketui.model import Attachment, Attempt, Result
from flaketui.redaction import clean_message
from flaketui.store.files import KeptFile
from flaketui.text import shorten

MOST_OUTPUT = 16_000
MOST_BYTES = {"screenshots": 5 * 2**20, "traces": 50 * 2**20}
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")


class Keeper:
    def __init__(self, kinds: Collection[str]) -> None:
        self.kinds = kinds
        self.too_large: list[str] = []
        self._files: dict[str, KeptFile] = {}

    def keep(self, source: Source, results: list[Result], at: int) -> list[KeptFile]:
        """Replaces, in the list, each result that has a failed attempt. Returns their files."""
        self._files, self.too_large = {}, []
        for index, result in enumerate(results if self.kinds else ()):
            if result.detail:
                detail = tuple(self._attempt(source, each, at) for each in result.detail)
                results[index] = result._replace(detail=detail)
        return list(self._files.values())

    def _attempt(self, source: Source, attempt: Attempt, at: int) -> Attempt:
        if attempt.status != "failed":
            return attempt._replace(output=None)
        # Redacted before it is cut, so that no secret loses the name that gives it away.
        output = shorten(clean_message(attempt.output), MOST_OUTPUT) if attempt.output else None
        attachments = tuple(self._attachment(source, each, at) for each in attempt.attachments)
        return attempt._replace(output=output or None, attachments=attachments)

    def _attachment(self, source: Source, attachment: Attachment, at: int) -> Attachment:
        kind = kind_of(attachment)
        if kind and kind in self.kinds and (file := locate(source, attachment.path or "")):
            with suppress(OSError):
                if file.stat().st_size > MOST_BYTES[kind]:
                    limit = MOST_BYTES[kind] // 2**20
                    self.too_large.append(f"{attachment.path} was not kept: it is over {limit} MB.")
                    return attachment
                content = file.read_bytes()
                content_hash = hashlib.sha256(content).hexdigest()[:32]
                self._files[content_hash] = KeptFile(content_hash, at, content)
                return attachment._replace(kept=content_hash)
        return attachment


def kind_of(attachment: Attachment) -> str | None:
    if attachment.name == "trace":
        return "traces"
    return (
        "screenshots"
        if PurePosixPath(attachment.path or "").suffix.lower() in _IMAGE_SUFFIXES
        else None
    )
