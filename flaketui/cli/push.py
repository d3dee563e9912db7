"""flaketui push"""

import json
import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from flaketui.cli import options, say
from flaketui.errors import MissingExtraError, UsageError
from flaketui.history.window import Since
from flaketui.text import count

if TYPE_CHECKING:
    from flaketui.ingest import Importer
    from flaketui.ingest.ownership import Ownership
    from flaketui.ingest.sharing import PushSummary
    from flaketui.remotes.bucket import Bucket
    from flaketui.store.database import Store


@click.command("push")
@click.argument("url", metavar="[URL]", required=False)
@options.database
@options.window("all", "Only runs since then, counted back from the newest.")
@click.option(
    "--claim", is_flag=True,
    help="Record this repository as the remote's own, when it is wrongly taken for another.",
)  # fmt: skip
@click.option("--json", "as_json", is_flag=True, help="Print the counts as JSON.")
def command(url: str | None, db: Path | None, since: Since, claim: bool, as_json: bool) -> None:
    """Add this database's runs to the team's history. Any number of jobs may push at once.

    URL starts with s3://, gs://, az:// or file://, and defaults to FLAKETUI_REMOTE. A remote
    belongs to one repository, and a push from another is refused.

    \b
    Example:
      flaketui push s3://acme-ci/flaketui/shop
    """
    from flaketui.history.window import Window
    from flaketui.redaction import project_secrets
    from flaketui.store import queries
    from flaketui.store.database import Store

    path = options.database_path(db)
    with Store.open(path) as store:
        bucket = open_bucket(url, create=True)
        from flaketui.ingest.sharing import push

        ownership = ownership_of(bucket, store)
        if not claim:
            ownership.require("nothing was pushed")
        ownership.record(claim)
        runs = Window.over(queries.all_runs(store), since).runs
        pushed = push(store, bucket, runs, project_secrets(Path(), path.parent))
    say(f"Pushed {_sent(pushed, bucket)}." if pushed.files else f"Nothing new for {bucket.name}.")
    if as_json:
        click.echo(json.dumps(pushed._asdict()))


def share_recent_runs(importer: "Importer") -> None:
    """Exchanges the last 30 days with FLAKETUI_REMOTE, unless that is another repository's."""
    bucket = open_bucket(None, create=True)
    from flaketui.ingest import sharing
    from flaketui.store.queries import all_runs
    from flaketui.times import DAY

    store, start = importer.store, options.now() - 30 * DAY
    ownership = ownership_of(bucket, store)
    ownership.require("nothing was pushed or pulled")
    ownership.record()
    runs = [run for run in all_runs(store) if run.ordered_at >= start]
    pushed = sharing.push(store, bucket, runs, importer.secrets)
    if pushed.files:
        say(f"flaketui: pushed {_sent(pushed, bucket)}.")
    sharing.pull(importer, bucket, sharing.missing(store, bucket.files(start)))
    for name, reason in importer.summary.refused:
        say(f"Refused {name}: {reason}")


def ownership_of(bucket: "Bucket", store: "Store") -> "Ownership":
    from flaketui.ingest.ownership import Ownership, RepositoryIdentity

    return Ownership(bucket, RepositoryIdentity.of(Path(store.name), os.environ), store)


def _sent(pushed: "PushSummary", bucket: "Bucket") -> str:
    return f"{count(pushed.results, 'result')} in {count(pushed.files, 'file')} to {bucket.name}"


def open_bucket(url: str | None, create: bool = False) -> "Bucket":
    if not (url := url or os.environ.get("FLAKETUI_REMOTE")):
        raise UsageError("name the remote, as in s3://bucket/folder, or set FLAKETUI_REMOTE")
    if not (find_spec("obstore") and find_spec("arro3")):
        raise MissingExtraError("a shared history", "remote")
    from flaketui.remotes.bucket import Bucket

    return Bucket(url, os.environ, create)
