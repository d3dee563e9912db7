"""flaketui ci"""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from flaketui.analysis.builds import build_of
from flaketui.cli import commenting, options, pull, push, say
from flaketui.errors import FlaketuiError, UsageError
from flaketui.history.window import Since
from flaketui.ingest.ci import ci_metadata
from flaketui.remotes.github.events import Event
from flaketui.text import count

if TYPE_CHECKING:
    from flaketui.remotes.api import Api
    from flaketui.remotes.builds import Build, Service

# A job's GitHub token has 1,000 requests an hour, which the repository's workflows share. Each
# artifact costs one. Earlier builds get a quarter of them at most, and never the last quarter.
_REQUESTS_FOR_HISTORY = _RESERVE_FOR_OTHERS = 250
_RESERVE_FOR_COMMENT = 10
_MOST_RUNS = 50
_INCOMPLETE = (
    "\nSome results could not be fetched, so there may be more failures. See the job's log.\n"
)


@click.group("ci")
def command() -> None:
    """The steps of the CI recipes: save a job's results, and report on the whole build.

    \b
    Example:
      flaketui ci save flaketui-results/shard-1.db
      flaketui ci report --job 'e2e*'
    """


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@options.database
def save(file: Path, db: Path | None) -> None:
    """Write this build's results to a small database, for the job to keep as an artifact.

    It holds the earlier attempts that the database knows, whose own artifacts may be gone.

    \b
    Example:
      flaketui ci save flaketui-results/shard-1.db
    """
    from flaketui.ingest import ImportOptions, import_paths
    from flaketui.store.database import Store

    build, path = _this_build(), options.database_path(db)
    if not _has_results(path, build):
        say(f"{path} has no results of build {build}, so {file} was not written.")
        return
    with Store.open(file, create=True) as store:
        summary = import_paths(
            store, [str(path)], ImportOptions(now=options.now(), only_build=build)
        )
    for name, reason in summary.refused:
        raise FlaketuiError(f"{name}: {reason}")
    say(f"Saved {count(summary.results, 'result')} of build {build} to {file}.")


@command.command()
@options.database
@click.option(
    "--artifact",
    "--job",
    "patterns",
    metavar="GLOB",
    multiple=True,
    help="Pull only such artifacts of GitHub's, or such jobs of GitLab's. Repeatable.",
)
@click.option("--comment/--no-comment", default=True, help="On the pull or merge request.")
@click.option(
    "--if-retried",
    is_flag=True,
    help="Do nothing unless this GitLab job is a retry, after which no later job runs again.",
)
def report(db: Path | None, patterns: tuple[str, ...], comment: bool, if_retried: bool) -> None:
    """Pull, triage this build as it now stands, comment, and push to FLAKETUI_REMOTE.

    A step that fails is reported, and the others go on. It exits 0 whatever it finds.

    \b
    Example:
      flaketui ci report --artifact 'results-*'
    """
    event, path = _event(), options.database_path(db)
    # A workflow_run workflow reports on the run that it follows.
    build = (event.followed and event.followed.id) or _this_build()
    if if_retried and not _is_retry(build):
        say("This job is no retry, so the report is left to the pipeline's last job.")
        return
    shared = bool(os.environ.get("FLAKETUI_REMOTE"))
    # A window that the user did not ask for leaves pruned runs alone.
    recent = replace(Since.parse("30d"), is_default=True)
    complete = not shared or _went_well(partial(_invoke, pull.remote, db=path, since=recent))
    if os.environ.get("GITLAB_CI") or os.environ.get("GITHUB_ACTIONS"):
        complete = _pull_artifacts(build, event, recent, patterns, path)
    if _has_results(path, build):
        _triage(path, build, comment, complete)
    else:
        say(f"Build {build} has no results to triage: check that its test jobs keep their reports.")
    if shared and path.exists():
        _went_well(partial(_invoke, push.command, db=path, since=recent))


class _Builds(NamedTuple):
    """A CI service's builds, as the running job sees them."""

    api: "Api"
    service: "Service"
    reported: Callable[[], "Build"]
    since: Callable[[int | None], list["Build"]]


