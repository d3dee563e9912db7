"""GitHub-flavoured Markdown."""

from collections.abc import Iterator

from flaketui.export.request import ExportRequest
from flaketui.present import incidents, wording
from flaketui.present.markdown import escape, table, test_summary
from flaketui.present.registry import SUMMARY
from flaketui.present.sections import Section, section


def write(request: ExportRequest) -> Iterator[str]:
    selection = request.selection
    if (own := request.spec.markdown) and not selection.is_empty:
        yield "\n".join(own(selection, request.limit)).rstrip() + "\n"
        if request.filter_summary:
            yield f"\nOnly: {escape(request.filter_summary)}\n"
        return
    context = filter(None, (wording.window(selection.history), request.filter_text))
    yield f"# Flaky tests\n\n**{escape(wording.headline(selection.totals))}**\n\n"
    yield f"{escape(' · '.join(context))}\n"
    if selection.totals.tests == 1:
        yield f"\n{test_summary(selection.tests[0])}"
    for name in SUMMARY if request.view == "summary" else [request.view]:
        found = section(name, selection, request.table_limit)
        yield f"\n## {found.title}\n\n"
        if found.causes:
            yield from _causes(found)
        elif not found.rows:
            yield f"{found.empty}\n"
        if not found.rows:
            continue
        columns, rows = found.cells()
        yield table(
            [(column.header, column.align) for column in columns],
            ([escape(cell.plain) for cell in row] for row in rows),
        )
        if found.more:
            yield f"\nThere are more: `flaketui export {name} --limit N`.\n"


def _causes(found: Section) -> Iterator[str]:
    for each in found.causes:
        sentence, term = escape(each.about.sentence), incidents.filter_for(each.about)
        yield f"- **{each.word}** {sentence} (`{term}`)\n"
    if found.more_causes:
        yield f"- … and {found.more_causes:,} more: `flaketui export incidents`\n"
    yield f"\nAn incident's tests: `{incidents.opening_hint(found.name, found.causes)}`.\n"
    if found.rows:
        yield "\n"
