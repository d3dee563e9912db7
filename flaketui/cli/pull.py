"""flaketui pull"""

import os
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from flaketui.cli import options, say
from flaketui.cli.import_ import conclude, kinds_to_keep
from flaketui.cli.push import open_bucket, ownership_of
from flaketui.errors import ServiceError, UsageError
from flaketui.history.window import Since
from flaketui.text import count

if TYPE_CHECKING:
    from flaketui.ingest import Importer
    from flaketui.remotes.builds import Build, Service
    from flaketui.remotes.github.client import GitHub
    from flaketui.remotes.gitlab.client import GitLab

_PATIENCE_S = 15 * 60


_since = options.window("30d", "Only runs created since then. If given, pruned ones come back.")
_limit = click.option(
    "--limit", type=click.IntRange(1), metavar="N", help="Stop after N runs that are new here."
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
      flaketui pull gitlab --job 'e2e*'
    """


@command.command()
@click.argument("url", metavar="[URL]", required=False)
@options.database
@_since
@options.terms
@_json
def remote(
    url: str | None, db: Path | None, since: Since, terms: Path | None, as_json: bool
) -> None:
    """Fetch what `flaketui push` has put at URL. The word `remote` may be left out.

    URL starts with s3://, gs://, az:// or file://, and defaults to FLAKETUI_REMOTE.

    \b
    Example:
      flaketui pull remote s3://acme-ci/flaketui/shop
    """
    path, bucket = options.database_path(db), open_bucket(url)
    from flaketui.ingest import sharing

    start, end = since.around(options.now())
    listed = bucket.files(start, end)
    if not listed and start and bucket.files():
        others = "other" if end else "older"
        say(f"{bucket.name} has only {others} runs ({since.label}): fetch them with --since all.")
    importer = _importer(path, terms)
    if not url:
        # The variable may be left over from another project, whereas a URL is typed on purpose.
        ownership_of(bucket, importer.store).require(
            "nothing was pulled", otherwise=", or name the URL to pull it all the same"
        )
    wanted = sharing.missing(importer.store, listed, restore=not since.is_default)
    if since.is_default and sharing.has_pruned_days(importer.store, listed):
        say("Runs that were pruned here are left out: give --since to fetch them again.")
    hidden = not (wanted and sys.stderr.isatty())
    with click.progressbar(wanted, label="Pulling", file=sys.stderr, hidden=hidden) as files:
        sharing.pull(importer, bucket, files)
    say(f"Fetched {len(wanted):,} of {count(len(listed), 'file')} from {bucket.name}.")
    conclude(importer.finish(), path, as_json)


def _importer(path: Path, terms: Path | None) -> "Importer":
    from flaketui.ingest import Importer, ImportOptions
    from flaketui.store.database import Store

    keep = click.get_current_context().with_resource
    rewriter = options.rewriter(terms) if terms else None
    return Importer(
        lambda: keep(Store.open(path, create=True)),
        ImportOptions(now=options.now(), rewriter=rewriter, keep=kinds_to_keep()),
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
@_limit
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
    since: Since,
    limit: int | None,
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
    from flaketui.remotes.github.actions import Actions

    api, repository = connect_to_github(repository, host)
    with api:
        actions = Actions(api, repository)
        builds = partial(actions.builds, workflow=workflow or None, branch=branch)
        pull_builds(actions, builds, since, limit, patterns, db, terms, as_json)


def connect_to_github(repository: str | None, host: str | None) -> tuple["GitHub", str]:
    """The client and the repository, which defaults to the job's or the checkout's."""
    from flaketui.remotes.github import client

    given = repository or os.environ.get("GITHUB_REPOSITORY")
    repository, remote_host = _named(given, r"[\w-]+/(?!\.+$)[\w.-]+", "OWNER/REPO", "github")
    url = client.api_url(os.environ, host)
    if remote_host not in (None, "github.com") and url == client.api_url({}):
        raise UsageError(
            f"this checkout is from {remote_host}: if that is your GitHub, add --host {remote_host}"
        )
    return client.GitHub(url, client.find_token(os.environ, url), _PATIENCE_S, say), repository


@command.command()
@click.argument("project", metavar="[GROUP/PROJECT]", required=False)
@options.database
@click.option("--branch", metavar="NAME", help="Only this branch's own pipelines.")
@click.option(
    "--job",
    "patterns",
    metavar="GLOB",
    multiple=True,
    help="Only jobs with such a name. Repeatable.",
)
@_since
@_limit
@click.option(
    "--host",
    metavar="HOST|URL",
    help="A self-managed GitLab. [default: CI_API_V4_URL, GITLAB_HOST or gitlab.com]",
)
@options.terms
@_json
def gitlab(
    project: str | None,
    db: Path | None,
    branch: str | None,
    patterns: tuple[str, ...],
    since: Since,
    limit: int | None,
    host: str | None,
    terms: Path | None,
    as_json: bool,
) -> None:
    """Import the reports in GitLab's job artifacts, retried jobs included. It resumes.

    The token comes from GITLAB_TOKEN, and needs the scope read_api. Outside a job, it goes only to
    GITLAB_HOST or gitlab.com.

    \b
    Example:
      flaketui pull gitlab acme/web/shop --job 'e2e*' --since 14d
    """
    from flaketui.remotes.gitlab.pipelines import Pipelines

    api, project = connect_to_gitlab(project, host)
    with api:
        pipelines = Pipelines(api, project)
        builds = partial(pipelines.builds, branch=branch)
        pull_builds(pipelines, builds, since, limit, patterns, db, terms, as_json)


def connect_to_gitlab(
    project: str | None, host: str | None, patience_s: float = _PATIENCE_S
) -> tuple["GitLab", str]:
    """The client and the project, which defaults to the job's or the checkout's."""
    from flaketui.remotes.gitlab import client

    given = project or os.environ.get("CI_PROJECT_PATH") or os.environ.get("CI_PROJECT_ID")
    project, remote_host = _named(given, r"\d+|\w[\w.-]*(?:/[\w.-]+)+", "GROUP/PROJECT", "gitlab")
    url = client.api_url(os.environ, host)
    if remote_host not in (None, "gitlab.com") and url == client.api_url({}):
        raise UsageError(
            f"this checkout is from {remote_host}: if that is your GitLab, "
            f"set GITLAB_HOST={remote_host}"
        )
    api = client.GitLab(url, client.find_token(os.environ, url), patience_s, say)
    api.fall_back_on_job_token(os.environ)
    return api, project


def pull_builds(
    service: "Service",
    builds_since: Callable[[int | None], list["Build"]],
    since: Since,
    limit: int | None,
    patterns: tuple[str, ...],
    db: Path | None,
    terms: Path | None = None,
    as_json: bool = False,
) -> None:
    from flaketui.ingest.artifacts import ArtifactPull

    path, (start, end) = options.database_path(db), since.around(options.now())
    pull = ArtifactPull(
        service, _importer(path, terms), patterns or ("*",), restore=not since.is_default
    )
    builds = [each for each in builds_since(start) if end is None or each.created_at <= end]
    try:
        if builds:
            pull.take(pull.unvisited(builds)[:limit], _with_progress)
        else:
            say(f"{service.name} has no such run ({since.label}): check --since and the filters.")
    except ServiceError as error:
        raise ServiceError(
            f"{error}. What came so far is kept, and the same command resumes"
        ) from None
    finally:
        for line in pull.losses():
            say(line)
    expired = f"; {pull.expired:,} had expired" if pull.expired else ""
    say(f"Fetched {count(pull.downloaded, 'artifact')} of {count(len(builds), 'run')}{expired}.")
    conclude(pull.importer.finish(), path, as_json)


def _named(given: str | None, shape: str, metavar: str, service: str) -> tuple[str, str | None]:
    """The repository, with its host if it came from the checkout's remote."""
    from flaketui.workspace.git import Repository

    if given and re.fullmatch(shape, given):
        return given, None
    remote = "" if given else Repository(Path.cwd()).remote_url()
    address = r"(?:\w+://)?(?:[^/]*@)?([\w.-]+)(?::\d+(?=/))?[:/](.+?)(?:\.git)?/?"
    if (match := re.fullmatch(address, remote)) and re.fullmatch(shape, match[2]):
        return match[2], match[1]
    raise UsageError(f"name the repository as {metavar}, as in `flaketui pull {service} acme/shop`")


def _with_progress(runs: list["Build"]) -> Iterator["Build"]:
    if not sys.stderr.isatty():
        for number, run in enumerate(runs):
            if number % 50 == 0:
                say(f"Run {number + 1:,} of {len(runs):,}")
            yield run
        return
    with click.progressbar(runs, label="Pulling runs", file=sys.stderr, show_pos=True) as bar:
        yield from bar
