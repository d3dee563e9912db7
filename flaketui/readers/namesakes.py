"""Results with one name that are no retries: repeats of a test, or else different tests."""

from collections import Counter

from flaketui.model import Environment, Result, Test

# With these a repeated name is the same test executed again (--repeat-each, -count).
_REPEATS_TESTS = {"playwright", "go"}


def numbered(results: list[Result]) -> list[Result]:
    seen: Counter[tuple[str, Environment]] = Counter()
    distinct = []
    # Files of one name finish in any order, and their tests must keep their numbers.
    for result in sorted(results, key=lambda each: each.test.path or ""):
        test = result.test
        earlier = seen[test.test_id, result.environment]
        seen[test.test_id, result.environment] += 1
        if earlier and test.runner in _REPEATS_TESTS:
            result = result._replace(repeat=earlier)
        elif earlier:
            title = f"{test.title} #{earlier + 1}"
            result = result._replace(
                test=test._replace(test_id=Test.named(test.file, title).test_id, title=title)
            )
        distinct.append(result)
    return distinct
