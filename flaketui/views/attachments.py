"""Whether the file at an attachment's path is still the one that its run wrote."""

from functools import cached_property
from pathlib import Path

from flaketui.model import Attachment, Run
from flaketui.store import files
from flaketui.store.database import Store


class RunFiles:
    """Runners reuse their folders, so a later run puts its own trace at the same path."""

    def __init__(self, store: Store, run: Run) -> None:
        self._store, self._run = store, run

    def is_overwritten(self, attachment: Attachment) -> bool:
        """A file that is not on this machine is not: its path still names it in CI's artifacts."""
        if not (path := attachment.found or attachment.path):
            return False
        try:
            written_at = Path(path).stat().st_mtime_ns // 10**6
        except (OSError, ValueError):
            return False
        if written_at > self._imported_at:
            return True
        # The time alone misses a file that was replaced before the import, or copied with its time.
        return path in (self._found_later if attachment.found else self._named_later)

    @cached_property
    def _imported_at(self) -> int:
        return files.imported_at(self._store, self._run.key)

    @cached_property
    def _found_later(self) -> set[str | None]:
        return {each.found for each in files.attached_after(self._store, self._run)}

    @cached_property
    def _named_later(self) -> set[str | None]:
        return {each.path for each in files.attached_after(self._store, self._run)}
