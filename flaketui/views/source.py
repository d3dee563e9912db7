"""A database, read as the project around it sees it: renamed tests are one, and hooks pass."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from flaketui.identity.edits import Edits, path_parts
from flaketui.identity.implied import with_implied_passes
from flaketui.identity.names import steady
from flaketui.identity.renames import recognise, resolve
from flaketui.identity.turnover import Presence, Turnover
from flaketui.model import Run, SuiteExecution, Test
from flaketui.store import hunts, queries, renames
from flaketui.store.database import Store
from flaketui.store.summaries import renamed_in
from flaketui.workspace.git import Repository
from flaketui.workspace.project import Project
from flaketui.workspace.quarantine import Quarantined, QuarantineList
from flaketui.workspace.quarantine_rules import rules_for


class _Stored(NamedTuple):
    """Under the keys that the reports' own names gave."""

    version: object
    runs: list[Run]
    tests: dict[int, Test]
    executions: list[SuiteExecution]


class Source:
    def __init__(self, store: Store, project: Project) -> None:
        self.store = store
        self.project = project
        self.quarantine = QuarantineList(project.root)
        self._followed: tuple[list[Quarantined], dict[str, Quarantined]] | None = None
        self._read: _Stored | None = None

    @property
    def tests(self) -> dict[int, Test]:
        """By key, each under its present name."""
        renamed = self.renames
        return {key: test for key, test in self._stored.tests.items() if key not in renamed}

    @property
    def runs(self) -> list[Run]:
        """Oldest first."""
        return self._stored.runs

    def executions_of(self, runs: list[Run]) -> list[SuiteExecution]:
        keys = {run.key for run in runs}
        executions = [each for each in self._stored.executions if each.run.key in keys]
        return with_implied_passes(renamed_in(executions, self.renames), self.tests)

    @property
    def _stored(self) -> _Stored:
        """Every window and filter starts from this, so it is read again only after a write."""
        with self.store.reading():
            version = self.store.version
            if self._read is None or self._read.version != version:
                runs = queries.all_runs(self.store)
                executions = queries.stored_executions(self.store, runs)
                self._read = _Stored(version, runs, queries.all_tests(self.store), executions)
        return self._read

    @property
    def quarantined(self) -> dict[str, Quarantined]:
        """The entry that covers each test, by the test's present id."""
        entries = self.quarantine.entries
        if self._followed is None or self._followed[0] is not entries:  # the list was saved anew
            self._followed = entries, self._by_test(entries)
        return self._followed[1]

    def quarantined_at(self, time: int) -> dict[str, Quarantined] | None:
        """The list as it was committed by then. None where git cannot say."""
        text = self.project.text_at(self.quarantine.path.name, time)
        entries = None if text is None else self.quarantine.entries_in(text)
        return None if entries is None else self._by_test(entries)

    def with_stated_renames(self, entries: list[Quarantined]) -> list[Quarantined]:
        """Adds an entry under the new name for each that `flaketui rename` has not rewritten, as
        when it was added on another branch."""
        renames = {each.old: each.new for each in self.project.settings.renames if each.same}
        renamed = [each for each in entries if each.test.test_id in renames]
        tests = {test.test_id: test for test in self.stored_tests.values()} if renamed else {}
        return entries + [
            replace(entry, test=test, path=None)
            for entry in renamed
            if (test := tests.get(renames[entry.test.test_id]))
        ]

    def _by_test(self, entries: list[Quarantined]) -> dict[str, Quarantined]:
        """An entry that covers no stored test stands under its own id."""
        if not entries:
            return {}
        by_title = defaultdict(list)
        for test in self.tests.values():
            by_title[test.title].append(test)
        found = {entry.test.test_id: entry for entry in entries}
        for rule in rules_for(self.with_stated_renames(entries), self.project).rules:
            entry = rule.entry
            if entry.group is None:
                candidates = by_title[steady(entry.test).title]
            else:
                candidates = list(self.tests.values())
            covered = [e for e in candidates if rule.covers(e, self.project.real_sources_of(e))]
            if covered and found.get(entry.test.test_id) is entry:
                del found[entry.test.test_id]
            for test in covered:
                found.setdefault(test.test_id, entry)
        return found

    @cached_property
    def verified(self) -> dict[str, hunts.Verified]:
        return hunts.verified(self.store)

    def present_test(self, former_id: str) -> Test | None:
        return self._present.get(former_id)

    def ids_of(self, test: Test) -> list[str]:
        """Its present id, and every former one."""
        return [
            test.test_id,
            *(old for old, new in self._present.items() if new.test_id == test.test_id),
        ]

    def former_tests(self, key: int) -> list[Test]:
        """What the test was called before it was moved or renamed."""
        return self._former.get(key, [])

    @cached_property
    def renames(self) -> dict[int, int]:
        """From each old key to the present one. The store then answers under present keys."""
        with self.store.reading():
            recorded = renames.recorded(self.store)
            presence, tests = self.presence, self.stored_tests
        keys = {test.test_id: key for key, test in tests.items()}
        settled = [
            ((keys[each.old], keys[each.new]), each.same)
            for each in self.project.settings.renames
            if each.old in keys and each.new in keys
        ]
        stated = [pair for pair, same in settled if same]
        # What the team has stated of a test overrules any guess about it.
        spoken_for = {old for old, _ in stated}
        guessed = [
            pair for pair in recognise(presence, tests, self._edits) if pair[0] not in spoken_for
        ]
        apart = [frozenset(pair) for pair, same in settled if not same]
        self.store.renames = found = resolve([*recorded, *guessed, *stated], apart)
        return found

    @cached_property
    def presence(self) -> Presence:
        with self.store.reading():
            recorded = resolve(renames.recorded(self.store))
            return Presence(renamed_in(self._stored.executions, recorded))

    @cached_property
    def stored_tests(self) -> dict[int, Test]:
        """Under every name that a report has given."""
        return self._stored.tests

    @cached_property
    def _former(self) -> dict[int, list[Test]]:
        former = defaultdict(list)
        for old, new in sorted(self.renames.items()):
            former[new].append(self.stored_tests[old])
        return dict(former)

    @cached_property
    def _present(self) -> dict[str, Test]:
        """By former id."""
        renamed, tests = self.renames, self.stored_tests
        return {tests[old].test_id: tests[new] for old, new in renamed.items()}

    def _edits(self, turnovers: Sequence[Turnover]) -> list[Edits]:
        if not turnovers or not (self.project.root / ".git").exists():
            return [Edits([])] * len(turnovers)
        tests = self.stored_tests
        words = [
            {
                part
                for key in (*each.vanished, *each.appeared)
                if key in tests
                for part in path_parts(tests[key].file)
            }
            for each in turnovers
        ]

        def wanted(index: int, path: str) -> bool:
            return words[index].issuperset(path_parts(path.rpartition("/")[2]))

        commits = [(each.before.commit or "", each.after.commit or "") for each in turnovers]
        return list(map(Edits, Repository(self.project.root).changes_between(commits, wanted)))
