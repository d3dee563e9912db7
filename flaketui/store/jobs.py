"""Which report, and so which job, each result of a run came from."""

from typing import NamedTuple

from flaketui.store.database import Store


class JobResult(NamedTuple):
    execution: int
    test: int
    mark: int
    report: int
    job: str | None


def results_by_job(store: Store, run: int) -> list[JobResult]:
    with store.reading() as sql:
        found = sql.execute(
            "SELECT execution, test, mark, report, job FROM outcomes"
            " JOIN reports ON reports.id = report"
            " WHERE execution IN (SELECT id FROM executions WHERE run = ?)",
            [run],
        )
        return list(map(JobResult._make, found))
