"""A database, read as the project around it sees it."""

from flaketui.model import Run, SuiteExecution, Test
from flaketui.store import queries
from flaketui.store.database import Store
from flaketui.workspace.project import Project
from flaketui.workspace.quarantine import Quarantined, QuarantineList


class Source:
    def __init__(self, store: Store, project: Project) -> None:
        self.store = store
        self.project = project
        self.quarantine = QuarantineList(project.root)

    @property
    def tests(self) -> dict[int, Test]:
        """By key, each under its present name."""
        return queries.all_tests(self.store)

    def executions_of(self, runs: list[Run]) -> list[SuiteExecution]:
        return queries.executions_of(self.store, runs)

    @property
    def quarantined(self) -> dict[str, Quarantined]:
        """By each test's present id."""
        return self.quarantine.entries

    def former_tests(self, key: int) -> list[Test]:
        """What the test was called before it was moved or renamed."""
        return []
