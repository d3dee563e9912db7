"""A remote belongs to one repository, so that two projects' histories never mix.

A repository has several identifiers: its addresses, its first commit and its id at a CI service.
A push records them in the remote, a small file each. Any one in common is a match, which is how
forks, renamed repositories and shallow clones are recognised.
"""

import hashlib
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from flaketui.errors import RemoteError, ReportError
from flaketui.remotes import parquet
from flaketui.remotes.bucket import Bucket, RemoteFile
from flaketui.store import queries
from flaketui.store.database import Store
from flaketui.text import one_line
from flaketui.workspace.git import Repository, root_of

_FOLDER = "repository"
_ADDRESS, _FIRST_COMMIT, _CI_ID = "address", "first-commit", "ci-id"
_CI_VARIABLES = (
    ("GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_REPOSITORY_ID"),
    ("CI_SERVER_URL", "CI_PROJECT_PATH", "CI_PROJECT_ID"),
)
_URL = re.compile(r"(?:[\w+]+://(?:[^/]*@)?([^/:]+)(?::\d*)?/|(?:[^/]*@)?([^/:]{2,}):(?!//))(.+)")
_SAMPLED_FILES = 12
"""How many of the newest files, and as many of the older ones, are read for their commits."""


def normalized_address(url: str) -> str:
    """The same for the ssh and https spellings of a repository, and without credentials."""
    if match := _URL.fullmatch(url):
        host = re.sub(r"^(?:www|ssh|altssh)\.", "", (match[1] or match[2]).lower())
        # Azure DevOps and Bitbucket Server put other words in the path for each protocol.
        path = re.sub(r"^(?:v3|scm)/|(?<=/)_git/", "", match[3].partition("?")[0].strip("/"))
        url = f"{host}/{path.lower()}"
    return url.removeprefix("file://").rstrip("/").removesuffix(".git").rstrip("/")


@dataclass
class RepositoryIdentity:
    """The repository that a database's results are from."""

    root: Path | None
    """None outside git."""
    variables: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, database: Path, variables: Mapping[str, str]) -> "RepositoryIdentity":
        """The current folder's repository, unless the database is inside another one."""
        here, there = Path.cwd().resolve(), root_of(database.resolve().parent)
        return cls(there if there and not here.is_relative_to(there) else root_of(here), variables)

    @cached_property
    def names(self) -> list[tuple[str, str]]:
        """Its identifiers, each with its kind, except the first commit, which is slow to find."""
        urls = [url for each in self._repositories for url in each.remote_urls()]
        addresses = list(map(normalized_address, urls))
        found = [(_ADDRESS, each) for each in addresses]
        for server, path, number in (map(self.variables.get, each) for each in _CI_VARIABLES):
            address = normalized_address(f"{server}/{path}")
            # A job may check out a second repository, which its variables do not describe.
            is_own = not addresses or any(each.endswith(f"/{path}".lower()) for each in addresses)
            if server and path and is_own:
                found.append((_ADDRESS, address))
                if number:
                    found.append((_CI_ID, f"{address.partition('/')[0]} {number}"))
        return found

    @cached_property
    def first_commit(self) -> str | None:
        return next(filter(None, (each.first_commit() for each in self._repositories)), None)

    @cached_property
    def _repositories(self) -> list[Repository]:
        """This repository and, if it was cloned from a local folder, that one too."""
        if not self.root:
            return []
        own = Repository(self.root)
        source = Path(own.remote_url().removeprefix("file://"))
        is_local = source.is_absolute() and os.path.lexists(source / ".git")
        return [own, Repository(source)] if is_local else [own]

    @property
    def identifiers(self) -> list[tuple[str, str]]:
        return (
            [*self.names, (_FIRST_COMMIT, self.first_commit)] if self.first_commit else self.names
        )


class Ownership:
    """Whether a remote holds the history of a checkout's repository."""

    def __init__(self, bucket: Bucket, checkout: RepositoryIdentity, store: Store) -> None:
        self._bucket, self._checkout, self._store = bucket, checkout, store
        self._recorded = set(bucket.names_in(_FOLDER))

    def require(self, refused: str, otherwise: str = "") -> None:
        """Raises if the remote is another repository's. `refused` says what was not done."""
        if self._is_foreign:
            raise RemoteError(
                f"{self._bucket.name} holds the history of another repository{self._owner()}, so "
                f"{refused}: give this one a folder of its own in FLAKETUI_REMOTE, or unset that"
                f"{otherwise}. If both are one project, run `flaketui push --claim` once"
            )

    def record(self, claim: bool = False) -> None:
        """Adds the checkout's identifiers, if the remote is known to be its own or is claimed."""
        if not (claim or self._is_own):
            return
        has_first_commit = any(f"/{_FIRST_COMMIT}-" in name for name in self._recorded)
        checkout = self._checkout
        for kind, value in (
            checkout.names if has_first_commit and not claim else checkout.identifiers
        ):
            if (name := _file_name(kind, value)) not in self._recorded:
                self._bucket.put(name, f"{value}\n".encode())

    @cached_property
    def _is_own(self) -> bool:
        checkout = self._checkout
        if self._matches(checkout.names) or self._matches(checkout.identifiers):
            return True
        if not self._recorded and not self._files:
            return True
        # A shallow clone of a fork or of a renamed repository can be recognised only by its
        # commits.
        return bool(checkout.root and Repository(checkout.root).knows_any(self._sample[0]))

    @property
    def _is_foreign(self) -> bool:
        if self._is_own or not self._checkout.identifiers:
            return False
        if self._recorded:
            return True
        # Earlier releases recorded no owner. To avoid locking out the remote's own team, refuse
        # only if a full clone has none of the remote's commits and most tests differ too.
        commits, tests = self._sample
        own = {test.test_id for test in queries.all_tests(self._store).values()}
        is_same_suite = not own or 2 * len(own & tests) > min(len(own), len(tests))
        return bool(self._checkout.first_commit and commits and not is_same_suite)

    def _matches(self, identifiers: list[tuple[str, str]]) -> bool:
        return any(_file_name(*each) in self._recorded for each in identifiers)

    @cached_property
    def _files(self) -> list[RemoteFile]:
        return [each for each in self._bucket.files() if each.size <= parquet.MAX_BYTES]

    @cached_property
    def _sample(self) -> tuple[list[str], set[str]]:
        """The commits and the test ids in some of the remote's files."""
        older, newest = self._files[:-_SAMPLED_FILES], self._files[-_SAMPLED_FILES:]
        commits, tests, known_tests = set(), set[str](), parquet.KnownTests()
        for file in (*older[:: len(older) // _SAMPLED_FILES + 1], *newest):
            with suppress(ReportError):  # a pull names the damaged files
                for record, results in parquet.decode(
                    self._bucket.get(file.name) or b"", known_tests
                ):
                    commits.add(record.metadata.commit or "")
                    tests.update(each.test.test_id for each in results)
        return sorted(commits - {""}), tests

    def _owner(self) -> str:
        name = min((each for each in self._recorded if f"/{_ADDRESS}-" in each), default=None)
        content = name and self._bucket.get(name)
        return f" ({one_line(content[:200].decode(errors='replace'))})" if content else ""


def _file_name(kind: str, value: str) -> str:
    """The name includes a hash of the value, so that listing the folder is enough to find a
    match."""
    return f"{_FOLDER}/{kind}-{hashlib.sha256(value.encode()).hexdigest()[:32]}.txt"
