"""Workflow runs and their artifacts."""

import re
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import quote

from flaketui.archives import ZIP_MAGIC
from flaketui.errors import ServiceError
from flaketui.model import RunMetadata, branch_name, commit_id
from flaketui.redaction import clean_message, clean_name
from flaketui.remotes.builds import Artifact, Build, run_id_of
from flaketui.remotes.github.client import GitHub
from flaketui.remotes.github.events import INDIRECT_EVENTS, branch_in, workflow_file
from flaketui.times import SECOND, iso, parse_time

# A filtered list of runs ends here, however many more there are.
LIST_CAP = 1000


class Actions:
    why_gone = (
        '"Re-run all jobs" deletes earlier artifacts, and `overwrite: true` replaces them. '
        "flaketui's Action keeps them, and so does a push from each job."
    )

    def __init__(self, github: GitHub, repository: str) -> None:
        self._github = github
        self._path = f"/repos/{repository}/actions"
        self.name = f"{github.host}/{repository.lower()}"
        self.notes: list[str] = []
        self._attempt_starts: dict[tuple[int, int], int] = {}
        self._of_forks: set[int] = set()

    def builds(self, since: int | None, workflow: str | None, branch: str | None) -> list[Build]:
        """The runs, latest first. `workflow` is a file name, an id or a name."""
        with self._github.as_documented():
            paths = [f"{self._path}/workflows/{each}/runs" for each in self._workflows(workflow)]
            listed = [each for path in paths for each in self._listed(path, since, branch)]
            if not paths:
                # A workflow that was renamed or deleted has its old name only in its runs.
                everything = self._listed(f"{self._path}/runs", since, branch)
                listed = [each for each in everything if workflow in (None, each.get("name"))]
            self._of_forks.update(each["id"] for each in listed if _is_from_fork(each))
            return sorted(map(_run, listed), key=lambda each: -(each.metadata.started_at or 0))

    def build(self, number: str) -> Build:
        with self._github.as_documented():
            run = self._github.json("GET", f"{self._path}/runs/{quote(number)}")
            if _is_from_fork(run):
                self._of_forks.add(run["id"])
            return _run(run)

    def _workflows(self, workflow: str | None) -> list[str]:
        if workflow and re.fullmatch(r"\d+|.*\.ya?ml", workflow):
            return [quote(Path(workflow).name)]
        # With `run-name`, a run's name is its title. Any fault shows again when runs are listed.
        with suppress(ServiceError):
            known = self._github.items(f"{self._path}/workflows", "workflows") if workflow else []
            return [str(int(each["id"])) for each in known if each["name"] == workflow]
        return []

    def _listed(self, path: str, since: int | None, branch: str | None) -> list[Any]:
        start = iso((since or 0) // SECOND * SECOND)
        query = {"created": f">={start}", **({"branch": branch} if branch else {})}
        found: dict[int, Any] = {}
        while True:
            listed, before = self._github.items(path, "workflow_runs", **query), len(found)
            found.update((each["id"], each) for each in listed)
            if len(listed) < LIST_CAP or len(found) == before:
                return list(found.values())
            query["created"] = f"{start}..{min(each['created_at'] for each in listed)}"

    def artifacts(self, build: Build, patterns: tuple[str, ...]) -> list[Artifact]:
        with self._github.as_documented():
            return [
                Artifact(
                    int(each["id"]),
                    clean_name(each["name"]),
                    *self._attempt_at(build, _time(each.get("created_at"))),
                    bool(each.get("expired")),
                    build.id in self._of_forks,
                )
                for each in self._github.items(
                    f"{self._path}/runs/{build.id}/artifacts", "artifacts"
                )
                if any(fnmatchcase(each["name"], pattern) for pattern in patterns)
            ]

    def download(self, artifact: Artifact, folder: Path) -> None:
        """An artifact uploaded with `archive: false` comes as the file itself."""
        file = folder / (re.sub(r"[^\w.-]", "_", artifact.name).strip(".")[:100] or "artifact")
        self._github.download(f"{self._path}/artifacts/{artifact.id}/zip", file)
        with file.open("rb") as content:
            zipped = content.read(len(ZIP_MAGIC)) == ZIP_MAGIC
        if zipped:
            file.rename(folder / f"{file.name}.zip")

    def _attempt_at(self, build: Build, moment: int | None) -> tuple[int, RunMetadata]:
        """An artifact names no attempt, so it belongs to the last one that began before it."""
        attempt = last = int(build.version)
        started_at, url = build.metadata.started_at, build.metadata.url
        while attempt > 1 and moment and started_at and moment < started_at:
            attempt -= 1
            started_at = self._start_of(build, attempt)
        return attempt, RunMetadata(
            run_id=run_id_of(build.id, attempt),
            url=f"{url}/attempts/{attempt}" if url and last > 1 else url,
            started_at=started_at,
        ).over(build.metadata)

    def _start_of(self, build: Build, attempt: int) -> int:
        if attempt == 1:
            return build.created_at
        if (build.id, attempt) not in self._attempt_starts:
            answer = self._github.json("GET", f"{self._path}/runs/{build.id}/attempts/{attempt}")
            self._attempt_starts[build.id, attempt] = parse_time(answer["run_started_at"])
        return self._attempt_starts[build.id, attempt]


def _repositories(run: dict[str, Any]) -> tuple[str | None, str | None]:
    """The repository that the run's code came from, and the one that it ran in."""
    source, ours = (run.get(name) or {} for name in ("head_repository", "repository"))
    return source.get("full_name"), ours.get("full_name")


def _is_from_fork(run: dict[str, Any]) -> bool:
    source, ours = _repositories(run)
    return source != ours and (bool(source) or str(run.get("event")).startswith("pull_request"))


def _run(run: dict[str, Any]) -> Build:
    event, commit = run.get("event"), commit_id(run.get("head_sha"))
    source, ours = _repositories(run)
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
    return Build(
        int(run["id"]),
        str(int(run.get("run_attempt") or 1)),
        run.get("status") == "completed",
        created_at,
        metadata,
        commit if indirect else None,
    )


def _time(text: str | None) -> int | None:
    return parse_time(text) if text else None
