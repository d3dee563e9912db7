"""flaketui push"""

import json
import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from flaketui.cli import options, say
from flaketui.errors import MissingExtraError, UsageError
from flaketui.text import count
from flaketui.views.window import Since

if TYPE_CHECKING:
    from flaketui.ingest.importer import Importer
    from flaketui.remotes.bucket import Bucket


@click.command("push")
@click.argument("url", metavar="[URL]", required=False)
@options.database
@options.window("all", "Only runs since then, counted back from the newest.")
@click.option("--json", "as_json", is_flag=True, help="Print the counts as JSON.")
def command(url: str | None, db: Path | None, since: Since, as_json: bool) -> None:
    """Add this database's runs to the team's history. Any number of jobs may push at once.

    URL starts with s3://, gs://, az:// or file://, and defaults to FLAKETUI_REMOTE.

    \b
    Example:
      flaketui push s3://acme-ci/flaketui/shop
    """
    from flaketui.redaction import Secrets
    from flaketui.store import queries
    from flaketui.store.database import Store
    from flaketui.views.window import Window

    with Store.open(options.database_path(db)) as store:
        bucket = open_bucket(url, create=True)
        from flaketui.ingest.sharing import push

        pushed = push(
            store, bucket, Window.over(queries.all_runs(store), since).runs, Secrets(os.environ)
        )
    what = f"{count(pushed.results, 'result')} in {count(pushed.files, 'file')}"
    say(f"Pushed {what} to {bucket.name}." if pushed.files else f"Nothing new for {bucket.name}.")
    if as_json:
        click.echo(json.dumps(pushed._asdict()))


def share_recent_runs(importer: "Importer") -> None:
    """Exchanges the last 30 days with FLAKETUI_REMOTE."""
    bucket = open_bucket(None, create=True)
    from flaketui.ingest import sharing
    from flaketui.store.queries import all_runs
    from flaketui.times import DAY

    store, start = importer.store, options.now() - 30 * DAY
    runs = [run for run in all_runs(store) if run.ordered_at >= start]
    sharing.push(store, bucket, runs, importer.secrets)
    sharing.pull(importer, bucket, sharing.missing(store, bucket.files(start)))
    for name, reason in importer.tally.refused:
        say(f"Refused {name}: {reason}")


def open_bucket(url: str | None, create: bool = False) -> "Bucket":
    if not (url := url or os.environ.get("FLAKETUI_REMOTE")):
        raise UsageError("name the remote, as in s3://bucket/folder, or set FLAKETUI_REMOTE")
    if not (find_spec("obstore") and find_spec("arro3")):
        raise MissingExtraError("a shared history", "remote")
    from flaketui.remotes.bucket import Bucket

    return Bucket(url, os.environ, create)
