"""flaketui prune"""

from pathlib import Path

import click

from flaketui.cli import options, say
from flaketui.text import count


@click.command("prune")
@options.database
@click.option(
    "--keep", required=True, metavar="180d|DATE", help="How much to keep, back from the newest run."
)
@click.option("--dry-run", is_flag=True, help="Say what would go, and change nothing.")
def command(db: Path | None, keep: str, dry_run: bool) -> None:
    """Drop old runs, and give their space back to the disk.

    \b
    Example:
      flaketui prune --keep 180d
    """
    from flaketui.store import pruning, queries, screens
    from flaketui.store.database import Store
    from flaketui.views.window import Since, Window

    since, path = Since.parse(keep), options.database_path(db)
    with Store.open(path, untouched=dry_run) as store:
        before, runs = path.stat().st_size, queries.all_runs(store)
        start = Window.over(runs, since).start
        old = [
            run.key
            for run in runs
            if start and run.started_at is not None and run.started_at < start
        ]
        if dry_run:
            say(f"Would drop {count(len(old), 'run')} and keep {len(runs) - len(old):,}.")
            return
        screens.drop_before(store, start or 0)
        pruning.drop_runs(store, old)
    sizes = " to ".join(f"{size / 2**20:,.1f} MB" for size in (before, path.stat().st_size))
    say(
        f"Dropped {count(len(old), 'run')} and kept {len(runs) - len(old):,}. "
        f"{path} went from {sizes}."
    )
