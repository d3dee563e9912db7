"""Decides each report's metadata: its run id, commit, branch, time and environment.

Flags come first, then what the report states, then CI and git. CI and git describe only a run that
was just made on this machine, so most of this module decides whether a report is from such a run.
"""

import hashlib
import json
import re
import socket
import sys
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from pathlib import Path, PurePath

from flaketui.analysis.builds import HOST_JOB
from flaketui.ingest.ci import ci_metadata, doubtful_commit, in_ci
from flaketui.ingest.decide.duplicates import FINGERPRINT_PREFIX, claims_differ
from flaketui.ingest.decide.grouping import CLOSE_IN_TIME
from flaketui.ingest.decide.overlap import are_different_suites
from flaketui.ingest.decide.pending import PendingReport
from flaketui.ingest.discover import ReportFile, origin_hash
from flaketui.model import Environment, Report, ReportRecord, RunMetadata, branch_name, same_commit
from flaketui.platforms import system_in
from flaketui.readers import ADAPTER_LOGS, FORMATS
from flaketui.readers.dotnet import framework_in_name
from flaketui.redaction import clean_name
from flaketui.remotes.github.events import Event
from flaketui.times import DAY, HOUR, MINUTE, SECOND
from flaketui.workspace.git import Commit, Repository, root_of

RECENT = 3 * HOUR
JUST_NOW = 5 * MINUTE
# Clocks differ a little, and a report is written some time after its last test ends.
_CLOCK_TOLERANCE = 10 * MINUTE
_IN_LOCAL_TIME = ("junit", "nunit")


