"""The one place that calls git, and the questions that flaketui asks of a repository."""

import io
import os
import re
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from flaketui.errors import UsageError

if TYPE_CHECKING:
    from flaketui.identity.edits import FileChange

_SOURCE_FILE = re.compile(
    r"\.([cm]?[jt]sx?|py|rb|php|java|kt|scala|go|rs|cs|swift|c|cc|cpp|h|vue)$"
)
_COMMIT = re.compile("[0-9a-f]{7,64}")
_SUBMODULE = "160000"
_FORMAT = "--format=%H%x00%ct%x00%an%x00%s"
# Git sets these for its hooks. They would point any git that a hook starts, in whatever folder, at
# the user's repository and at the index that is being committed.
_REPOSITORY_VARIABLES = frozenset({
    "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_COMMON_DIR", "GIT_CONFIG", "GIT_DIR", "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_NAMESPACE", "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX", "GIT_QUARANTINE_PATH", "GIT_SHALLOW_FILE", "GIT_WORK_TREE",
})  # fmt: skip
# With these, git starts none of the user's hooks and adds no index file to the repository.
_SETTINGS = (f"core.hooksPath={os.devnull}", "core.splitIndex=false", "submodule.recurse=false")


class GitError(UsageError):
    pass


def without_repository(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name not in _REPOSITORY_VARIABLES}


def run_git(
    folder: Path,
    *arguments: str,
    given: str = "",
    variables: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> bytes:
    settings = (word for each in _SETTINGS for word in ("-c", each))
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", *settings, *arguments],
            cwd=folder,
            input=os.fsencode(given),
            env={**without_repository(os.environ), **(variables or {})},
            capture_output=True,
            timeout=timeout,
            check=False,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise GitError(f"git did not run: {error}") from None
    if done.returncode:
        raise GitError(f"git {arguments[0]}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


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
    """Without git, or where git fails, every answer is "unknown"."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def head(self) -> Commit | None:
        return next(iter(self._log("-1", "HEAD")), None)

    def commit_named(self, name: str) -> str | None:
        arguments = "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}"
        return self._git(*arguments).strip() or None

    def commits_after(self, first: str, last: str, adding: str = "", path: str = "") -> list[str]:
        """Oldest first, with a merge as one commit. With `adding`, only those that added or
        removed that text."""
        search = [f"-S{adding}"] if adding else []
        options = "--reverse", "--first-parent", "--no-show-signature", "--no-patch", "--format=%H"
        paths = [f":(literal){path}"] if path else []
        return self._git("log", *options, *search, f"{first}..{last}", "--", *paths).split()

    def subject_of(self, commit: str) -> str:
        return next((each.subject or "" for each in self._log("-1", commit)), "")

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

    def ignored(self) -> list[str]:
        """The outermost files and folders that are ignored."""
        entries = self._status("--ignored=matching", "--untracked-files=normal")
        return [name.rstrip("/") for code, name in entries if code == "!!"]

    def uncommitted(self) -> tuple[list[str], list[str]]:
        """The tracked files that differ from HEAD's, and the untracked ones."""
        entries = self._status("--untracked-files=all")
        return (
            [name for code, name in entries if code != "??"],
            [name for code, name in entries if code == "??"],
        )

    def changed_since(self, base: str, commit: str) -> set[str]:
        """The files that a commit has changed since its history parted from the base's."""
        # Ids come from reports, and must never be taken for options.
        if not (
            _COMMIT.fullmatch(commit) and (base.startswith("refs/") or _COMMIT.fullmatch(base))
        ):
            return set()
        names = self._git(
            "diff-tree", "-r", "-z", "--name-only", "--merge-base", base, commit, "--"
        )
        return set(names.split("\0")[:-1])

    def differing(self, one: str, other: str) -> set[str]:
        """The files in which two commits differ. Raises GitError if either is missing."""
        names = run_git(self.root, "diff-tree", "-r", "-z", "--name-only", one, other, "--")
        return set(os.fsdecode(names).split("\0")[:-1])

    def export(self, commit: str, names: set[str], folder: Path) -> set[str]:
        """Writes those of the files that the commit has to a new folder, and gives their names.

        It uses an index of its own, and changes nothing in the repository. Raises GitError.
        """
        folder.mkdir()
        own = {"GIT_INDEX_FILE": f"{folder}.index"}
        run_git(self.root, "read-tree", commit, variables=own)
        staged = os.fsdecode(run_git(self.root, "ls-files", "-z", "--stage", variables=own))
        entries = (each.partition("\t") for each in staged.split("\0")[:-1])
        held = names & {name for mode, _, name in entries if not mode.startswith(_SUBMODULE)}
        arguments = "checkout-index", "-z", "--stdin", f"--prefix={folder.as_posix()}/"
        run_git(self.root, *arguments, given="".join(f"{name}\0" for name in held), variables=own)
        return held

    def _status(self, *options: str) -> list[tuple[str, str]]:
        arguments = "status", "--porcelain", "-z", "--no-renames", "--ignore-submodules", *options
        entries = os.fsdecode(self._bytes(arguments, "")).split("\0")[:-1]
        return [(each[:2], each[3:]) for each in entries]

    def files(self) -> list[str]:
        return self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")

    def commits_between(self, good: str, bad: str, limit: int = 200) -> list[Commit]:
        """Those after `good` up to `bad`, oldest first."""
        # Ids come from reports, and must never be taken for options.
        if not (_COMMIT.fullmatch(good) and _COMMIT.fullmatch(bad)):
            return []
        return self._log(f"-{limit}", "--first-parent", "--reverse", f"{good}..{bad}")

    def diff_of(self, commit: str) -> str | None:
        """Against its first parent. None if either is missing, as in a shallow clone."""
        # Ids come from reports, and must never be taken for options.
        if not (_COMMIT.fullmatch(commit) and self.commit_named(f"{commit}^")):
            return None
        # Unlike `git show`, this starts none of the user's diff programs.
        return self._git("diff-tree", "--stat", "--patch", "-M", f"{commit}^", commit, "--")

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
                old, new = "" if status == "A" else old, "" if status == "D" else new
                entries.append((index, old, new, old_blob, new_blob))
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
            # A partial clone would otherwise go to the network for what it lacks.
            offline = {"GIT_NO_LAZY_FETCH": "1"}
            return run_git(self.root, *arguments, given=given, variables=offline, timeout=30)
        except GitError:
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
