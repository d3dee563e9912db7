"""Pushes and pulls a team's history in object storage, transferring only what is missing."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple, TypeVar

import msgspec

from flaketui import collector
from flaketui.errors import ReportError
from flaketui.ingest.decide.pending import PendingReport
from flaketui.ingest.discover import Refusal
from flaketui.ingest.importer import Importer
from flaketui.ingest.redacting import CurrentRedactionRules, redacted
from flaketui.model import ReportRecord, Result, Run
from flaketui.readers import FORMATS
from flaketui.redaction import Secrets
from flaketui.remotes import parquet
from flaketui.remotes.bucket import Bucket, RemoteFile, is_intact, name_for
from flaketui.store import transfers
from flaketui.store.database import Store
from flaketui.store.queries import RunLoader
from flaketui.store.reports import ReportTable
from flaketui.store.texts import text_key
from flaketui.times import DAY

_MAX_TRANSFERS = 8
"""Transfers in flight. Each mostly waits for the network."""
Item = TypeVar("Item")
Answer = TypeVar("Answer")


class PushSummary(NamedTuple):
    files: int
    results: int


class _Upload(NamedTuple):
    name: str
    content: bytes
    versions: list[int]
    results: int


def push(store: Store, bucket: Bucket, runs: Iterable[Run], secrets: Secrets) -> PushSummary:
    """Uploads one file for each run that has reports which the remote is not known to hold."""
    remote_sizes = {each.name: each.size for each in bucket.files()}
    known = transfers.versions_by_file(store)
    sent = {version for name in remote_sizes.keys() & known.keys() for version in known[name]}
    evidence, loader = transfers.evidence_counts(store), RunLoader(store)

    def unsent() -> Iterator[_Upload]:
        for run in runs:
            with store.reading() as sql:
                versions = {
                    each.key: version
                    for each in ReportTable(sql).of_run(run.key)
                    if (version := _version(each.record, evidence.get(each.key, 0))) not in sent
                }
                loaded = loader.load(run.key) if versions else []
            reports = [
                PendingReport("", each.record, results, each.record.metadata)
                for each, results in loaded
                if each.key in versions
            ]
            if reports:
                reports.sort(key=lambda each: (each.record.begins, each.record.content_hash))
                # This job may know a secret that the importing one did not.
                hidden = [redacted(each, secrets) for each in reports]
                shown = replace(
                    run,
                    branch=run.branch and secrets.hide(run.branch),
                    url=run.url and secrets.hide(run.url),
                )
                content = parquet.encode(shown, [(each.record, each.results) for each in hidden])
                size = sum(len(each.results) for each in reports)
                name = name_for(content, reports[0].record.begins)
                yield _Upload(name, content, [*versions.values()], size)

    def send(upload: _Upload) -> bool:
        is_missing = remote_sizes.get(upload.name) != len(upload.content)
        if is_missing:
            bucket.put(upload.name, upload.content)
        return is_missing

    files = results = 0
    for upload, was_sent in _map_concurrently(send, unsent()):
        # Record it only after the upload, so that an interrupted push sends the file again.
        transfers.record_shared(store, upload.name, upload.versions)
        if was_sent:
            files += 1
            results += upload.results
    return PushSummary(files, results)


def missing(store: Store, listed: list[RemoteFile], restore: bool = False) -> list[RemoteFile]:
    """The files to fetch: those never transferred and, with `restore`, those whose runs may have
    been pruned since."""
    known = transfers.shared_files(store)
    return [
        each
        for each in listed
        if each.name not in known
        or (restore and transfers.may_be_pruned(known[each.name], each.day))
    ]


def has_pruned_days(store: Store, listed: list[RemoteFile]) -> bool:
    known = transfers.shared_files(store)
    return any((time := known.get(each.name)) and each.day + DAY <= time for each in listed)


def pull(importer: Importer, bucket: Bucket, files: Iterable[RemoteFile]) -> None:
    def fetch(file: RemoteFile) -> bytes | None:
        return bucket.get(file.name) if file.size <= parquet.MAX_BYTES else b""

    known_tests, rules = parquet.KnownTests(), CurrentRedactionRules()
    with collector.paused():
        for file, content in _map_concurrently(fetch, files):
            name = f"{bucket.name}/{file.name}"
            try:
                if content is not None:
                    with importer.secrets.watching():
                        _import_file(importer, file, content, known_tests, rules)
            except ReportError as error:
                importer.summary.refused.append(Refusal(name, str(error)))
        importer.batch.write()


def _import_file(
    importer: Importer,
    file: RemoteFile,
    content: bytes,
    known_tests: parquet.KnownTests,
    rules: CurrentRedactionRules,
) -> None:
    if not is_intact(file.name, content):
        raise ReportError(
            "it is damaged, since its content does not match its name: delete it, "
            "and push again from a database that has its run"
        )
    reports = parquet.decode(content, known_tests)
    if any(record.format not in FORMATS for record, _ in reports):
        raise ReportError("a newer flaketui wrote it: upgrade flaketui")
    # The release that wrote the file may have had rules that caught less.
    reports = [(rules.record(record), rules.results(results)) for record, results in reports]
    pending = [
        importer.redact(
            PendingReport(
                f"{file.name}/{record.source}",
                replace(record, imported_at=importer.options.now),
                results,
                record.metadata,
            )
        )
        for record, results in reports
    ]
    versions = [_version(each.record, _evidence(each.results)) for each in pending]
    importer.batch.add(
        pending, lambda: transfers.record_shared(importer.store, file.name, versions)
    )


def _version(record: ReportRecord, evidence: int) -> int:
    return text_key(f"{evidence} {msgspec.json.encode(parquet.shared_form(record)).decode()}")


def _evidence(results: list[Result]) -> int:
    return sum(
        bool(one.digest) + bool(one.timeline) + bool(one.output)
        for each in results
        if each.detail
        for one in each.detail
    )


def _map_concurrently(
    work: Callable[[Item], Answer], items: Iterable[Item]
) -> Iterator[tuple[Item, Answer]]:
    """Runs `work` on threads, and yields the results in order. Unlike `Executor.map`, it reads only
    a few items ahead, which bounds memory."""
    with ThreadPoolExecutor(_MAX_TRANSFERS) as pool:
        in_flight: deque[tuple[Item, Future[Answer]]] = deque()
        for item in items:
            in_flight.append((item, pool.submit(work, item)))
            if len(in_flight) >= _MAX_TRANSFERS:
                done, future = in_flight.popleft()
                yield done, future.result()
        yield from ((done, future.result()) for done, future in in_flight)
