"""flaketui triage"""

from pathlib import Path

import click

from flaketui.cli import options, say
from flaketui.errors import UsageError
from flaketui.history.window import Since

run_option = click.option(
    "--run", "label", metavar="ID", help="The run, as `flaketui export runs` names it."
)


@click.command("triage")
@options.database
@options.since
@options.filter_
@run_option
@click.option("--build", metavar="ID", help="The newest attempt of this CI build: 123.2 for 123.")
@click.option("--commit", metavar="SHA", help="The newest run of this commit.")
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["txt", "md", "json", "jsonl", "csv"]),
    default="txt",
    show_default=True,
)
@click.option(
    "--threshold",
    "--min-confidence",
    type=click.FloatRange(0, 1),
    default=0.6,
    show_default=True,
    help="Below this confidence a label is needs_review.",
)
@click.option(
    "--comment", is_flag=True, help="Post it on the pull or merge request, or update that."
)
@click.option(
    "--pr",
    type=click.IntRange(1),
    metavar="N",
    help="The pull request. [default: from GitHub Actions]",
)
@click.option(
    "--mr", type=click.IntRange(1), metavar="N", help="The merge request. [default: from GitLab CI]"
)
@click.option("--repo", metavar="OWNER/REPO", help="Its repository. [default: from CI]")
@click.option("--all", "unfolded", is_flag=True, help="List every failure by itself.")
@options.explain
def command(
    db: Path | None,
    since: Since,
    filter_text: str,
    label: str | None,
    build: str | None,
    commit: str | None,
    format_name: str,
    threshold: float,
    comment: bool,
    pr: int | None,
    mr: int | None,
    repo: str | None,
    unfolded: bool,
    explain: bool,
) -> None:
    """Say of each failure in a run whether it is new, and what probably caused it.

    It takes the newest run unless told otherwise, and exits 0 whatever it finds. After a re-run of
    some jobs, the failures of the others still stand.

    \b
    Example:
      flaketui triage
      flaketui triage --commit 3f2a9c1 --format md --comment
    """
    from flaketui.analysis.builds import runs_of_build
    from flaketui.export.triage import write
    from flaketui.history.filters import Filter
    from flaketui.triage.failures import select_run, triage_build

    if sum(map(bool, (label, build, commit))) > 1:
        raise UsageError("give only one of --run, --build and --commit")
    if pr and mr:
        raise UsageError("give --pr for GitHub or --mr for GitLab, not both")
    selection, run = select_run(options.open_history(db), since, filter_text, label, commit, build)
    newest = runs_of_build(selection.history.window.runs, run)[-1]
    if label and run.label != label:
        say(f"Run {label} has no results, so the build stands as it did after run {run.label}.")
    elif newest != run:
        say(f"Jobs of this run were run again: --run {newest.label} shows how it stands now.")
    rows = triage_build(selection, run, threshold)
    unfolded |= any(term.key == "incident" for term in Filter.parse(filter_text).terms)
    advised = None
    if explain:
        from flaketui.advice.facts import about_failure
        from flaketui.cli.explain import MOST_EXPLAINED, advisor

        advised = advisor([about_failure(selection, row) for row in rows[:MOST_EXPLAINED]])

    def render(name: str) -> str:
        text = "".join(write(name, selection, run, rows, unfolded))
        return advised(text, name) if advised else text

    options.emit([render(format_name)])
    if comment:
        from flaketui.cli.commenting import post

        say(post(render("md"), run, repo, pr, mr))
