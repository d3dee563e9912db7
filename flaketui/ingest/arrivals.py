"""Gives a report its facts, and says which of them would make it a new run."""

import hashlib
import json
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import PurePath

from flaketui.ingest.ci import ci_facts
from flaketui.ingest.placing import Arrival
from flaketui.ingest.sources import Source
from flaketui.ingest.surroundings import JUST_NOW, Surroundings
from flaketui.model import Entry, Facts, Receipt, Report
from flaketui.redaction import clean_name
from flaketui.store.ledger import Ledger


@dataclass
class Reception:
    ledger: Ledger
    flags: Facts
    surroundings: Surroundings

    def is_plain_duplicate(self, source: Source, digest: str) -> bool:
        """True when nothing in the report could change the answer, so it need not be parsed."""
        for receipt in self.ledger.complete_receipts(digest):
            settled = not self.surroundings.is_recent(source.written_at) or not self._ran_again(
                source, receipt
            )
            if settled and self.flags.over(receipt.facts) == receipt.facts:
                return True
        return False

    def arrival(self, source: Source, digest: str, report: Report) -> Arrival:
        stated = _stated(report)
        ambient = self.surroundings.facts_for(source, replace(report, facts=stated))
        if stated.branch and stated.branch.startswith("pull/") and ambient.branch:
            stated = replace(stated, branch=None)
        facts = self.flags.over(stated).over(ambient)
        if report.host and not facts.job:
            facts = replace(
                facts, job=f"host {hashlib.sha256(report.host.encode()).hexdigest()[:8]}"
            )
        if self.flags.commit:
            facts = replace(facts, dirty=None)
        if self.flags.run_id:
            facts = replace(facts, build=self.flags.build)
        length = report.duration_ms or 0
        begins = source.written_at - length if facts.started_at is None else facts.started_at
        receipt = Receipt(
            digest=digest,
            fingerprint=None if report.facts.started_at is None else _fingerprint(report),
            source=clean_name(PurePath(source.name).name),
            place=source.place,
            format=report.format,
            richness=report.richness,
            begins=begins,
            ends=begins + length,
            imported_at=self.surroundings.now,
            error=report.error,
            facts=facts,
        )
        claims = self.flags.over(Facts(commit=stated.commit))
        if ambient != Facts() and not self.flags.run_id:
            earlier = self.ledger.complete_receipts(digest) or (
                [receipt] if receipt.fingerprint else []
            )
            if all(self._ran_again(source, each) for each in earlier):
                claims = claims.over(Facts(facts.run_id, facts.build, facts.commit, os=facts.os))
        return Arrival(Entry(receipt, report.results), claims)

    def _ran_again(self, source: Source, earlier: Receipt) -> bool:
        """Whether the same bytes could be a new run, rather than a file left from an old one."""
        if self.surroundings.ci and self.surroundings.now - earlier.ends <= JUST_NOW:
            return True
        return earlier.fingerprint is None and source.written_at > earlier.ends


def _stated(report: Report) -> Facts:
    """With CI's variables as they were when the report was written, if it kept them."""
    then = ci_facts(report.variables) if report.variables else None
    if then is None:
        return report.facts
    return Facts(run_id=report.facts.run_id).over(then).over(replace(report.facts, dirty=None))


def _fingerprint(report: Report) -> str:
    tests, places, outcomes, durations, attempts, _ = (
        list(zip(*report.results, strict=True)) or [()] * 6
    )
    ids, projects = "".join(map(itemgetter(0), tests)), map(itemgetter(0), places)
    said = f"{ids}{''.join(filter(None, projects))}{''.join(outcomes)}{json.dumps(durations)}"
    details = list(filter(None, attempts))
    whole = (report.format, report.facts, report.duration_ms, report.host, details, report.error)
    return hashlib.sha256(f"{said}{whole}".encode()).hexdigest()[:32]
