"""Imports the artifacts of GitHub Actions runs, each once."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

from flaketui.errors import GitHubError
from flaketui.github.actions import Actions, Artifact, WorkflowRun
from flaketui.ingest.importer import Importer
from flaketui.ingest.sources import Source
from flaketui.ingest.surroundings import Surroundings
from flaketui.model import Report, RunMetadata, system_in
from flaketui.store import pulled
from flaketui.store.rows import text_key


@dataclass
class _FromGitHub(Surroundings):
    """What GitHub says of the run stands where CI's variables would."""

    metadata: RunMetadata = field(default_factory=RunMetadata)

    def metadata_for(self, source: Source, report: Report) -> RunMetadata:
        return self.metadata


@dataclass
class Pull:
    actions: Actions
    importer: Importer
    patterns: tuple[str, ...]
    downloaded: int = 0
    expired: int = 0

    def take(
        self,
        runs: list[WorkflowRun],
        progress: Callable[[list[WorkflowRun]], Iterator[WorkflowRun]] = iter,
    ) -> None:
        store = self.importer.store
        done = pulled.keys(store)
        for run in progress(runs):
            visit = text_key(f"{self.actions.name} {run.id}.{run.attempt} {sorted(self.patterns)}")
            if visit in done:
                continue
            for artifact in self.actions.artifacts(run):
                name = text_key(f"{self.actions.name} artifact {artifact.id}")
                if name not in done and any(
                    fnmatchcase(artifact.name, each) for each in self.patterns
                ):
                    self._take_artifact(run, artifact)
                    pulled.record(store, name)
            if run.completed:
                pulled.record(store, visit)

    def _take_artifact(self, run: WorkflowRun, artifact: Artifact) -> None:
        with tempfile.TemporaryDirectory(prefix="flaketui-") as folder:
            try:
                if artifact.expired:
                    raise GitHubError("expired", 410)
                self.actions.download(artifact, Path(folder))
            except GitHubError as error:
                if error.status not in (404, 410):
                    raise
                self.expired += 1
                return
            self.downloaded += 1
            metadata = self.actions.metadata_of(run, artifact)
            importer = self.importer
            # The report may know the commit better: for a pull request, the merge that was tested.
            importer.flags = RunMetadata(
                metadata.run_id,
                metadata.build,
                branch=metadata.branch,
                url=metadata.url,
                os=system_in(artifact.name),
                kind="ci",
            )
            importer.surroundings = _FromGitHub(
                importer.surroundings.now, Path(folder), {}, replace(metadata, job=artifact.name)
            )
            importer.surroundings.doubtful_commit = run.doubtful_commit
            importer.take_download(Path(folder), f"run {metadata.run_id}")
