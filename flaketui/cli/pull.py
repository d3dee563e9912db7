"""flaketui pull"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from flaketui.cli import options, say
from flaketui.cli.import_ import conclude, kinds_to_keep
from flaketui.cli.push import open_bucket
from flaketui.errors import GitHubError, UsageError
from flaketui.text import count

if TYPE_CHECKING:
    from flaketui.github.actions import WorkflowRun
    from flaketui.ingest.importer import Importer

_PATIENCE_S = 15 * 60


_since = click.option(
    "--since",
    default="30d",
    show_default=True,
    metavar="7d|DATE|all",
    help="Only runs created since then.",
)
_json = click.option("--json", "as_json", is_flag=True, help="Print the counts as JSON.")


class _Sources(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Whatever names no CI service is a remote, or an option for the default one."""
        if not ctx.resilient_parsing and not {*args[:1]} & {*self.commands, *ctx.help_option_names}:
            args = ["remote", *args]
        return super().parse_args(ctx, args)


@click.group("pull", cls=_Sources, subcommand_metavar="[URL | COMMAND] [ARGS]...")
def command() -> None:
    """Fetch the team's history from a URL, or the reports of recent CI runs.

    \b
    Example:
      flaketui pull s3://acme-ci/flaketui/shop --since 14d
      flaketui pull github --workflow e2e.yml --artifact 'playwright-report*'
    """


@command.command()
@click.argument("url", metavar="[URL]", required=False)
@options.database
@_since
@options.terms
@_json
def remote(url: str | None, db: Path | None, since: str, terms: Path | None, as_json: bool) -> None:
    """Fetch what `flaketui push` has put at URL. The word `remote` may be left out.

    URL starts with s3://, gs://, az:// or file://, and defaults to FLAKETUI_REMOTE.

    \b
    Example:
      flaketui pull remote s3://acme-ci/flaketui/shop
    """
    from flaketui.views.window import Since

    window, path, bucket = Since.parse(since), options.database_path(db), open_bucket(url)
    from flaketui.ingest import sharing

    start = options.now() - window.length if window.length else window.start
    listed = bucket.files(start)
    if not listed and start and bucket.files():
        say(f"{bucket.name} has only older runs ({window.label}): fetch them with --since all.")
    importer = _importer(path, terms)
    wanted = sharing.missing(importer.store, listed)
    hidden = not (wanted and sys.stderr.isatty())
    with click.progressbar(wanted, label="Pulling", file=sys.stderr, hidden=hidden) as files:
        sharing.pull(importer, bucket, files)
    say(f"Fetched {len(wanted):,} of {count(len(listed), 'file')} from {bucket.name}.")
    conclude(importer.finish(), path, as_json)


def _importer(path: Path, terms: Path | None) -> "Importer":
    from flaketui.ingest.importer import Importer
    from flaketui.ingest.surroundings import Surroundings
    from flaketui.model import RunMetadata
    from flaketui.store.database import Store

    keep = click.get_current_context().with_resource
    return Importer(
        lambda: keep(Store.open(path, create=True)),
        RunMetadata(),
        Surroundings(options.now(), Path(), {}),
        rewriter=options.rewriter(terms) if terms else None,
        keep=kinds_to_keep(),
    )


@command.command()
@click.argument("repository", metavar="[OWNER/REPO]", required=False)
@options.database
@click.option("--workflow", metavar="FILE|NAME", help="Only this workflow.")
@click.option("--branch", metavar="NAME", help="Only this branch.")
@click.option(
    "--artifact",
    "patterns",
    metavar="GLOB",
    multiple=True,
    help="Only artifacts with such a name. Repeatable.",
)
@_since
@click.option(
    "--host",
    metavar="HOST|URL",
    help="GitHub Enterprise. [default: GITHUB_API_URL, GH_HOST or github.com]",
)
@options.terms
@_json
def github(
    repository: str | None,
    db: Path | None,
    workflow: str | None,
    branch: str | None,
    patterns: tuple[str, ...],
    since: str,
    host: str | None,
    terms: Path | None,
    as_json: bool,
) -> None:
    """Import the reports in GitHub Actions artifacts. Stop it at any time: it resumes.

    The token comes from GITHUB_TOKEN, GH_TOKEN or `gh auth login`. For an Enterprise Server it
    comes from GH_ENTERPRISE_TOKEN or that host's login.

    \b
    Example:
      flaketui pull github acme/shop --branch main --since 14d
    """
    from flaketui.github import client
    from flaketui.github.actions import Actions
    from flaketui.ingest.pull import Pull
    from flaketui.views.window import Since

    window, now, path = Since.parse(since), options.now(), options.database_path(db)
    importer = _importer(path, terms)
    repository, remote_host = _repository(repository or os.environ.get("GITHUB_REPOSITORY"))
    url = client.api_url(os.environ, host)
    if remote_host not in (None, "github.com") and url == client.api_url({}):
        raise UsageError(
            f"this checkout is from {remote_host}: if that is your GitHub, add --host {remote_host}"
        )
    token = client.find_token(os.environ, url)
    keep = click.get_current_context().with_resource
    actions = Actions(keep(client.GitHub(url, token, _PATIENCE_S, say)), repository)
    runs = actions.runs(now - window.length if window.length else window.start, workflow, branch)
    if not runs:
        say(
            f"{repository} has no such run ({window.label}): "
            "check --workflow, --branch and --since."
        )
    pull = Pull(actions, importer, patterns or ("*",))
    try:
        if runs:
            pull.take(runs, _with_progress)
    except GitHubError as error:
        raise GitHubError(
            f"{error}. What came so far is kept, and the same command resumes"
        ) from None
    expired = f"; {pull.expired:,} had expired" if pull.expired else ""
    say(f"Fetched {count(pull.downloaded, 'artifact')} of {count(len(runs), 'run')}{expired}.")
    conclude(importer.finish(), path, as_json)


def _repository(given: str | None) -> tuple[str, str | None]:
    """With the host, if it came from the checkout's remote."""
    from flaketui.workspace.git import Repository

    if given and re.fullmatch(r"[\w-]+/(?!\.+$)[\w.-]+", given):
        return given, None
    remote = "" if given else Repository(Path.cwd()).remote_url()
    if match := re.search(r"(?:@|://)([\w.-]+)(?::\d+)?[:/]([\w-]+/[\w.-]+?)(?:\.git)?/?$", remote):
        return match[2], match[1]
    raise UsageError("name the repository as OWNER/REPO, as in `flaketui pull github acme/shop`")


def _with_progress(runs: list["WorkflowRun"]) -> Iterator["WorkflowRun"]:
    if not sys.stderr.isatty():
        for number, run in enumerate(runs):
            if number % 50 == 0:
                say(f"Run {number + 1:,} of {len(runs):,}")
            yield run
        return
    with click.progressbar(runs, label="Pulling runs", file=sys.stderr, show_pos=True) as bar:
        yield from bar
