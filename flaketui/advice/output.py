"""An explanation as lines of plain text, and as the advisory block of an export."""

import json
import re
from collections.abc import Callable
from html import escape as escape_xml

from flaketui.advice.explain import Explanation
from flaketui.advice.facts import CAUSES, Fact

BEGIN, END = "BEGIN ADVISORY", "END ADVISORY"
NOTICE = "A model's hypothesis, not a verdict"


def fact_line(fact: Fact) -> str:
    return f"{fact.id}  {fact.text}"


def why_no_explanation(explanation: Explanation) -> str:
    return f"No explanation: {explanation.why_not}."


def lines_of(explanation: Explanation) -> list[tuple[str, str]]:
    """Each line's text and the name of its style."""
    facts, draft = explanation.facts, explanation.draft
    if draft is None:
        listed = [(fact_line(fact), "") for fact in facts.listed]
        return [*listed, ("", ""), (why_no_explanation(explanation), "heading")]
    sure = f" (triage's rules give it {draft.confidence:.2f})" if draft.confidence else ""
    return [
        (f"{NOTICE} ({explanation.model})", "heading"),
        (f"Cause: {draft.cause}, {CAUSES[draft.cause]}{sure}", ""),
        (f"Hypothesis: {draft.explanation}", "italic"),
        (f"Next: {draft.next_step}", "italic"),
        ("The facts that it cites, as flaketui computed them:", "heading"),
        *((fact_line(fact), "") for fact in draft.facts),
    ]


def with_advisory(
    output: str,
    format_name: str,
    explanations: list[Explanation],
    escape_markdown: Callable[[str], str],
) -> str:
    """Adds the explanations as whole lines, so that deleting them restores `output` exactly."""
    accepted = [each for each in explanations if each.draft]
    if not accepted:
        return output
    lines = [
        line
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
