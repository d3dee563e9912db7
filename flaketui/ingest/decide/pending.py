"""A parsed report that has not been assigned to a run yet."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple, Self

from flaketui.identity.stand_ins import names_of_unloaded, packages_of
from flaketui.model import Environment, ReportRecord, Result, RunMetadata, Slot

Setting = tuple[Environment, int]
"""An environment and a repeat. Results collide only within one."""
ResultName = tuple[Setting, str]


class StoredKeys(NamedTuple):
    """Where the database has a report."""

    key: int
    run: int


@dataclass(frozen=True, eq=False)
class PendingReport:
    name: str
    """The name shown in messages."""
    record: ReportRecord
    results: list[Result]
    claims: RunMetadata
    """The metadata that identifies its run. Identical reports with conflicting claims are different
    runs, not duplicates."""
    in_order: bool = False
    """The results are listed in the order in which they ran."""
    stored: StoredKeys | None = None
    changed: bool = False
    """It differs from what is stored."""
    identity: object = field(default_factory=object)
    """Stays the same through `updated`."""

    @property
    def metadata(self) -> RunMetadata:
        return self.record.metadata

    @property
    def dated(self) -> bool:
        return self.metadata.started_at is not None

    @cached_property
    def order(self) -> tuple[object, ...]:
        """Oldest first, with ties broken by content alone."""
        record = self.record
        # A rerun within the same second is the smaller report.
        return record.begins, -len(self.results), record.content_hash, repr(record.metadata)

    def updated(self, record: ReportRecord, results: list[Result] | None = None) -> Self:
        """A copy with this record and these results, which must have their own slots, as those of
        `slotted` do."""
        if results is None or results == self.slotted:
            return self if record == self.record else replace(self, record=record, changed=True)
        return replace(self, record=record, results=results, in_order=False, changed=True)

    @cached_property
    def slotted(self) -> list[Result]:
        """The results, each with its position in its slot if the report's order is known."""
        if not self.in_order:
            return self.results
        return [
            result._replace(slot=(result.slot or Slot())._replace(position=position))
            for position, result in enumerate(self.results)
        ]

    @cached_property
    def indexes(self) -> dict[Setting, Sequence[int]]:
        """Where each setting's results are in the list."""
        found: dict[Setting, list[int]] = defaultdict(list)
        applied = cache(self.metadata.applied_to)
        repeats = any(map(attrgetter("repeat"), self.results))
        start = 0
        # Comparing a pair for each result would take twice as long, and few reports repeat.
        key = attrgetter("environment", "repeat") if repeats else attrgetter("environment")
        for _, stretch in groupby(self.results, key):
            first, end = self.results[start], start + len(list(stretch))
            found[applied(first.environment), first.repeat] += range(start, end)
            start = end
        return dict(found)

    @cached_property
    def test_ids(self) -> dict[Setting, set[str]]:
        ids = [result.test.test_id for result in self.results]
        return {
            setting: set(ids if len(indexes) == len(ids) else map(ids.__getitem__, indexes))
            for setting, indexes in self.indexes.items()
        }

    @cached_property
    def tests(self) -> int:
        """How many it holds, counting each once for each of its settings."""
        return sum(map(len, self.test_ids.values()))

    def tests_shared_with(self, other: "PendingReport") -> int:
        return sum(
            len(ids.intersection(other.test_ids.get(at, ()))) for at, ids in self.test_ids.items()
        )

    @cached_property
    def by_name(self) -> dict[ResultName, Result]:
        results = self.results
        return {
            (setting, results[index].test.test_id): results[index]
            for setting, indexes in self.indexes.items()
            for index in indexes
        }

    @cached_property
    def failed(self) -> set[ResultName]:
        return {name for name, result in self.by_name.items() if result.outcome == "failed"}

    @cached_property
    def unloaded(self) -> set[str]:
        """The files and modules that may have failed to load, if no test in the report passed."""
        if any(result.outcome in ("passed", "flaky") for result in self.results):
            return set()
        return {name for each in self.failed for name in names_of_unloaded(self.by_name[each].test)}

    @cached_property
    def packages(self) -> set[str]:
        files = {result.test.file for result in self.results}
        return {package for file in files for package in packages_of(file)}
