"""Questions to git. Without git, or outside a repository, every answer is "unknown"."""

import io
import os
import re
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from flaketui.identity.edits import FileChange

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

    def text_at(self, name: str, time: int) -> str | None:
        """A file as it was committed by then: empty if it did not exist, None if git cannot say."""
        before = f"--before=@{max(time // 1000, 0)} +0000"
        if commit := self._git("rev-list", "-1", "--first-parent", before, "HEAD").strip():
            if not self._git("ls-tree", commit, "--", name):
                return ""
            return self._git("cat-file", "blob", f"{commit}:{name}") or None
        whole = self._git("rev-parse", "--is-shallow-repository").strip() == "false"
        return "" if whole else None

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

    def last_change(self, patterns: Sequence[str], word: str | None) -> tuple[str, str] | None:
        """The parent and the id of the latest commit that changed a file which fits these globs,
        or with a word, that added or removed that word there."""
        options = ["-1", "--no-show-signature", "--no-patch", "--format=%H %P"]
        paths = [f":(glob){each}" for each in patterns]
        ids = self._git("log", *options, *([f"-S{word}"] if word else []), "--", *paths).split()
        return (ids[1], ids[0]) if len(ids) > 1 else None

    def changes_between(
        self, pairs: Sequence[tuple[str, str]], wanted: Callable[[int, str], bool]
    ) -> list[list["FileChange"]]:
        """For each pair of commits, the files that are `wanted` of it by its index and their path.

        It starts three processes, however many pairs there are. A commit that this clone lacks
        gives no changes.
        """
        from flaketui.identity.edits import FileChange  # finding the database should not pay for it

        names = sorted({name for pair in pairs for name in pair if _COMMIT.fullmatch(name)})
        asked = "".join(f"{name}^{{commit}}\n" for name in names)
        answers = self._git("cat-file", "--batch-check=%(objectname)", given=asked).splitlines()
        full = {
            name: each
            for name, each in zip(names, answers, strict=False)
            if _COMMIT.fullmatch(each)
        }
        known = [index for index, pair in enumerate(pairs) if full.keys() >= set(pair)]
        asked = "".join(f"{full[pairs[index][1]]} {full[pairs[index][0]]}\n" for index in known)
        listing = self._git("diff-tree", "--stdin", "--always", "-r", "-z", "-M30%", given=asked)

        entries: list[tuple[int, str, str, str, str]] = []
        fields, indexes, index = iter(listing.split("\0")[:-1]), iter(known), 0
        for field in fields:
            if not field.startswith(":"):  # the commit that the next entries are of
                index = next(indexes)
                continue
            *_, old_blob, new_blob, status = field.split()
            old = next(fields)
            new = next(fields) if status[0] in "RC" else old
            if wanted(index, old) or wanted(index, new):
                entries.append(
                    (index, old * (status != "A"), new * (status != "D"), old_blob, new_blob)
                )
        texts = self._texts({blob for entry in entries for blob in entry[3:]})
        changes: list[list[FileChange]] = [[] for _ in pairs]
        for index, old, new, *blobs in entries:
            changes[index].append(
                FileChange(old or None, new or None, *(texts.get(each, "") for each in blobs))
            )
        return changes

    def _texts(self, blobs: set[str]) -> dict[str, str]:
        output = io.BytesIO(
            self._bytes(["cat-file", "--batch"], "".join(f"{each}\n" for each in blobs))
        )
        texts = {}
        while header := output.readline().split():
            if header[-1].isdigit():
                texts[header[0].decode()] = output.read(int(header[-1]) + 1).decode(
                    errors="replace"
                )
        return texts

    def _log(self, *arguments: str) -> list[Commit]:
        from flaketui.redaction import clean_name  # finding the database should not pay for it

        lines = self._git("log", "--no-show-signature", _FORMAT, *arguments, "--").split("\n")
        return [
            Commit(commit, clean_name(subject), clean_name(author), int(time) * 1000)
            for commit, time, author, subject in (line.split("\0") for line in lines if line)
        ]

    def _git(self, *arguments: str, given: str = "") -> str:
        return self._bytes(arguments, given).decode(errors="replace")

    def _bytes(self, arguments: Sequence[str], given: str) -> bytes:
        try:
            return subprocess.run(
                ["git", "--no-optional-locks", *arguments],
                cwd=self.root,
                input=given.encode(),
                # A partial clone would otherwise go to the network for what it lacks.
                env={**os.environ, "GIT_NO_LAZY_FETCH": "1"},
                capture_output=True,
                timeout=30,
                check=True,
            ).stdout
        except (OSError, subprocess.SubprocessError):
            return b""

    def remote_urls(self) -> list[str]:
        """Of origin, and of the upstream that a fork names."""
        urls = (self._git("remote", "get-url", name).strip() for name in ("origin", "upstream"))
        return [url for url in urls if url]

    def first_commit(self) -> str | None:
        """None in a shallow clone, whose history starts wherever it was cut."""
        if self._git("rev-parse", "--is-shallow-repository").strip() != "false":
            return None
        return self._git("rev-list", "--first-parent", "--max-parents=0", "HEAD").strip() or None

    def knows_any(self, commits: Sequence[str]) -> bool:
        """Whether it holds one of these commits, or a child of one, as a shallow clone may."""
        names = [name for name in commits if _COMMIT.fullmatch(name)]
        asked = "".join(f"{name}^{{commit}}\n" for name in names)
        answers = self._git("cat-file", "--batch-check=%(objectname)", given=asked).splitlines()
        # Unlike `git log`, a commit's own text names the parents that a shallow clone lacks.
        recent = self._git("rev-list", "--max-count=50", "HEAD")
        headers = self._git("cat-file", "--batch", given=recent)
        parents = re.findall(r"(?m)^parent ([0-9a-f]+)$", headers)
        return any(map(_COMMIT.fullmatch, answers)) or any(
            parent.startswith(tuple(names)) for parent in parents
        )

    def shows_as_untracked(self, file: Path) -> bool:
        """It is neither tracked nor ignored."""
        arguments = "--literal-pathspecs", "ls-files", "--others", "--exclude-standard"
        return bool(self._git(*arguments, "--", str(file)))
