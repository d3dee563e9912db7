"""Imports the artifacts of a CI service's builds, each once."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from flaketui.analysis.builds import build_of, turn_of
from flaketui.analysis.grid import positions
from flaketui.errors import ServiceError
from flaketui.ingest.discover import ReportFile
from flaketui.ingest.importer import Importer
from flaketui.ingest.merging import BuildFilter
from flaketui.ingest.metadata import ImportContext, MetadataResolver
from flaketui.model import FAILED, FLAKY, PASSED, SKIPPED, Report, RunMetadata
from flaketui.platforms import system_in
from flaketui.remotes.builds import Artifact, Build, Service
from flaketui.store import queries, transfers
from flaketui.store.texts import text_key
from flaketui.store.transfers import PrunedBefore, may_be_pruned
from flaketui.text import count

_LOSSES_SHOWN = 10


@dataclass
class _ArtifactContext(ImportContext):
    """Takes the build's metadata from the CI service's API instead of from variables and git."""

    metadata: RunMetadata = field(default_factory=RunMetadata)

    def metadata_for(self, source: ReportFile, report: Report) -> RunMetadata:
        return self.metadata


@dataclass
class ArtifactPull:
    """Downloads and imports the artifacts that the database has not seen."""

    service: Service
    importer: Importer
    patterns: tuple[str, ...]
    restore: bool = False
    """Fetch again what has been pruned."""
    downloaded: int = 0
    expired: int = 0
    _run_again: dict[str, set[int]] = field(default_factory=dict)
    """For each build that was run again, the attempts that still have an artifact."""

    def unvisited(self, builds: list[Build]) -> list[Build]:
        done = transfers.pulled(self.importer.store)
        return [each for each in builds if self._is_wanted(self._visit_of(each), each, done)]

    def _is_wanted(self, key: int, build: Build, done: Mapping[int, PrunedBefore]) -> bool:
        return key not in done or (self.restore and may_be_pruned(done[key], build.created_at))

    def _visit_of(self, build: Build) -> int:
        return text_key(f"{self.service.name} {build.id}.{build.version} {sorted(self.patterns)}")

    def take(
        self, builds: list[Build], progress: Callable[[list[Build]], Iterator[Build]] = iter
    ) -> None:
        store, service = self.importer.store, self.service
        done = transfers.pulled(store)
        for build in progress(builds):
            artifacts = service.artifacts(build, self.patterns)
            for artifact in artifacts:
                name = text_key(f"{service.name} artifact {artifact.id}")
                if self._is_wanted(name, build, done):
                    self._take_artifact(build, artifact)
                    transfers.record_pulled(store, {name: None})
            if any(each.attempt > 1 for each in artifacts):
                self._run_again[str(build.id)] = {e.attempt for e in artifacts if not e.expired}
            if build.completed:
                transfers.record_pulled(store, {self._visit_of(build): None})
        self.importer.summary.note(*service.notes)

    def losses(self) -> list[str]:
        """A line for each attempt whose results are neither in an artifact nor in the database."""
        if not self._run_again:
            return []
        store = self.importer.store
        runs = [run for run in queries.all_runs(store) if build_of(run.label) in self._run_again]
        tests: dict[str, dict[int, set[int]]] = {}
        for execution in queries.stored_executions(store, runs):
            label = execution.run.label
            attempt = turn_of(label)[-1]
            held = tests.setdefault(build_of(label), {}).setdefault(attempt, set())
            # A failing entry may be a hook, which reports list only when it fails. So one that
            # appears in a later attempt does not show that the first attempt lost results.
            marks = [PASSED, FLAKY, SKIPPED]
            if attempt == 1:
                marks.append(FAILED)
            held.update(test for mark in marks for test in positions(execution.marks, mark))
        lines = [
            f"Run {build}: {loss}, or were never uploaded."
            for build, attempts in tests.items()
            for loss in _losses(attempts, min(self._run_again[build], default=0))
        ]
        if len(lines) > _LOSSES_SHOWN:
            lines[_LOSSES_SHOWN:] = [f"… and {len(lines) - _LOSSES_SHOWN:,} more like these."]
        return [*lines, self.service.why_gone] if lines else []

    def _take_artifact(self, build: Build, artifact: Artifact) -> None:
        with tempfile.TemporaryDirectory(prefix="flaketui-") as folder:
            try:
                if artifact.expired:
                    raise ServiceError("expired", 410)
                self.service.download(artifact, Path(folder))
            except ServiceError as error:
                if error.status not in (404, 410):
                    raise
                self.expired += 1
                return
            self.downloaded += 1
            metadata = artifact.metadata
            # The commit is not a flag, since the report may know it better: for a pull request,
            # the report names the merge commit that was tested.
            flags = RunMetadata(
                metadata.run_id,
                metadata.build,
                branch=metadata.branch,
                url=metadata.url,
                os=system_in(artifact.name),
                kind="ci",
            )
            context = _ArtifactContext(
                self.importer.options.now, Path(folder), {}, replace(metadata, job=artifact.name)
            )
            context.doubtful_commit = build.doubtful_commit
            only = BuildFilter(str(build.id), metadata.branch) if artifact.from_fork else None
            self.importer.import_download(
                Path(folder), f"run {metadata.run_id}", MetadataResolver(flags, context), only
            )


def _losses(tests: dict[int, set[int]], first_kept: int) -> Iterator[str]:
    """Describes the missing results. `tests` has the stored test keys for each attempt."""
    for attempt in range(1, max(tests)):
        # If an earlier attempt's artifact still exists, this one's was not deleted: the attempt
        # only ran jobs that have no tests.
        if attempt not in tests and (attempt < first_kept or not any(n < attempt for n in tests)):
            yield f"the results of attempt {attempt} are gone"
    # A re-run repeats jobs, so it has no test that the first attempt lacked.
    if 1 in tests and (lacking := set().union(*tests.values()) - tests[1]):
        yield f"the results of {count(len(lacking), 'test')} in attempt 1 are gone"
