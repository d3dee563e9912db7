"""The data that the report's JavaScript filter searches, keyed like the explorer's filter."""

from collections.abc import Sequence
from typing import get_args

from flaketui.export.html.details import DetailsIndex
from flaketui.history.filters import BOUND, FIGURES, TERM, UNKNOWN, VERDICT_WORDS
from flaketui.history.selection import TestRow
from flaketui.model import Environment, RunKind
from flaketui.platforms import BROWSERS, OS_NAME, SYSTEMS
from flaketui.views.view import Json


def filter_facts(rows: Sequence[TestRow], sheets: DetailsIndex) -> Json:
    """Tests are in the order of their rows. Environments, runs and incidents go by index."""
    environments: dict[Environment, int] = {}
    runs = {run.key: index for index, run in enumerate(sheets.history.runs)}
    incidents = sheets.history.all_incidents

    def facts_of(row: TestRow) -> list[object]:
        found = row.assessment
        marks = [found.verdict_class, found.gone and "gone", row.quarantine and "quarantined"]
        bad_runs = {runs[each.execution.run.key] for each in sheets.bad_results.get(row.key, ())}
        return [
            *(row.texts[key] for key in ("", "id", "owner", "file", "tag")),
            " ".join(each for each in marks if isinstance(each, str)),
            {
                environments.setdefault(each.environment, len(environments)): each.verdict
                for each in found.environments
            },
            f"{sum(1 << index for index in bad_runs):x}",
            [(value := each.of(found)) and round(value, 9) for each in FIGURES.values()],
            [index for index, each in enumerate(incidents) if row.key in each.tests],
        ]

    tests = list(map(facts_of, rows))
    return {
        "tests": tests,
        "environments": [
            {key: value.casefold() for key, value in each.pairs.items()} for each in environments
        ],
        "runs": [
            {
                key: (value or UNKNOWN).casefold()
                for key, value in zip(
                    ("branch", "commit", "run", "kind"),
                    (run.branch, run.commit, run.label, run.kind),
                    strict=True,
                )
            }
            for run in sheets.history.runs
        ],
        "incidents": [each.id for each in incidents],
        "choices": {"verdict": VERDICT_WORDS, "class": VERDICT_WORDS, "kind": get_args(RunKind)},
        "aliases": {"browser": BROWSERS, "os": SYSTEMS},
        "figures": {key: [each.units, each.example] for key, each in FIGURES.items()},
        "term": TERM.pattern,
        "bound": BOUND.pattern,
        "osName": OS_NAME,
    }


def example_for(rows: Sequence[TestRow]) -> str:
    """A filter that finds the first test."""
    if not rows:
        return ""
    found = rows[0].assessment
    terms = [f"verdict:{found.verdict}"]
    if found.environments and (browser := found.environments[0].environment.browser):
        terms.append(f"browser:{browser}")
    words = [word for word in rows[0].test.title.split() if word.isalpha()]
    return " ".join([*words[-1:], *terms])
