"""Checks a command's results against the quarantine, apart from the adapters that applied it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from flaketui.model import NOT_QUARANTINED, Report, Result
from flaketui.workspace.project import Project
from flaketui.workspace.quarantine_rules import Rules


def is_listed(result: Result, report: Report, rules: Rules, project: Project) -> bool:
    if not rules.rules:
        return False
    sources = project.real_sources_of(result.test)
    if report.folder and len(sources) > 1:
        # Of several packages' files with this name, it is the one nearest to the runner's folder.
        folder = Path(report.folder).resolve()
        inside = [each for each in sources if each.is_relative_to(folder)]
        sources = {min(inside, key=lambda each: len(each.parts))} if inside else sources
    return rules.covering(result.test, sources) is not None


def unlisted_failures(reports: Sequence[Report], rules: Rules, project: Project) -> list[Result]:
    """Less those that passed when the command ran the failed tests again, as with --last-failed."""
    found: dict[tuple[object, ...], Result] = {}
    failed: set[tuple[object, ...]] = set()
    for report in reports:
        named = {(report.folder, e.test.test_id, e.environment): e for e in report.results}
        is_rerun = named.keys() <= failed
        for name, result in named.items():
            if result.outcome == "failed":
                failed.add(name)
                if not is_listed(result, report, rules, project):
                    found[name] = result
            elif is_rerun and result.outcome != "skipped":
                found.pop(name, None)
    return list(found.values())


def with_namesakes_marked(report: Report, rules: Rules, project: Project) -> Report:
    """Views know a test by its id, which another package's test may share with a listed one."""
    listed = {rule.entry.test.test_id for rule in rules.rules}

    def marked(result: Result) -> Result:
        if result.outcome != "failed" or result.test.test_id not in listed:
            return result
        if is_listed(result, report, rules, project):
            return result
        return result._replace(
            detail=tuple(each._replace(raw_status=NOT_QUARANTINED) for each in result.detail)
        )

    return replace(report, results=list(map(marked, report.results))) if listed else report
