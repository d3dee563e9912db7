"""Pipelines, and the artifacts of every try of their jobs."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from flaketui.errors import ServiceError
from flaketui.model import RunMetadata, branch_name, commit_id
from flaketui.redaction import clean_message, clean_name
from flaketui.remotes.branches import fork_branch, source_branch
from flaketui.remotes.builds import Artifact, Build, run_id_of
from flaketui.remotes.gitlab.client import GitLab, project_path
from flaketui.times import iso, parse_time

_SETTLED = ("success", "failed", "canceled", "skipped", "manual")


class Pipelines:
    why_gone = (
        "A job that fails keeps its artifacts only with `when: always`, and only until `expire_in`."
    )

    def __init__(self, gitlab: GitLab, project: str) -> None:
        self._gitlab, self._path = gitlab, project_path(project)
        self.name = f"{gitlab.host}/{project.lower()}"
        self.notes: list[str] = []
        self._branches: dict[str, str | None] = {}

    def builds(self, since: int | None, branch: str | None) -> list[Build]:
        """The pipelines, most recently updated first."""
        query = {"updated_after": iso(since or 0), **({"ref": branch} if branch else {})}
        path = f"{self._path}/pipelines"
        with self._gitlab.as_documented():
            # Child pipelines are listed only when they are asked for by their source.
            listed = self._gitlab.items(path, **query)
            listed += self._gitlab.items(path, source="parent_pipeline", **query)
            builds = {each["id"]: _build(each) for each in listed}
        return sorted(builds.values(), key=lambda each: each.version, reverse=True)

    def artifacts(self, build: Build, patterns: tuple[str, ...]) -> list[Artifact]:
        found = []
        with self._gitlab.as_documented():
            for job, attempt in self._tries(build.id):
                name = clean_name(job["name"])
                if not any(fnmatchcase(name, each) for each in patterns):
                    continue
                kinds = {each["file_type"] for each in job.get("artifacts") or ()}
                kept = "archive" in kinds or bool(job.get("artifacts_file"))
                if not kept and "junit" in kinds:
                    self.notes.append(
                        f"The job {name} keeps its report only under `artifacts:reports`, which "
                        "is not in its archive. List the file under `artifacts:paths` too."
                    )
                elif kept or job.get("artifacts_expire_at") or job.get("erased_at"):
                    metadata = self._metadata(build, job, attempt)
                    from_fork = ":" in (metadata.branch or "")
                    found.append(
                        Artifact(int(job["id"]), name, attempt, metadata, not kept, from_fork)
                    )
        return found

    def download(self, artifact: Artifact, folder: Path) -> None:
        self._gitlab.download(
            f"{self._path}/jobs/{artifact.id}/artifacts", folder / "artifacts.zip"
        )

    def is_retry(self, pipeline: str, job: str) -> bool:
        with self._gitlab.as_documented():
            return any(str(each["id"]) == job and n > 1 for each, n in self._tries(int(pipeline)))

    def _tries(self, pipeline: int) -> list[tuple[Any, int]]:
        """Each job that started, with its attempt. A retry is a new job with the same name."""
        path = f"{self._path}/pipelines/{pipeline}/jobs"
        jobs = self._gitlab.items(path, include_retried="true")
        seen, tries = Counter[str](), []
        for job in sorted(jobs, key=lambda each: each["id"]):
            if job.get("started_at"):
                seen[job["name"]] += 1
                tries.append((job, seen[job["name"]]))
        return tries

    def _metadata(self, build: Build, job: Any, attempt: int) -> RunMetadata:
        commit = job.get("commit") or {}
        return replace(
            build.metadata,
            run_id=run_id_of(build.id, attempt),
            branch=self._branch(build.metadata.branch or ""),
            url=clean_message(job.get("web_url") or "") or build.metadata.url,
            subject=clean_name(commit.get("title") or "") or None,
            author=clean_name(commit.get("author_name") or "") or None,
            started_at=parse_time(job["started_at"]),
            default_branch=self._default_branch,
        )

    def _branch(self, ref: str) -> str | None:
        if not (match := re.fullmatch(r"refs/merge-requests/(\d+)/\w+", ref)):
            return ref or None
        number = match[1]
        if number not in self._branches:
            request = self._if_visible(f"{self._path}/merge_requests/{number}")
            head, source = request.get("source_branch"), request.get("source_project_id")
            if source == request.get("target_project_id"):
                trunks = request.get("target_branch"), self._default_branch
                self._branches[number] = source_branch(head, number, *trunks)
            else:
                fork = self._if_visible(f"/projects/{int(source)}") if source else {}
                self._branches[number] = fork_branch(fork.get("path_with_namespace"), head)
        return self._branches[number] or f"pull/{number}"

    @cached_property
    def _default_branch(self) -> str | None:
        return branch_name(self._if_visible(self._path).get("default_branch"))

    def _if_visible(self, path: str) -> Any:
        """A fork may be private or deleted, and so may a merge request."""
        try:
            return self._gitlab.json("GET", path)
        except ServiceError as error:
            if error.status not in (403, 404):
                raise
            return {}


def running_pipeline(variables: Mapping[str, str], now: int) -> Build:
    """The pipeline that this job is in. A job's own token may not ask the API about it."""
    number = variables.get("CI_PIPELINE_ID", "")
    if not number.isdecimal():
        raise ServiceError("CI_PIPELINE_ID names no pipeline: run this in a GitLab job")
    names = ("CI_MERGE_REQUEST_REF_PATH", "CI_COMMIT_BRANCH", "CI_COMMIT_REF_NAME")
    return _build(
        {
            "id": number,
            "sha": variables.get("CI_COMMIT_SHA"),
            "ref": next(filter(None, map(variables.get, names)), None),
            "web_url": variables.get("CI_PIPELINE_URL"),
            "created_at": iso(now),
            "updated_at": iso(now),
        }
    )


def _build(pipeline: Any) -> Build:
    metadata = RunMetadata(
        build=str(pipeline["id"]),
        # For merged results this is the merge commit, which is the code tested.
        commit=commit_id(pipeline.get("sha")),
        branch=branch_name(pipeline.get("ref")),
        url=clean_message(pipeline.get("web_url") or "") or None,
        kind="ci",
    )
    return Build(
        int(pipeline["id"]),
        str(pipeline["updated_at"]),
        pipeline.get("status") in _SETTLED,
        parse_time(pipeline["created_at"]),
        metadata,
    )
