"""The runs, tests and results of a database, loaded once and with renames applied."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from flaketui.identity.edits import Edits, path_parts
from flaketui.identity.implied import with_implied_passes
from flaketui.identity.renames import Pair, recognise, resolve
from flaketui.identity.report_names import with_report_environments
from flaketui.identity.turnover import Presence, Turnover
from flaketui.model import Run, SuiteExecution, Test
from flaketui.store import queries, renames
from flaketui.store.database import Store
from flaketui.store.summaries import renamed_in
from flaketui.workspace.git import Repository
from flaketui.workspace.project import Project


@dataclass(frozen=True, eq=False)
class Records:
    revision: int
    """The store's, when these were read."""
    runs: list[Run]
    """Oldest first."""
    stored_tests: dict[int, Test]
    """By key, under every name that a report has given."""
    stored_executions: list[SuiteExecution]
    """Before renames are applied."""
    presence: Presence
    renames: dict[int, int]
    """From each old key to the present one."""

    @cached_property
    def tests(self) -> dict[int, Test]:
        """By key, each under its present name."""
        return {key: test for key, test in self.stored_tests.items() if key not in self.renames}

    @cached_property
    def former_tests(self) -> dict[int, list[Test]]:
        """By present key, what each test was called before it was moved or renamed."""
        former = defaultdict(list)
        for old, new in sorted(self.renames.items()):
            former[new].append(self.stored_tests[old])
        return dict(former)

    @cached_property
    def by_former_id(self) -> dict[str, Test]:
        tests = self.stored_tests
        return {tests[old].test_id: tests[new] for old, new in self.renames.items()}

    def ids_of(self, test: Test) -> list[str]:
        """Its present id, and every former one."""
        former = (old for old, new in self.by_former_id.items() if new.test_id == test.test_id)
        return [test.test_id, *former]

    def executions_of(self, runs: list[Run]) -> list[SuiteExecution]:
        """Applies renames, and infers a pass for hooks that were not reported."""
        keys = {run.key for run in runs}
        executions = [each for each in self.stored_executions if each.run.key in keys]
        return with_implied_passes(renamed_in(executions, self.renames), self.tests)


def load_records(store: Store, project: Project) -> Records:
    with store.reading():
        revision = store.revision
        runs, tests = queries.all_runs(store), queries.all_tests(store)
        executions = with_report_environments(
            queries.stored_executions(store, runs), partial(queries.report_names, store)
        )
        recorded = renames.recorded(store)
    presence = Presence(renamed_in(executions, resolve(recorded)))
    found = _find_renames(project, tests, presence, recorded)
    return Records(revision, runs, tests, executions, presence, found)


def _find_renames(
    project: Project, tests: Mapping[int, Test], presence: Presence, recorded: list[Pair]
) -> dict[int, int]:
    """Combines those that the database records, that the runs suggest and that the team states."""
    keys = {test.test_id: key for key, test in tests.items()}
    stated, apart = [], []
    for each in project.settings.renames:
        if each.old in keys and each.new in keys:
            pair = keys[each.old], keys[each.new]
            if each.same:
                stated.append(pair)
            else:
                apart.append(frozenset(pair))
    # What the team has stated about a test overrules any guess about it.
    stated_keys = {old for old, _ in stated}
    guesses = recognise(presence, tests, partial(_edits, project, tests))
    guessed = [(old, new) for old, new in guesses if old not in stated_keys]
    return resolve([*recorded, *guessed, *stated], apart)


def _edits(
    project: Project, tests: Mapping[int, Test], turnovers: Sequence[Turnover]
) -> list[Edits]:
    """For each turnover, what git says changed in the files of the tests that came and went."""
    if not turnovers or not (project.root / ".git").exists():
        return [Edits([])] * len(turnovers)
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
    return list(map(Edits, Repository(project.root).changes_between(commits, wanted)))
