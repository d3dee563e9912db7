"""A separate git worktree, in which the tests run that commit's code and not the user's."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from flaketui.errors import FlaketuiError, UsageError
from flaketui.hunt import opening
from flaketui.hunt.files import Files
from flaketui.hunt.lab import Lab
from flaketui.hunt.session import Session

# What git ignores and tests still need. Other build output would be of the wrong commit.
_BORROWED = re.compile(
    r"(^|/)(node_modules|\.?venv[^/]*|vendor|\.env[^/]*|_?version\.py|[^/]+\.(so|pyd))/?$"
)


def git(root: Path, *arguments: str) -> str:
    command = ["git", "-c", f"core.hooksPath={os.devnull}", *arguments]
    try:
        done = subprocess.run(
            command, cwd=root, capture_output=True, check=False, start_new_session=True
        )
    except OSError as error:
        raise FlaketuiError(f"git: {error.strerror}: install git") from None
    if done.returncode:
        raise UsageError(f"git {arguments[0]}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout.decode(errors="replace").strip("\n")


def commit_named(root: Path, name: str) -> str | None:
    with suppress(FlaketuiError):
        return git(root, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    return None


class Checkout:
    def __init__(self, session: Session, tree: Path) -> None:
        self.session, self.tree, self.root = session, tree, session.project.root
        self.folder = tree / session.request.folder.resolve().relative_to(self.root)
        self._at: str | None = None
        self._labs: dict[str, Lab | None] = {}
        ignored = git(self.root, "ls-files", "-zoi", "--exclude-standard", "--directory")
        untracked = git(self.root, "ls-files", "-zo", "--exclude-standard", "--directory")
        names = f"{ignored}\0{untracked}".split("\0")
        self._borrowed = [each.rstrip("/") for each in names if _BORROWED.search(each)]
        (site := tree.with_name("site")).mkdir(exist_ok=True)
        source = Path(__file__).with_name("sitecustomize.py").read_bytes()
        (site / "sitecustomize.py").write_bytes(source)
        # A copy of the project that is installed the ordinary way must not win either.
        paths = [site, *dict.fromkeys((self.folder / "src", tree / "src", self.folder))]
        self._variables = {
            "FLAKETUI_WORKTREE": os.pathsep.join((str(self.root), str(tree))),
            "PYTHONPATH": os.pathsep.join(
                filter(None, (*map(str, paths), os.environ.get("PYTHONPATH")))
            ),
            # Two versions of a file may have one size and, to the second, one time.
            "PYTHONDONTWRITEBYTECODE": "1",
            # uv would point the user's environment at the worktree.
            "UV_NO_SYNC": "1",
            **session.lab.runner.variables_in_copy,
        }

    def lab_at(self, commit: str) -> Lab | None:
        """None if the commit has no such test. Raises RunnerError if its tests do not start."""
        if commit != self._at:
            git(self.tree, "checkout", "--quiet", "--force", "--detach", commit)
            git(self.tree, "clean", "-qfd")
            self._borrow()
            self._at = commit
        if commit not in self._labs:
            self._labs[commit] = self._open() if self.folder.is_dir() else None
        return self._labs[commit]

    def _open(self) -> Lab | None:
        session = self.session
        here = session.lab.runner
        runner = session.new_runner(self.folder, self._variables)
        if here.target.file and not (self.folder / here.target.file).exists():
            try:
                git(self.tree, "grep", "-qF", "-e", here.target.name_in_source)
            except UsageError:
                return None
        cases = runner.list_tests(session.test, session.deadline)
        names = (here.target.test, *(session.row.former_tests if session.row else ()))
        case = next(filter(None, (opening.same_as(each, cases) for each in names)), None)
        namesakes = [each for each in cases if each.test.title == here.target.test.title]
        moved = [each for each in namesakes if each.test.test_id not in here.cases]
        if not (case := case or next(iter(moved), None)):
            if runner.listing:
                raise runner.could_not_start(runner.listing, "could not load some of its tests")
            return None
        runner.aim(case, [here.project] if here.project else [])
        return Lab(runner, Files(self.tree), session.deadline, session.request.steps)

    def _borrow(self) -> None:
        for name in self._borrowed:
            source, link = self.root / name, self.tree / name
            if link.parent.is_dir() and not os.path.lexists(link):
                self._link(source, link, 2 * (source.name == "node_modules"))

    def _link(self, source: Path, link: Path, depth: int) -> None:
        """A workspace's own packages are links in node_modules, and must lead to the worktree."""
        target = source.resolve()
        own = target.is_relative_to(self.root) and "node_modules" not in target.parts
        if source.is_symlink() and own and link.parent != self.tree:
            link.symlink_to(self.tree / target.relative_to(self.root))
        elif depth == 2 or (depth and source.name.startswith("@")):
            link.mkdir()
            for each in source.iterdir():
                self._link(each, link / each.name, depth - 1)
        else:
            link.symlink_to(source)


@contextmanager
def checked_out(session: Session, commit: str) -> Iterator[Checkout]:
    root = session.project.root
    tree = session.scratch.resolve() / "checkout" / root.name
    git(root, "worktree", "add", "--quiet", "--detach", str(tree), commit)
    try:
        yield Checkout(session, tree)
    finally:
        with suppress(FlaketuiError):
            git(root, "worktree", "remove", "--force", "--force", str(tree))
