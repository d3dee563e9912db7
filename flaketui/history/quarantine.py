"""Which stored tests the entries of the quarantine list cover."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from flaketui.identity.names import steady
from flaketui.model import Test
from flaketui.workspace.project import Project
from flaketui.workspace.quarantine import Quarantined
from flaketui.workspace.quarantine_rules import rules_for


def with_stated_renames(
    entries: list[Quarantined], stored_tests: Iterable[Test], project: Project
) -> list[Quarantined]:
    """Adds an entry under the new name wherever `flaketui rename` has not rewritten the old one,
    as when the entry was added on another branch."""
    renames = {each.old: each.new for each in project.settings.renames if each.same}
    renamed = [each for each in entries if each.test.test_id in renames]
    tests = {test.test_id: test for test in stored_tests} if renamed else {}
    return entries + [
        replace(entry, test=test, path=None)
        for entry in renamed
        if (test := tests.get(renames[entry.test.test_id]))
    ]


def entries_by_test(
    entries: list[Quarantined],
    tests: Collection[Test],
    stored_tests: Iterable[Test],
    project: Project,
) -> dict[str, Quarantined]:
    """By test id. An entry that covers none of the tests is listed under its own id."""
    if not entries:
        return {}
    by_title = defaultdict(list)
    for test in tests:
        by_title[test.title].append(test)
    found = {entry.test.test_id: entry for entry in entries}
    for rule in rules_for(with_stated_renames(entries, stored_tests, project), project).rules:
        entry = rule.entry
        candidates = by_title[steady(entry.test).title] if entry.group is None else tests
        covered = [test for test in candidates if rule.covers(test, project.real_sources_of(test))]
        if covered and found.get(entry.test.test_id) is entry:
            del found[entry.test.test_id]
        for test in covered:
            found.setdefault(test.test_id, entry)
    return found
