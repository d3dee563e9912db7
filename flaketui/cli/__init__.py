"""The command line: a thin module per command, loaded when it is asked for."""

import os
import sys
from importlib import import_module
from typing import Any

import click

from flaketui import collector
from flaketui.cli import terminal
from flaketui.errors import FlaketuiError
from flaketui.text import printable

# With their summaries, so that --help loads none of them.
COMMANDS = {
    "explore": ("explore", "Open the explorer (the default)."),
    "demo": ("demo", "Open the explorer on sample data."),
    "import": ("import_", "Add test reports to the database."),
    "run": ("run", "Run the tests with the quarantine applied, and import them."),
    "pull": ("pull", "Fetch the team's history, or the reports of recent CI runs."),
    "push": ("push", "Add this database's runs to the team's history."),
    "ci": ("ci", "Save a CI job's results, and report on its build."),
    "init": ("init", "Write a pytest plugin or Playwright reporter that imports by itself."),
    "export": ("export", "Print or save a view, with no terminal needed."),
    "triage": ("triage", "Say why a run is red."),
    "hunt": ("hunt", "Find what makes a test fail, and make it fail on demand."),
    "reproduce": ("reproduce", "Run a test under a condition that a hunt found."),
    "verify": ("verify", "Prove that a flaky test is fixed."),
    "bisect": ("bisect", "Find the commit that made a test flaky."),
    "label": ("label", "Record what was really wrong with a failure."),
    "rename": ("rename", "Let a test's history follow it to a new name."),
    "evidence": ("evidence", "Write out the kept output, screenshots and traces of a failure."),
    "trace": ("trace", "Print what matters in a Playwright trace."),
    "explain": ("explain", "Ask a model why a test fails, or print the facts."),
    "visual": ("visual", "Compare screenshots with a baseline, and approve changes."),
    "anonymize": ("anonymize", "Write a copy of the database that is safe to share."),
    "prune": ("prune", "Drop old runs."),
    "mcp": ("mcp", "Serve the views to an agent."),
    "quarantine": ("quarantine", "Keep the team's list of quarantined tests."),
}
_OWN_OPTIONS = ("-h", "--help", "--version")


class _Commands(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        collector.relax()
        terminal.adapt_streams()
        return super().main(*args, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, summary = COMMANDS[cmd_name]
        command: click.Command = import_module(f"flaketui.cli.{module}").command
        command.short_help = summary
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # --db may come before the command's name as well as after it.
        skip = 2 if args[:1] == ["--db"] else 1 if args and args[0].startswith("--db=") else 0
        first = args[skip] if len(args) > skip else ""
        if first in COMMANDS:
            ctx.meta["db"] = args[skip - 1].removeprefix("--db=") if skip else None
            args = args[skip:]
        elif ctx.resilient_parsing:  # completing
            args = ["explore", *args] if first or args == ["--db"] else args
        elif first not in _OWN_OPTIONS and not _is_mistyped(first):
            args = ["explore", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        """The one place where an expected error becomes a message and an exit code."""
        try:
            return super().invoke(ctx)
        except FlaketuiError as error:
            say(f"flaketui: {error}")
            ctx.exit(error.exit_code)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)


def _is_mistyped(word: str) -> bool:
    return word.isalpha() and not os.path.lexists(word)


def say(message: str) -> None:
    click.echo(printable(message), err=True)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    subcommand_metavar="[COMMAND] [ARGS]...",
)
@click.version_option(package_name="flaketui", prog_name="flaketui")
def main() -> None:
    """Find out which tests are flaky, which are broken, and what they cost.

    \b
    Example:
      flaketui import test-results/
      flaketui
    """
