"""All that is known up to some run, within a filter's scope. Windows that end alike share it."""

from collections.abc import Sequence
from functools import cached_property
from weakref import WeakValueDictionary

from flaketui.analysis.evidence import Evidence
from flaketui.analysis.grid import Grid
from flaketui.analysis.outages import Outage, find_outages
from flaketui.analysis.runs import Trunk, burn_ins, trunk_name
from flaketui.analysis.signatures import Signature, signature_of
from flaketui.model import Failure, Run, SuiteExecution
from flaketui.store import queries
from flaketui.views.filters import Filter
from flaketui.views.source import Source

_in_use: "WeakValueDictionary[object, Known]" = WeakValueDictionary()


class Known:
    def __init__(self, source: Source, runs: list[Run], scope: Filter) -> None:
        self._store = source.store
        self._signatures: dict[int | None, Signature] = {None: signature_of(None)}
        self.weighed: dict[int, list[Evidence]] = {}
        """By test, filled in as verdicts ask for it."""
        self.tests = source.tests
        everything, project = source.executions_of(runs), source.project
        name = project.settings.trunk or trunk_name(source.runs, project.default_branch)
        trunk = Trunk.among(runs, name, burn_ins(runs, everything))

        real = [each for each in everything if each.run.kind != "experiment"]
        self.unfiltered = Grid(runs, real, trunk)
        """Outages included and experiments left out, whatever the scope."""

        admitted = {run.key for run in runs if scope.admits_run(run)}
        environments = set(filter(scope.admits_environment, {e.environment for e in everything}))
        self.in_scope = [
            each
            for each in everything
            if each.run.key in admitted and each.environment in environments
        ]
        branches = {run.branch for run in runs if run.key in admitted}
        if len(admitted) < len(runs):
            # A filter that picks one branch asks about that branch.
            name = branches.pop() if len(branches) == 1 else name
            trunk = Trunk.among([run for run in runs if run.key in admitted], name, trunk.burn_ins)
        admitted -= {each.run.key for each in everything} - {e.run.key for e in self.in_scope}
        self.runs, self._trunk = [run for run in runs if run.key in admitted], trunk

    @classmethod
    def of(cls, source: Source, runs: list[Run], scope: Filter) -> "Known":
        key = source, source.store.version, tuple(run.key for run in runs), scope
        if (known := _in_use.get(key)) is None:
            known = _in_use[key] = cls(source, runs, scope)
        return known

    @cached_property
    def outages(self) -> dict[int, Outage]:
        """An outage is judged on the whole run, whatever the filter shows of it."""
        return find_outages(self.unfiltered, self._errors_in)

    @cached_property
    def grid(self) -> Grid:
        return self.grid_of(self.runs)

    def grid_of(self, runs: list[Run]) -> Grid:
        """In scope, and without outages and experiments."""
        keys = {run.key for run in runs if run.kind != "experiment"} - self.outages.keys()
        executions = [each for each in self.in_scope if each.run.key in keys]
        whole = self.unfiltered
        same = len(runs) == len(whole.runs) and len(executions) == len(whole.executions)
        return whole if same and self._trunk == whole.trunk else Grid(runs, executions, self._trunk)

    @cached_property
    def failed_twice(self) -> dict[int, set[int]]:
        return queries.failed_twice(self._store)

    def signatures(self, failures: Sequence[Failure]) -> dict[int | None, Signature]:
        """By message, for these failures at least."""
        missing = {each.message for each in failures if each.message not in self._signatures}
        texts = queries.texts(self._store, filter(None, missing))
        self._signatures.update({key: signature_of(texts.get(key or 0)) for key in missing})
        return self._signatures

    def _errors_in(self, execution: SuiteExecution) -> dict[int, Signature]:
        failures = queries.failures_in(self._store, [execution])
        signatures = self.signatures(failures)
        return {each.test: signatures[each.message] for each in failures}
