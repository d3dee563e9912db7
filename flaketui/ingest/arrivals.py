"""Gives a report its metadata, and says which of them would make it a new run."""

import hashlib
import json
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import PurePath

from flaketui.ingest.placing import Arrival
from flaketui.ingest.sources import Source
from flaketui.ingest.surroundings import JUST_NOW, Surroundings
from flaketui.model import Entry, Report, ReportRecord, RunMetadata
from flaketui.readers import FORMATS
from flaketui.redaction import clean_name
from flaketui.store.ledger import Ledger


@dataclass
class Reception:
    ledger: Ledger
    flags: RunMetadata
    surroundings: Surroundings

    def is_plain_duplicate(self, source: Source, digest: str) -> bool:
        """True when nothing in the report could change the answer, so it need not be parsed."""
        for record in self.ledger.complete_receipts(digest):
            settled = not self.surroundings.is_recent(source.written_at) or not self._ran_again(
                source, record
            )
            if settled and self.flags.over(record.metadata) == record.metadata:
                return True
        return False

    def arrival(self, source: Source, digest: str, report: Report) -> Arrival:
        stated = self.surroundings.stated_by(report)
        ambient = self.surroundings.metadata_for(source, replace(report, metadata=stated))
        if stated.branch and stated.branch.startswith("pull/") and ambient.branch:
            stated = replace(stated, branch=None)
        metadata = self.flags.over(stated).over(ambient)
        if report.host and not metadata.job:
            metadata = replace(
                metadata, job=f"host {hashlib.sha256(report.host.encode()).hexdigest()[:8]}"
            )
        if self.flags.commit:
            metadata = replace(metadata, dirty=None)
        if self.flags.run_id:
            metadata = replace(metadata, build=self.flags.build)
        length = report.duration_ms or 0
        begins = source.written_at - length if metadata.started_at is None else metadata.started_at
        record = ReportRecord(
            digest=digest,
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
        )
        claims = self.flags.over(RunMetadata(commit=stated.commit))
        if ambient != RunMetadata() and not self.flags.run_id:
            earlier = self.ledger.complete_receipts(digest) or (
                [record] if record.fingerprint else []
            )
            if all(self._ran_again(source, each) for each in earlier):
                claims = claims.over(
                    RunMetadata(metadata.run_id, metadata.build, metadata.commit, os=metadata.os)
                )
        return Arrival(Entry(record, report.results), claims)

    def _ran_again(self, source: Source, earlier: ReportRecord) -> bool:
        """Whether the same bytes could be a new run, rather than a file left from an old one."""
        if self.surroundings.ci and self.surroundings.now - earlier.ends <= JUST_NOW:
            return True
        return earlier.fingerprint is None and source.written_at > earlier.ends


def _fingerprint(report: Report) -> str:
    tests, places, outcomes, durations, attempts, *_ = (
        list(zip(*report.results, strict=True)) or [()] * 7
    )
    ids, projects = "".join(map(itemgetter(0), tests)), map(itemgetter(0), places)
    said = f"{ids}{''.join(filter(None, projects))}{''.join(outcomes)}{json.dumps(durations)}"
    details = list(filter(None, attempts))
    whole = (report.format, report.metadata, report.duration_ms, report.host, details, report.error)
    return hashlib.sha256(f"{said}{whole}".encode()).hexdigest()[:32]
