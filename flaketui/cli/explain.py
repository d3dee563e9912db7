"""flaketui explain"""

import asyncio
import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import BinaryIO

import click

from flaketui.advice.draft import RULES, Draft
from flaketui.advice.explain import Explanation, explain
from flaketui.advice.facts import Facts, about_test
from flaketui.advice.gate import check
from flaketui.advice.model_client import Model
from flaketui.advice.output import lines_of, with_advisory
from flaketui.cli import options, say
from flaketui.errors import ModelError, UsageError
from flaketui.history.window import Since

MOST_EXPLAINED = 5


@click.command("explain")
@click.argument("test")
@options.database
@options.since
@options.filter_
@click.option(
    "--facts", "facts_only", is_flag=True, help="Print the facts as JSON, and ask no model."
)
@click.option(
    "--check",
    "draft",
    type=click.File("rb"),
    metavar="DRAFT.json",
    help="Gate a draft, or - for stdin. Exits 1 if it is rejected.",
)
@click.option(
    "--format", "format_name", type=click.Choice(["txt", "json"]), default="txt", show_default=True
)
def command(
    test: str,
    db: Path | None,
    since: Since,
    filter_text: str,
    facts_only: bool,
    draft: BinaryIO | None,
    format_name: str,
) -> None:
    """Ask a model why TEST (an id or a name) fails, and show its hypothesis beside the facts.

    The model is off until FLAKETUI_AI_URL and FLAKETUI_AI_MODEL are set.

    \b
    Example:
      flaketui explain 'user login'
      flaketui explain 'user login' --facts
    """
    if facts_only and draft:
        raise UsageError("give --facts or --check, not both")
    selection = options.select(db, since, filter_text)
    facts = about_test(selection, selection.one(test))
    if facts_only:
        _emit_json({**facts.public(), "rules": RULES})
        return
    if draft is None:
        [explanation] = _ask([facts])
    elif isinstance(verdict := check(draft.read(), facts), Draft):
        explanation = Explanation(facts, "given with --check", verdict)
    else:
        for reason in verdict:
            say(f"Rejected: {reason}.")
        if format_name == "json":
            _emit_json({"accepted": False, "reasons": verdict})
        raise click.exceptions.Exit(1)
    if format_name == "json":
        accepted = explanation.draft is not None
        _emit_json(
            {
                "accepted": accepted,
                **facts.public(),
                "advisory": explanation.public() if accepted else None,
                "why_not": explanation.why_not,
            }
        )
    else:
        options.emit(f"{text}\n" for text, _ in lines_of(explanation))


def advisor(subjects: list[Facts]) -> Callable[[str, str], str]:
    """Asks about each, and returns what adds the advisory block to output in a format."""
    from flaketui.present.markdown import escape

    explanations = _ask(subjects)
    for why_not in dict.fromkeys(each.why_not for each in explanations if each.why_not):
        say(f"No explanation: {why_not}.")
    return partial(with_advisory, explanations=explanations, escape_markdown=escape)


def _ask(subjects: list[Facts]) -> list[Explanation]:
    try:
        model = Model.configured(os.environ)
    except ModelError as error:
        return [Explanation(facts, why_not=str(error)) for facts in subjects]
    explanations: list[Explanation] = []
    for facts in subjects:
        say(f"Sending the facts about {facts.subject} to {model.destination}.")
        explanations.append(asyncio.run(explain(facts, model)))
        if explanations[-1].unreachable:
            break
    return explanations


def _emit_json(document: object) -> None:
    options.emit([json.dumps(document, ensure_ascii=False, indent=2), "\n"])
