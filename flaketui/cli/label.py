"""flaketui label"""

from pathlib import Path

import click

from flaketui.cli import options, say
from flaketui.cli.triage import run_option
from flaketui.errors import FlaketuiError
from flaketui.history.window import Since
from flaketui.triage.causes import LABELS


@click.command("label")
@click.argument("test")
@click.argument("conclusion", metavar="LABEL", type=click.Choice(LABELS, case_sensitive=False))
@options.database
@options.since
@run_option
def command(test: str, conclusion: str, db: Path | None, since: Since, label: str | None) -> None:
    """Record what was really wrong with TEST's latest failure, and see how often triage agrees.

    LABEL is actual_bug, ui_drift, flaky_infrastructure or test_defect.

    \b
    Example:
      flaketui label 'user login' actual_bug
    """
    from flaketui.export.text import table_lines
    from flaketui.model import full_name
    from flaketui.present.sections import section
    from flaketui.triage.failures import conclude, latest_failure, select_run, triage

    selection, named = select_run(options.open_history(db), since, "", label)
    row = selection.one(test)
    only = selection.only([row.key])
    run = named if label else latest_failure(only)
    if not run or not (failures := triage(only, run)):
        raise FlaketuiError(
            f"{full_name(row.test)} did not fail in this {'run' if label else 'window'}: "
            "name its run with --run"
        )
    conclude(selection.history, failures[0], conclusion, options.now())
    say(
        f"Recorded {conclusion} for {full_name(row.test)} in run {run.label}. "
        f"Triage said {failures[0].label}."
    )
    options.emit(
        f"{line.plain.rstrip()}\n" for line in table_lines(section("accuracy", selection, None))
    )
