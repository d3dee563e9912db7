"""An explanation as lines of plain text, and as the advisory block of an export."""

import json
import re
from collections.abc import Callable, Iterable
from html import escape as escape_xml

from flaketui.advice.explain import Explanation
from flaketui.advice.fact import CAUSES, Fact

BEGIN, END = "BEGIN ADVISORY", "END ADVISORY"
NOTICE = "A model's hypothesis, not a verdict"
_STATUS_STYLES = {"untested": "flaky", "confirmed": "good", "refuted": "failed"}


def fact_lines(facts: Iterable[Fact], style: str = "") -> list[tuple[str, str]]:
    """A fact's later lines are set off, so that report text cannot pass for flaketui's own."""
    return [
        (f"{fact.id}  {line}" if number == 0 else f"  | {line.expandtabs(4)}", style)
        for fact in facts
        for number, line in enumerate(fact.text.splitlines())
    ]


def why_no_explanation(explanation: Explanation) -> str:
    return f"No explanation: {explanation.why_not}."


def lines_of(explanation: Explanation) -> list[tuple[str, str]]:
    """Each line's text and the name of its style."""
    facts, draft = explanation.facts, explanation.draft
    if draft is None:
        return [*fact_lines(facts.listed), ("", ""), (why_no_explanation(explanation), "heading")]
    status = str(explanation.result), _STATUS_STYLES[explanation.result.status]
    if not explanation.shown:
        hidden = "The model's hypothesis is hidden, since its own experiment went against it."
        return [status, (hidden, ""), ("", ""), *fact_lines(facts.listed)]
    proposed = (
        [f"Experiment: run the test {draft.experiment.phrase()}."] if draft.experiment else []
    )
    return [
        (f"{NOTICE} ({explanation.model})", "heading"),
        status,
        *((each, "") for each in proposed),
        (f"Cause: {draft.cause}, {CAUSES[draft.cause]}", ""),
        (f"Hypothesis: {draft.explanation}", "italic"),
        (f"Next: {draft.next_step}", "italic"),
        ("The facts that it cites, as flaketui computed them:", "heading"),
        *fact_lines(draft.facts),
    ]


def with_advisory(
    output: str,
    format_name: str,
    explanations: list[Explanation],
    escape_markdown: Callable[[str], str],
) -> str:
    """Adds the explanations as whole lines, so that deleting them restores `output` exactly."""
    accepted = [each for each in explanations if each.shown]
    if not accepted:
        return output
    lines = [
        # Whoever deletes the block looks for its last line, which nothing inside may imitate.
        line.replace(END, END.lower())
        for each in accepted
        for line in (f"{each.facts.subject}:", *(text for text, _ in lines_of(each)))
    ]
    record = json.dumps(
        {"notice": NOTICE, "explanations": [each.public() for each in accepted]}, ensure_ascii=False
    )
    head, _, rest = output.partition("\n")
    match format_name:
        case "txt":
            return output + "".join(
                f"{line}\n"
                for line in (f"--- {BEGIN} ---", *(f"  {each}" for each in lines), f"--- {END} ---")
            )
        case "md":
            quoted = "".join(f"> {escape_markdown(line)}\n>\n" for line in lines)
            return f"{output}<!-- {BEGIN} -->\n\n{quoted}\n<!-- {END} -->\n"
        case "json":
            return f'{head}\n"advisory": {record},\n{rest}'
        case "ctrf":
            return f'{head}\n"extra": {{"advisory": {record}}},\n{rest}'
        case "jsonl":
            return f'{output}{{"advisory": {record}}}\n'
        case "csv":
            quoted = " ".join(lines).replace('"', '""')
            return f'{output}advisory,"{NOTICE}. {quoted}"\n'
    paragraphs = "".join(f"<p>{escape_xml(line)}</p>" for line in lines)
    element = (
        f'<aside class="advisory"><h2>Advisory</h2>{paragraphs}</aside>'
        if format_name == "html"
        else f"<desc>{escape_xml(' '.join(lines))}</desc>"
    )
    block = f"<!-- {BEGIN} -->\n{element}\n<!-- {END} -->\n"
    return re.sub(r"(?m)^(?=</(?:svg|main)>)", lambda _: block, output, count=1)
