"""flaketui prune"""

from pathlib import Path

import click

from flaketui.cli import options, say
from flaketui.errors import UsageError
from flaketui.text import count
from flaketui.times import iso


@click.command("prune")
@options.database
@click.option(
    "--keep", required=True, metavar="180d|DATE", help="How much to keep, back from the newest run."
)
@click.option("--dry-run", is_flag=True, help="Say what would go, and change nothing.")
def command(db: Path | None, keep: str, dry_run: bool) -> None:
    """Drop old runs, and give their space back to the disk.

    A run in which you labelled a failure stays. `flaketui pull --since` fetches dropped runs again.

    \b
    Example:
      flaketui prune --keep 180d
    """
    from flaketui.history.history import History
    from flaketui.history.window import Since, Window
    from flaketui.store import labels, queries, screens, writes
    from flaketui.store.database import Store
    from flaketui.workspace.project import Project

    since, path = Since.parse(keep), options.database_path(db)
    with Store.open(path, untouched=dry_run) as store:
        before, runs = path.stat().st_size, queries.all_runs(store)
        window = Window.over(runs, since)
        start = window.start or 0
        if window.end is not None and start > window.end:
            raise UsageError(
                f"--keep {keep} is after the newest run ({iso(window.end)}), so nothing would be "
                "kept: give an earlier date, or a length such as 180d"
            )
        old = {run.key for run in runs if run.started_at is not None and run.started_at < start}
        # Reports can be imported again, but what an engineer concluded cannot.
        labelled = old & {run for run, _ in labels.conclusions(store)}
        old -= labelled
        dropped = count(len(old), "run")
        if images := sum(screen.at < start for screen in screens.all_screens(store)):
            dropped += f" and {count(images, 'screenshot')},"
        kept = f"{len(runs) - len(old):,}"
        if labelled:
            kept += f", including {count(len(labelled), 'older run')} with your labels"
        if dry_run:
            say(f"Would drop {dropped} and keep {kept}.")
            return
        screens.drop_before(store, start)
        writes.drop_runs(
            store, old, start, History(store, Project.around(Path.cwd())).records.renames
        )
    sizes = " to ".join(f"{size / 2**20:,.1f} MB" for size in (before, path.stat().st_size))
    say(f"Dropped {dropped} and kept {kept}. {path} went from {sizes}.")
