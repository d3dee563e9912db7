"""The project's files as they were when a hunt began."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_NOT_THE_PROJECT = re.compile(r"\..*|node_modules|__pycache__|site-packages|test-results|target")
_SOURCE = re.compile(r"\.([cm]?[jt]sx?|vue|svelte|html|css|py|rb|php|java|kt|go|toml|ini|cfg|sql)$")


class Files:
    def __init__(self, root: Path) -> None:
        self._names: dict[str, set[str]] = {}
        digest = hashlib.sha256()
        for parent, folders, names in os.walk(root):
            self._names[parent] = {*folders, *names}
            folders[:] = sorted(each for each in folders if not _NOT_THE_PROJECT.fullmatch(each))
            for name in sorted(filter(_SOURCE.search, names)):
                with suppress(OSError):
                    stat = Path(parent, name).stat()
                    digest.update(ascii((parent, name, stat.st_size, stat.st_mtime_ns)).encode())
        self.version = digest.hexdigest()[:16]
        """Changes when a source file does."""
        with suppress(OSError):
            temporary = Path(tempfile.gettempdir())
            self._names.setdefault(str(temporary), {each.name for each in temporary.iterdir()})

    def is_new(self, path: str) -> bool:
        """True only where it is certain: in the project or the temporary folder."""
        known = next((each for each in Path(path).parents if str(each) in self._names), None)
        return (
            bool(known)
            and Path(path).relative_to(known or "").parts[0] not in self._names[str(known)]
        )

    def remove_new(self, paths: Iterable[str]) -> None:
        """A folder goes only once it is empty."""
        for path in map(Path, sorted(filter(self.is_new, paths), reverse=True)):
            with suppress(OSError):
                path.rmdir() if path.is_dir() and not path.is_symlink() else path.unlink()