def _connect(build: str, event: Event) -> _Builds:
    from flaketui.remotes.github.actions import Actions
    from flaketui.remotes.gitlab.pipelines import Pipelines, running_pipeline

    if os.environ.get("GITLAB_CI"):
        gitlab, project = pull.connect_to_gitlab(None, None)
        pipelines = Pipelines(gitlab, project)
        running = partial(running_pipeline, os.environ, options.now())
        return _Builds(gitlab, pipelines, running, partial(pipelines.builds, branch=None))
    github, repository = pull.connect_to_github(None, None)
    actions, own = Actions(github, repository), event.followed or ci_metadata(os.environ, event)
    listed = partial(actions.builds, workflow=own.workflow if own else None, branch=None)
    return _Builds(github, actions, partial(actions.build, build), listed)


def _pull_artifacts(
    build: str, event: Event, since: Since, patterns: tuple[str, ...], path: Path
) -> bool:
    """Pulls this build's, then earlier builds' within a budget. Returns whether all of this
    build's came."""
    from flaketui.remotes.api import Budget

    try:
        builds = _connect(build, event)
    except FlaketuiError as error:
        say(f"flaketui: {error}")
        return False

    def take(chosen: Callable[[int | None], list["Build"]], budget: Budget) -> bool:
        builds.api.budget = budget
        # The context closes the database that the pull opens.
        with click.Context(report):
            return _went_well(
                partial(pull.pull_builds, builds.service, chosen, since, _MOST_RUNS, patterns, path)
            )

    with builds.api:
        complete = take(lambda _: [builds.reported()], Budget(reserve=_RESERVE_FOR_COMMENT))
        take(builds.since, Budget(_REQUESTS_FOR_HISTORY, _RESERVE_FOR_OTHERS))
    return complete


def _triage(path: Path, build: str, comment: bool, complete: bool) -> None:
    from flaketui.export.triage import write
    from flaketui.triage.failures import select_run, triage_build

    selection, run = select_run(options.open_history(path), "30d", "", build=build)
    rows = triage_build(selection, run)
    options.emit(write("txt", selection, run, rows))
    body = "".join(write("md", selection, run, rows)) + ("" if complete else _INCOMPLETE)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("a", encoding="utf-8") as file:
            file.write(body)
    if comment and commenting.is_for_a_request():
        say(commenting.post(body, run))


def _event() -> Event:
    return Event.read(os.environ.get("GITHUB_EVENT_PATH"))


def _this_build() -> str:
    stated = ci_metadata(os.environ)
    if not stated or not (build := stated.build or stated.run_id):
        raise UsageError(
            "no CI service's variables name a build here: use `flaketui pull`, "
            "`flaketui triage` and `flaketui push` instead"
        )
    return build_of(build)


def _has_results(path: Path, build: str) -> bool:
    from flaketui.store import queries
    from flaketui.store.database import Store

    if not path.exists():
        return False
    with Store.open(path) as store:
        return any(build_of(run.label) == build for run in queries.all_runs(store))


def _is_retry(pipeline: str) -> bool:
    from flaketui.remotes.gitlab.pipelines import Pipelines

    project, job = os.environ.get("CI_PROJECT_PATH"), os.environ.get("CI_JOB_ID")
    if not project or not job:
        raise UsageError("--if-retried is for GitLab's jobs: leave it out")
    try:
        api, project = pull.connect_to_gitlab(project, None, patience_s=5)
        with api:
            return Pipelines(api, project).is_retry(pipeline, job)
    except FlaketuiError as error:
        say(f"flaketui: {error}")
        return False


def _invoke(step: click.Command, **values: Any) -> None:
    click.get_current_context().invoke(step, **values)


def _went_well(step: Callable[[], None]) -> bool:
    try:
        step()
    except FlaketuiError as error:
        say(f"flaketui: {error}")
        return False
    except click.exceptions.Exit:
        pass  # It has named a damaged file, and taken the rest.
    return True
