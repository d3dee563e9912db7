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
    """The metadata of its latest attempt."""
    doubtful_commit: str | None = None
    """The commit that the service reports, if the build actually tested other code."""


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
    """Identifies the service and the repository."""
    why_gone: str
    """A message that explains how this service loses an earlier attempt's results, and how to keep
    them."""
    notes: list[str]

    def artifacts(self, build: Build, patterns: tuple[str, ...]) -> list[Artifact]:
        """The build's artifacts whose name matches one of the glob patterns."""

    def download(self, artifact: Artifact, folder: Path) -> None: ...


def run_id_of(build: object, attempt: int) -> str:
    """A re-run is 123.2, 123.3 and so on."""
    return f"{build}.{attempt}" if attempt > 1 else str(build)
