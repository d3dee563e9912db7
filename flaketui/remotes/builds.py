"""What `pull` needs of a CI service: its builds, and their artifacts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from flaketui.model import RunMetadata


@dataclass(frozen=True, slots=True)
class Build:
    """A workflow run on GitHub, or a pipeline on GitLab."""

    id: int
    version: str
    """Changes when any of its jobs is run again."""
    completed: bool
    created_at: int
    metadata: RunMetadata
    """Of its latest attempt."""
    doubtful_commit: str | None = None
    """The commit that the service names, where the build was about other code."""


@dataclass(frozen=True, slots=True)
class Artifact:
    id: int
    name: str
    """On GitLab, the job's."""
    attempt: int
    """Counts from 1."""
    metadata: RunMetadata
    expired: bool = False
    from_fork: bool = False


class Service(Protocol):
    name: str
    """Tells this repository's builds from any other's."""
    why_gone: str
    """How an earlier attempt's results get lost here, and what keeps them."""
    notes: list[str]

    def artifacts(self, build: Build, patterns: tuple[str, ...]) -> list[Artifact]:
        """Those whose name fits one of the glob patterns."""

    def download(self, artifact: Artifact, folder: Path) -> None: ...


def run_id_of(build: object, attempt: int) -> str:
    """A re-run is 123.2, 123.3 and so on."""
    return f"{build}.{attempt}" if attempt > 1 else str(build)
