"""flaketui explain"""

import asyncio
import json
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import click
import msgspec

from flaketui.advice.draft import RULES, Draft
from flaketui.advice.explain import Explanation, briefing, explain
from flaketui.advice.fact import Facts
from flaketui.advice.facts import about_test
from flaketui.advice.gate import check
from flaketui.advice.model_client import Model, may_send_source
from flaketui.advice.output import lines_of, with_advisory
from flaketui.cli import options, say
from flaketui.errors import FlaketuiError, ModelError, UsageError
from flaketui.history.window import Since
from flaketui.hunt.experiments import Experiment, ExperimentResult, read_experiment
from flaketui.text import printable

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
@click.option("--run", is_flag=True, help="Run the draft's experiment, to confirm or refute it.")
@click.option(
    "--experiment", metavar="JSON", help="Run only this experiment, as a draft would write it."
)
@click.option(
    "--budget", default="10m", show_default=True, metavar="90s|10m|1h",
    help="The most time for an experiment.",
)  # fmt: skip
@click.option("--command", "words", metavar="COMMAND", help="Runs the tests, as for `hunt`.")
@click.option("--project", metavar="NAME", help="Playwright's, as for `hunt`.")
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
    run: bool,
    experiment: str | None,
    budget: str,
    words: str | None,
    project: str | None,
    format_name: str,
) -> None:
    """Ask a model why TEST (an id or a name) fails, and show its hypothesis beside the facts.

    The model is off until FLAKETUI_AI_URL and FLAKETUI_AI_MODEL are set. An experiment runs in a
    disposable copy of the project, like a hunt.

    \b
    Example:
      flaketui explain 'user login'
      flaketui explain 'user login' --facts
      flaketui explain 'user login' --run
    """
    if facts_only + bool(draft) + (experiment is not None) > 1 or (facts_only and run):
        raise UsageError("give only one of --facts, --check and --experiment; --facts runs nothing")
    result_of = partial(_result_of, db=db, budget=budget, words=words, project=project)
    if experiment is not None:
        result = result_of(test, _read(experiment))
        if format_name == "json":
            _emit_json(msgspec.to_builtins(result))
        else:
            options.emit([f"{result}\n"])
        return
    selection = options.select(db, since, filter_text)
    row = selection.one(test)
    facts, with_source = about_test(selection, row), may_send_source(os.environ)
    if facts_only:
        _emit_json({**briefing(facts.to_send(with_source)), "rules": RULES})
        return
    if draft is None:
        [explanation] = _ask([facts])
    elif isinstance(verdict := check(draft.read(), facts := facts.allowed(with_source)), Draft):
        explanation = Explanation(facts, "given with --check", verdict)
    else:
        for reason in verdict:
            say(f"Rejected: {reason}.")
        if format_name == "json":
            _emit_json({"accepted": False, "reasons": verdict})
        raise click.exceptions.Exit(1)
    if run and explanation.draft:
        if proposed := explanation.draft.experiment:
            explanation = replace(explanation, result=result_of(row.test.test_id, proposed))
        else:
            say("The draft proposes no experiment, so nothing was run.")
    if format_name == "json":
        accepted = explanation.draft is not None
        _emit_json(
            {
                "accepted": accepted,
                **explanation.facts.public(),
                "advisory": explanation.public() if accepted else None,
                "why_not": explanation.why_not,
            }
        )
    else:
        options.emit(f"{text}\n" for text, _ in lines_of(explanation))


def _read(text: str) -> Experiment:
    try:
        return read_experiment(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise UsageError(f'--experiment: {error}: write it as in {{"kind": "load"}}') from None


def _result_of(
    test: str, experiment: Experiment, db: Path | None, budget: str, words: str | None,
    project: str | None,
) -> ExperimentResult:  # fmt: skip
    from flaketui.cli import hunting
    from flaketui.hunt.experiment_trials import NoSuchTestError, run_experiment

    request = hunting.request_for(test, db, budget, words, project)
    say(f"Running the test {experiment.phrase()}, and without that, in a copy of the project.")

    def run() -> ExperimentResult:
        with hunting.running(request, "explain") as session, session.recorded():
            return run_experiment(session, experiment)

    try:
        try:
            return run()
        except NoSuchTestError:
            if request.command:
                raise
            # The command that `flaketui run` last used may have been for a few tests only.
            request = replace(request, may_use_last_command=False, steps=[])
            return run()
    except FlaketuiError as error:
        reason = " ".join(printable(str(error)).split()).rstrip(".")
        return ExperimentResult("untested", f"The experiment could not run: {reason}.")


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
        with_source = may_send_source(os.environ)
        return [Explanation(facts.allowed(with_source), why_not=str(error)) for facts in subjects]
    explanations: list[Explanation] = []
    for facts in (each.to_send(may_send_source(os.environ, model)) for each in subjects):
        code = ", with source code," if facts.holds_source else ""
        say(f"Sending the facts about {facts.subject}{code} to {model.destination}.")
        explanations.append(asyncio.run(explain(facts, model)))
        if explanations[-1].unreachable:
            break
    return explanations


def _emit_json(document: object) -> None:
    options.emit([json.dumps(document, ensure_ascii=False, indent=2), "\n"])
