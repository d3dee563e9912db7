"""Which failures outlasted a retry."""

from collections import defaultdict

from flaketui.store.database import Store


def failed_twice(store: Store) -> dict[int, set[int]]:
    """By test, the executions in which an attempt after the first failed."""
    executions = defaultdict(set)
    with store.reading() as sql:
        query = "SELECT test, execution FROM attempts WHERE number > 0 AND status = 'failed'"
        for test, execution in sql.execute(query):
            executions[test].add(execution)
    return dict(executions)
