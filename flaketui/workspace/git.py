"""Questions to git. Without git, or outside a repository, every answer is "unknown"."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

_SOURCE_FILE = re.compile(
    r"\.([cm]?[jt]sx?|py|rb|php|java|kt|scala|go|rs|cs|swift|c|cc|cpp|h|vue)$"
)
_COMMIT = re.compile("[0-9a-f]{7,64}")
_FORMAT = "--format=%H%x00%ct%x00%an%x00%s"


class Commit(NamedTuple):
    id: str
    subject: str | None = None
    author: str | None = None
    committed_at: int | None = None


def root_of(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def may_be_tracked(file: Path) -> bool:
    """The file, or the one that it links to. Where git will not answer, its index is searched."""
    for path in (file.absolute().parent.resolve() / file.name, file.resolve()):
        if root := root_of(path.parent):
            name, tracked = path.relative_to(root).as_posix(), Repository(root).tracked()
            index = root / ".git" / "index"
            unanswered = tracked == [""] and index.is_file()
            if name in tracked or (unanswered and name.encode() in index.read_bytes()):
                return True
    return False


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root

    def head(self) -> Commit | None:
        return next(iter(self._log("-1", "HEAD")), None)

    def branch(self) -> str | None:
        return self._git("symbolic-ref", "--short", "-q", "HEAD").strip() or None

    def default_branch(self) -> str | None:
        name = self._git("symbolic-ref", "--short", "-q", "refs/remotes/origin/HEAD")
        return name.strip().removeprefix("origin/") or None

    def remote_url(self) -> str:
        return self._git("remote", "get-url", "origin").strip()

    def head_moved_at(self) -> int | None:
        """When a commit or checkout last changed the code here."""
        log = self.root / self._git("rev-parse", "--git-path", "logs/HEAD").strip()
        return log.stat().st_mtime_ns // 10**6 if log.is_file() else None

    def is_dirty(self) -> bool:
        """Untracked reports and logs change nothing, but an untracked source file may."""
        entries = self._git("status", "--porcelain", "-z", "--untracked-files=all").split("\0")
        return any(
            not entry.startswith("??")
            or (_SOURCE_FILE.search(entry) and not re.search("report|node_modules|venv", entry))
            for entry in entries
            if entry
        )

    def tracked(self) -> list[str]:
        return self._git("ls-files", "-z").split("\0")

    def files(self) -> list[str]:
        return self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")

    def commits_between(self, good: str, bad: str, limit: int = 200) -> list[Commit]:
        """Those after `good` up to `bad`, oldest first."""
        # Ids come from reports, and must never be taken for options.
        if not (_COMMIT.fullmatch(good) and _COMMIT.fullmatch(bad)):
            return []
        return self._log(f"-{limit}", "--first-parent", "--reverse", f"{good}..{bad}")

    def _log(self, *arguments: str) -> list[Commit]:
        from flaketui.redaction import clean_name  # finding the database should not pay for it

        lines = self._git("log", "--no-show-signature", _FORMAT, *arguments, "--").split("\n")
        return [
            Commit(commit, clean_name(subject), clean_name(author), int(time) * 1000)
            for commit, time, author, subject in (line.split("\0") for line in lines if line)
        ]

    def _git(self, *arguments: str) -> str:
        try:
            return subprocess.run(
                ["git", "--no-optional-locks", *arguments],
                cwd=self.root,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=30,
                check=True,
            ).stdout
        except (OSError, subprocess.SubprocessError):
            return ""