@dataclass
class ImportContext:
    """The time, the CI build and the git checkout in which an import runs."""

    now: int
    folder: Path
    variables: Mapping[str, str]

    def __getstate__(self) -> dict[str, object]:
        """Copies the variables, because `os.environ` cannot be pickled for another process."""
        return vars(self) | {"variables": dict(self.variables)}

    @cached_property
    def ci(self) -> RunMetadata | None:
        return ci_metadata(self.variables, self._event)

    @cached_property
    def doubtful_commit(self) -> str | None:
        """A commit that CI checked out although the job is about other code. Git and the report
        only repeat it, so it is ignored there too."""
        return doubtful_commit(self.variables, self._event)

    def stated_by(self, report: Report) -> RunMetadata:
        """The report's own metadata, without the parts that CI shows to be wrong."""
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

    def metadata_for(self, source: ReportFile, report: Report) -> RunMetadata:
        """What CI, git and this machine add. Empty unless the report is from a run just made."""
        if not self.is_recent(source.written_at) or not self._is_this_build(report.metadata):
            return RunMetadata()
        if report.metadata.started_at is None:
            return self._for_undated(source, report)
        started_at = self._recent_start_time(report)
        if started_at is None:
            return RunMetadata()
        ended_at = started_at + (report.duration_ms or 0)
        # A downloaded report is written long after its run ended, and names another machine. A
        # report from a local container names another machine too, but has only just ended.
        here = source.written_at - ended_at <= _CLOCK_TOLERANCE and (
            self.now - ended_at <= JUST_NOW or not self._names_another_machine(report)
        )
        if self.ci:
            if self._head and (self._head.committed_at or 0) > ended_at + _CLOCK_TOLERANCE:
                return RunMetadata()
            return self._build.over(self._machine) if here else self._build
        return self._checkout(source).over(self._machine) if here else RunMetadata()

    def is_recent(self, moment: int) -> bool:
        return -_CLOCK_TOLERANCE <= self.now - moment <= RECENT

    def _for_undated(self, source: ReportFile, report: Report) -> RunMetadata:
        """Like `metadata_for`, for a report with no start time. A copied file also has a recent
        modification time, so more evidence is needed that the run was made here."""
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

    def _recent_start_time(self, report: Report) -> int | None:
        """The report's start time if it is recent, else None. Many runners write local time with no
        zone, so both readings are tried."""
        stated = report.metadata.started_at or 0
        offsets = {0, time.localtime(self.now / SECOND).tm_gmtoff * SECOND}
        for offset in offsets if report.format in _IN_LOCAL_TIME else {0}:
            start = stated - offset
            if (
                start <= self.now + _CLOCK_TOLERANCE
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

    def _checkout(self, source: ReportFile) -> RunMetadata:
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
            # A CI job edits its checkout the same way each time, so that does not count as dirty.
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
    """Removes the commit and its details from the metadata, if it is the given commit."""
    if not (commit and metadata.commit and same_commit(metadata.commit, commit)):
        return metadata
    return replace(metadata, commit=None, branch=None, dirty=None, subject=None, author=None)


@dataclass
class MetadataResolver:
    """Merges the flags, a report's own metadata and the context into the record to store."""

    flags: RunMetadata
    context: ImportContext

    def adds_nothing(self, source: ReportFile, stored: list[ReportRecord]) -> bool:
        """Whether importing the file again would change nothing. `stored` are the records with the
        same content hash."""
        recent = self.context.is_recent(source.written_at)
        return any(
            not (recent and self._ran_again(source, record))
            and self.flags.over(record.metadata) == record.metadata
            for record in stored
        )

    def is_left_over(self, source: ReportFile, stored: list[ReportRecord]) -> bool:
        """Whether the file is left from an earlier run: it is stored under another run than the
        flags name, and has not been rewritten since."""
        return bool(stored) and all(
            claims_differ(self.flags, record) and not _written_anew(source, record)
            for record in stored
        )

    def resolve(
        self,
        source: ReportFile,
        report: Report,
        content_hash: str,
        stored: list[ReportRecord],
        just_made: bool,
    ) -> PendingReport:
        """Flags, CI and git describe the run that was `just_made`, and no earlier one."""
        flags = self.flags if just_made else self._flags_for_earlier_runs(stored)
        stated = self.context.stated_by(report)
        if report.format == "junit" and not report.runner:
            stated = stated.over(RunMetadata(extra=framework_in_name(PurePath(source.name).name)))
        from_context = RunMetadata()
        if just_made:
            from_context = self.context.metadata_for(source, replace(report, metadata=stated))
        if stated.branch and stated.branch.startswith("pull/") and from_context.branch:
            stated = replace(stated, branch=None)
        metadata = flags.over(stated).over(from_context)
        if report.host and not metadata.job:
            metadata = replace(metadata, job=f"{HOST_JOB}{_hash(report.host)[:8]}")
        if flags.commit:
            metadata = replace(metadata, dirty=None)
        if flags.run_id:
            metadata = replace(metadata, build=flags.build)
        length = report.duration_ms or 0
        begins = source.written_at - length if metadata.started_at is None else metadata.started_at
        record = ReportRecord(
            content_hash=content_hash,
            fingerprint=None if report.metadata.started_at is None else _fingerprint(report),
            source=clean_name(PurePath(source.name).name),
            place=source.place,
            format=report.format,
            richness=FORMATS[report.format].richness,
            begins=begins,
            ends=begins + length,
            imported_at=self.context.now,
            error=report.error,
            metadata=metadata,
            runner=report.runner,
            origin=self._origin(source, report),
            parameters=report.parameters,
        )
        claims = flags.over(RunMetadata(commit=stated.commit))
        if from_context != RunMetadata() and not flags.run_id:
            earlier = stored or ([record] if record.fingerprint else [])
            if all(self._ran_again(source, each) for each in earlier):
                claims = claims.over(
                    RunMetadata(metadata.run_id, metadata.build, metadata.commit, os=metadata.os)
                )
        return PendingReport(source.name, record, report.results, claims, report.in_order)

    def _origin(self, source: ReportFile, report: Report) -> str:
        """An adapter's log is in a temporary folder, so use the folder that the tests ran in."""
        if report.format not in ADAPTER_LOGS or not report.folder:
            return source.origin
        here = self.context.folder.resolve()
        return origin_hash(root_of(here) or here, Path(report.folder))

    def _flags_for_earlier_runs(self, stored: list[ReportRecord]) -> RunMetadata:
        """The flags that also apply to older runs in a folder: the environment, and the branch
        unless other flags name one run."""
        if stored:
            return RunMetadata()
        branch = None if names_one_run(self.flags) else self.flags.branch
        return replace(
            self.flags,
            run_id=None,
            build=None,
            commit=None,
            url=None,
            started_at=None,
            branch=branch,
        )

    def _ran_again(self, source: ReportFile, earlier: ReportRecord) -> bool:
        """Whether the same bytes could be a new run, rather than a file left from an old one."""
        if self.context.ci and self.context.now - earlier.ends <= JUST_NOW:
            return True
        return _written_anew(source, earlier)


def names_one_run(flags: RunMetadata) -> bool:
    return bool(flags.run_id or flags.commit or flags.url or flags.started_at)


def _written_anew(source: ReportFile, earlier: ReportRecord) -> bool:
    """Whether a new run rewrote the file. Only an undated report can have the same bytes twice."""
    return earlier.fingerprint is None and source.written_at > earlier.ends


def _fingerprint(report: Report) -> str:
    """A hash of the report's results and times, to recognise a copy whose bytes differ.

    Fingerprints are stored, so a change to what goes into one needs a new prefix.
    """
    results, stated = report.results, report.metadata
    environments = dict.fromkeys(each for each, _ in groupby(results, attrgetter("environment")))
    details = filter(None, map(attrgetter("detail"), results))
    contents = [
        report.format, report.host, report.duration_ms, report.error,
        stated.started_at, stated.run_id, stated.build, stated.commit, stated.branch,
        "".join([each.test.test_id for each in results]),
        [sorted(each.pairs.items()) for each in environments],
        "".join([each.outcome for each in results]),
        [each.duration_ms for each in results],
        [[each.status, each.message] for detail in details for each in detail],
    ]  # fmt: skip
    return FINGERPRINT_PREFIX + _hash(json.dumps(contents))[:32]


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


class NewestRun:
    """Tells which of an import's reports belong to its newest run.

    Call `holds` with each report in turn, newest first.
    """

    def __init__(self, has_run_id: bool) -> None:
        # With a run id, the reports are jobs of one run, which may wait a long time in a queue.
        self._pause = RECENT if has_run_id else CLOSE_IN_TIME
        self._begins: int | None = None
        self._tests: dict[str, set[tuple[str, Environment]]] = defaultdict(set)

    def holds(self, source: ReportFile, report: Report) -> bool:
        length = report.duration_ms or 0
        begins = report.metadata.started_at or source.written_at - length
        pause = 0 if self._begins is None else self._begins - begins - length
        tests, later = (
            {(each.test.test_id, each.environment) for each in report.results},
            self._tests[source.origin],
        )
        another_suite = are_different_suites(len(tests), len(later), len(tests & later))
        if pause > DAY or (pause > self._pause and not another_suite):
            return False
        self._begins = min(begins, self._begins or begins)
        later.update(tests)
        return True
