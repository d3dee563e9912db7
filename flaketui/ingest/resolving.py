"""Gives a report its metadata: from the flags, from itself, then from CI or git."""

import hashlib
import json
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path, PurePath

from flaketui.analysis.builds import HOST_JOB
from flaketui.ingest.decide.duplicates import FINGERPRINT_PREFIX, claims_differ
from flaketui.ingest.decide.pending import PendingReport
from flaketui.ingest.places import origin_in
from flaketui.ingest.sources import Source
from flaketui.ingest.surroundings import JUST_NOW, Surroundings
from flaketui.model import Report, ReportRecord, RunMetadata
from flaketui.readers import ADAPTER_LOGS, FORMATS
from flaketui.redaction import clean_name
from flaketui.workspace.git import root_of


@dataclass
class MetadataResolver:
    flags: RunMetadata
    surroundings: Surroundings

    def adds_nothing(self, source: Source, stored: list[ReportRecord]) -> bool:
        """Given the records of the same bytes: nothing in the report could change the answer."""
        recent = self.surroundings.is_recent(source.written_at)
        return any(
            not (recent and self._ran_again(source, record))
            and self.flags.over(record.metadata) == record.metadata
            for record in stored
        )

    def is_left_over(self, source: Source, stored: list[ReportRecord]) -> bool:
        """The file is stored as another run than the flags name, and was not written anew."""
        return bool(stored) and all(
            claims_differ(self.flags, record) and not _written_anew(source, record)
            for record in stored
        )

    def resolve(
        self,
        source: Source,
        report: Report,
        content_hash: str,
        stored: list[ReportRecord],
        just_made: bool,
    ) -> PendingReport:
        """Flags, CI and git describe the run that was `just_made`, and no earlier one."""
        flags = self.flags if just_made else self._flags_for_earlier_runs(stored)
        stated = self.surroundings.stated_by(report)
        ambient = RunMetadata()
        if just_made:
            ambient = self.surroundings.metadata_for(source, replace(report, metadata=stated))
        if stated.branch and stated.branch.startswith("pull/") and ambient.branch:
            stated = replace(stated, branch=None)
        metadata = flags.over(stated).over(ambient)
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
            imported_at=self.surroundings.now,
            error=report.error,
            metadata=metadata,
            runner=report.runner,
            origin=self._origin(source, report),
            parameters=report.parameters,
        )
        claims = flags.over(RunMetadata(commit=stated.commit))
        if ambient != RunMetadata() and not flags.run_id:
            earlier = stored or ([record] if record.fingerprint else [])
            if all(self._ran_again(source, each) for each in earlier):
                claims = claims.over(
                    RunMetadata(metadata.run_id, metadata.build, metadata.commit, os=metadata.os)
                )
        return PendingReport(source.name, record, report.results, claims, report.in_order)

    def _origin(self, source: Source, report: Report) -> str:
        """An adapter's log lies in a temporary folder, and names the one that the tests ran in."""
        if report.format not in ADAPTER_LOGS or not report.folder:
            return source.origin
        here = self.surroundings.folder.resolve()
        return origin_in(root_of(here) or here, Path(report.folder))

    def _flags_for_earlier_runs(self, stored: list[ReportRecord]) -> RunMetadata:
        """What holds for a folder's whole history: its environment, and a branch given alone."""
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

    def _ran_again(self, source: Source, earlier: ReportRecord) -> bool:
        """Whether the same bytes could be a new run, rather than a file left from an old one."""
        if self.surroundings.ci and self.surroundings.now - earlier.ends <= JUST_NOW:
            return True
        return _written_anew(source, earlier)


def names_one_run(flags: RunMetadata) -> bool:
    return bool(flags.run_id or flags.commit or flags.url or flags.started_at)


def _written_anew(source: Source, earlier: ReportRecord) -> bool:
    """Only an undated report can come out the same twice."""
    return earlier.fingerprint is None and source.written_at > earlier.ends


def _fingerprint(report: Report) -> str:
    """Fingerprints are stored, so a change to what goes into one needs a new prefix."""
    tests, environments, outcomes, durations, details, *_ = (
        list(zip(*report.results, strict=True)) or [()] * 5
    )
    stated, places = report.metadata, dict.fromkeys(each for each, _ in groupby(environments))
    said = [
        report.format, report.host, report.duration_ms, report.error,
        stated.started_at, stated.run_id, stated.build, stated.commit, stated.branch,
        "".join(map(itemgetter(0), tests)),
        [sorted(each.pairs.items()) for each in places],
        "".join(outcomes),
        durations,
        [[each.status, each.message] for detail in filter(None, details) for each in detail],
    ]  # fmt: skip
    return FINGERPRINT_PREFIX + _hash(json.dumps(said))[:32]


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
