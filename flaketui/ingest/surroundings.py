"""What CI, git and this machine know of a report that was just made here, and of no other."""

import re
import socket
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from flaketui.ingest.ci import ci_metadata, doubtful_commit, in_ci
from flaketui.ingest.sources import Source
from flaketui.model import Report, RunMetadata, branch_name, same_commit
from flaketui.platforms import system_in
from flaketui.remotes.github.events import Event
from flaketui.times import HOUR, MINUTE, SECOND
from flaketui.workspace.git import Commit, Repository, root_of

RECENT = 3 * HOUR
JUST_NOW = 5 * MINUTE
# Clocks differ a little, and a report is written a while after its last test.
_SLACK = 10 * MINUTE
_IN_LOCAL_TIME = ("junit", "nunit")


@dataclass
class Surroundings:
    now: int
    folder: Path
    variables: Mapping[str, str]

    def __getstate__(self) -> dict[str, object]:
        """`os.environ` itself cannot be sent to another process."""
        return vars(self) | {"variables": dict(self.variables)}

    @cached_property
    def ci(self) -> RunMetadata | None:
        return ci_metadata(self.variables, self._event)

    @cached_property
    def doubtful_commit(self) -> str | None:
        """Git and the report repeat what CI checked out, so their word for it counts no more."""
        return doubtful_commit(self.variables, self._event)

    def stated_by(self, report: Report) -> RunMetadata:
        """What the report says of its run, less what CI shows to be wrong."""
        stated, recorded = report.metadata, report.variables or {}
        if then := ci_metadata(recorded):
            if self.ci and self.ci.run_id == then.run_id and self.ci.url == then.url:
                then = self.ci  # It is this very job, whose event we can read as well.
            else:
                stated = _without(stated, doubtful_commit(recorded))
            stated = RunMetadata(run_id=stated.run_id).over(then).over(replace(stated, dirty=None))
        elif report.variables is not None:
            stated = replace(stated, kind="ci" if in_ci(recorded) else "local")
        build = self.ci if self.ci and self._is_this_build(stated) else None
        if build or not self.ci:
            stated = _without(stated, self.doubtful_commit)
        # Reporters give a fork's branch by its bare name, which may be the trunk's.
        if build and (stated.commit or stated.url) and re.search(":|^pull/", build.branch or ""):
            stated = replace(stated, branch=build.branch)
        return stated

    def metadata_for(self, source: Source, report: Report) -> RunMetadata:
        if not self.is_recent(source.written_at) or not self._is_this_build(report.metadata):
            return RunMetadata()
        if report.metadata.started_at is None:
            return self._for_undated(source, report)
        started_at = self._by_this_clock(report)
        if started_at is None:
            return RunMetadata()
        ended_at = started_at + (report.duration_ms or 0)
        # A download is written long after it ended, and names another machine. So does a
        # container on this machine, but that one has only just ended.
        here = source.written_at - ended_at <= _SLACK and (
            self.now - ended_at <= JUST_NOW or not self._names_another_machine(report)
        )
        if self.ci:
            if self._head and (self._head.committed_at or 0) > ended_at + _SLACK:
                return RunMetadata()
            return self._build.over(self._machine) if here else self._build
        return self._checkout(source).over(self._machine) if here else RunMetadata()

    def is_recent(self, moment: int) -> bool:
        return -_SLACK <= self.now - moment <= RECENT

    def _for_undated(self, source: Source, report: Report) -> RunMetadata:
        """A copied file is new too, so it takes more to believe that this one was made here."""
        path, repository = source.path, self._repository
        inside = path and repository and path.resolve().is_relative_to(repository.root)
        if source.repeated or (path and inside and path.resolve() in self._tracked):
            return RunMetadata()
        made = replace(self._machine, started_at=source.written_at - (report.duration_ms or 0))
        if self.ci:
            return self._build.over(made)
        if inside and not self._names_another_machine(report):
            return self._checkout(source).over(made)
        return RunMetadata()

    def _by_this_clock(self, report: Report) -> int | None:
        """The start of a recent report. Many runners write local time and name no zone."""
        stated = report.metadata.started_at or 0
        offsets = {0, time.localtime(self.now / SECOND).tm_gmtoff * SECOND}
        for offset in offsets if report.format in _IN_LOCAL_TIME else {0}:
            start = stated - offset
            if (
                start <= self.now + _SLACK
                and self.now - start - (report.duration_ms or 0) <= RECENT
            ):
                return start
        return None

    def _is_this_build(self, stated: RunMetadata) -> bool:
        if not stated.commit and not stated.url:
            return True
        if not self.ci:
            return not stated.url and same_commit(stated.commit, self._git.commit)
        if stated.build and self.ci.build:
            return stated.build == self.ci.build
        if stated.url and stated.url == self.ci.url:
            return True
        return same_commit(stated.commit, self._build.commit)

    def _names_another_machine(self, report: Report) -> bool:
        ours = {socket.gethostname().lower().partition(".")[0], "localhost", ""}
        return (report.host or "").lower().partition(".")[0] not in ours or bool(
            report.folder and not Path(report.folder).is_dir()
        )

    def _checkout(self, source: Source) -> RunMetadata:
        moved_at = self._head_moved_at
        if moved_at and moved_at > source.written_at + 2 * SECOND:
            return RunMetadata()
        return self._git

    @cached_property
    def _tracked(self) -> set[Path]:
        repository = self._repository
        return {repository.root / name for name in repository.tracked()} if repository else set()

    @cached_property
    def _build(self) -> RunMetadata:
        ci, git = self.ci or RunMetadata(), _without(self._git, self.doubtful_commit)
        if git.commit and same_commit(ci.commit, git.commit):
            ci = replace(ci, merged=None)  # The checkout shows that nothing was merged in.
        return ci.over(git)

    @cached_property
    def _event(self) -> Event:
        return Event.read(self.variables.get("GITHUB_EVENT_PATH"))

    @cached_property
    def _machine(self) -> RunMetadata:
        return RunMetadata(
            os=system_in(sys.platform), kind="ci" if in_ci(self.variables) else "local"
        )

    @cached_property
    def _git(self) -> RunMetadata:
        if not self._repository or not self._head:
            return RunMetadata()
        return RunMetadata(
            commit=self._head.id,
            # A CI job that edits its checkout does so the same way each time.
            dirty=None if self.ci else self._repository.is_dirty(),
            branch=branch_name(self._repository.branch()),
            subject=self._head.subject,
            author=self._head.author,
            default_branch=branch_name(self._repository.default_branch()),
        )

    @cached_property
    def _repository(self) -> Repository | None:
        root = root_of(self.folder.resolve())
        return Repository(root) if root else None

    @cached_property
    def _head(self) -> Commit | None:
        return self._repository.head() if self._repository else None

    @cached_property
    def _head_moved_at(self) -> int | None:
        return self._repository.head_moved_at() if self._repository else None


def _without(metadata: RunMetadata, commit: str | None) -> RunMetadata:
    """Less the commit and all that describes it, if it has that one."""
    if not (commit and metadata.commit and same_commit(metadata.commit, commit)):
        return metadata
    return replace(metadata, commit=None, branch=None, dirty=None, subject=None, author=None)
