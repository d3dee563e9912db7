"""Workflow runs and their artifacts."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from flaketui.archives import ZIP_MAGIC
from flaketui.errors import FlaketuiError, GitHubError
from flaketui.github.client import GitHub
from flaketui.github.events import INDIRECT_EVENTS, branch_in, workflow_file
from flaketui.model import RunMetadata, branch_name, commit_id
from flaketui.redaction import clean_message, clean_name
from flaketui.times import SECOND, iso, parse_time

# A filtered list of runs ends here, however many more there are.
LIST_CAP = 1000


@dataclass(frozen=True, slots=True)
class WorkflowRun:
    id: int
    attempt: int
    completed: bool
    created_at: int
    metadata: RunMetadata
    """Of its latest attempt."""
    doubtful_commit: str | None = None
    """The commit that GitHub names, where the run was about other code."""


@dataclass(frozen=True, slots=True)
class Artifact:
    id: int
    name: str
    expired: bool
    created_at: int | None


class Actions:
    def __init__(self, github: GitHub, repository: str) -> None:
        self._github = github
        self._path = f"/repos/{repository}/actions"
        self.name = f"{github.host}/{repository.lower()}"
        self._attempt_starts: dict[tuple[int, int], int] = {}

    def runs(
        self, since: int | None, workflow: str | None, branch: str | None
    ) -> list[WorkflowRun]:
        """Newest first. A workflow is its file's name, its id or its own name."""
        by_path = workflow and re.fullmatch(r"\d+|.*\.ya?ml", workflow)
        path = (
            f"{self._path}/workflows/{quote(Path(workflow or '').name)}/runs"
            if by_path
            else f"{self._path}/runs"
        )
        start = iso((since or 0) // SECOND * SECOND)
        query = {"created": f">={start}", **({"branch": branch} if branch else {})}
        found: dict[int, WorkflowRun] = {}
        seen: set[int] = set()
        with _as_documented():
            while True:
                listed = [
                    each
                    for page in self._github.pages(path, **query)
                    for each in page["workflow_runs"]
                ]
                new = [each for each in listed if each["id"] not in seen]
                seen.update(each["id"] for each in new)
                found.update(
                    (each["id"], _run(each))
                    for each in new
                    if not workflow or by_path or each.get("name") == workflow
                )
                if len(listed) < LIST_CAP or not new:
                    return sorted(found.values(), key=lambda run: -run.created_at)
                query["created"] = f"{start}..{min(each['created_at'] for each in listed)}"

    def artifacts(self, run: WorkflowRun) -> list[Artifact]:
        with _as_documented():
            return [
                Artifact(
                    int(each["id"]),
                    clean_name(each["name"]),
                    bool(each.get("expired")),
                    _time(each.get("created_at")),
                )
                for page in self._github.pages(f"{self._path}/runs/{run.id}/artifacts")
                for each in page["artifacts"]
            ]

    def download(self, artifact: Artifact, folder: Path) -> None:
        """An artifact uploaded with `archive: false` comes as the file itself."""
        file = folder / (re.sub(r"[^\w.-]", "_", artifact.name).strip(".")[:100] or "artifact")
        try:
            with (
                self._github.stream("GET", f"{self._path}/artifacts/{artifact.id}/zip") as response,
                file.open("w+b") as output,
            ):
                output.writelines(response.iter_bytes())
                output.seek(0)
                zipped = output.read(len(ZIP_MAGIC)) == ZIP_MAGIC
            if zipped:
                file.rename(folder / f"{file.name}.zip")
        except OSError as error:
            raise FlaketuiError(
                f"{artifact.name}: {error.strerror}: free some disk space and pull again"
            ) from None

    def metadata_of(self, run: WorkflowRun, artifact: Artifact) -> RunMetadata:
        """An artifact names no attempt, so it belongs to the last one that began before it."""
        attempt, started_at = run.attempt, run.metadata.started_at
        while (
            attempt > 1 and artifact.created_at and started_at and artifact.created_at < started_at
        ):
            attempt -= 1
            started_at = self._start_of(run, attempt)
        url = run.metadata.url
        return RunMetadata(
            run_id=f"{run.id}.{attempt}" if attempt > 1 else str(run.id),
            url=f"{url}/attempts/{attempt}" if url and run.attempt > 1 else url,
            started_at=started_at,
        ).over(run.metadata)

    def _start_of(self, run: WorkflowRun, attempt: int) -> int:
        if attempt == 1:
            return run.created_at
        if (run.id, attempt) not in self._attempt_starts:
            with _as_documented():
                answer = self._github.json("GET", f"{self._path}/runs/{run.id}/attempts/{attempt}")
                self._attempt_starts[run.id, attempt] = parse_time(answer["run_started_at"])
        return self._attempt_starts[run.id, attempt]


def _run(run: dict[str, Any]) -> WorkflowRun:
    event, commit = run.get("event"), commit_id(run.get("head_sha"))
    source, ours = (
        (run.get(name) or {}).get("full_name") for name in ("head_repository", "repository")
    )
    for_pull_request = str(event).startswith("pull_request")
    indirect = event in INDIRECT_EVENTS
    default = branch_name((run.get("repository") or {}).get("default_branch"))
    branch = branch_name(run.get("head_branch"))
    if source or for_pull_request:
        branch = branch_in(source, ours, branch)
    # A run with no branch would count as the trunk's.
    if (indirect and not for_pull_request) or (
        for_pull_request and branch in (None, default, "main", "master")
    ):
        branch = f"{clean_name(str(event))}/{int(run['id'])}"
    head = {} if indirect else run.get("head_commit") or {}
    created_at = parse_time(run["created_at"])
    metadata = RunMetadata(
        build=str(run["id"]),
        commit=None if indirect else commit,
        merged=(for_pull_request and not indirect) or None,
        branch=branch,
        kind="ci",
        workflow=workflow_file(run.get("path")) or clean_name(run.get("name") or "") or None,
        default_branch=default,
        url=clean_message(run.get("html_url") or "") or None,
        subject=clean_name((head.get("message") or "").partition("\n")[0]) or None,
        author=clean_name((head.get("author") or {}).get("name") or "") or None,
        started_at=_time(run.get("run_started_at")) or created_at,
    )
    return WorkflowRun(
        int(run["id"]),
        run.get("run_attempt") or 1,
        run.get("status") == "completed",
        created_at,
        metadata,
        commit if indirect else None,
    )


def _time(text: str | None) -> int | None:
    return parse_time(text) if text else None


@contextmanager
def _as_documented() -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, AttributeError, ValueError):
        raise GitHubError("the answer is not shaped like GitHub's: check the host") from None
