"""What it means when two reports hold the same test.

The later one reruns what failed, or the two come from different packages or jobs, or the suite
simply ran again. Only the first can clear a failure, so it takes the most evidence.
"""

import re
from collections.abc import Collection

from flaketui.analysis.builds import HOST_JOB
from flaketui.ingest.decide.pending import PendingReport
from flaketui.model import agree
from flaketui.times import SECOND

RERUN_WORDS = r"re-?run|retry|retries|last[-_]?failed"
_BAZEL_ATTEMPT = re.compile(r"attempt_(\d+)\.xml")
# These runners rerun whole files, serial groups or set-up projects, passing tests included.
_RERUNS_GROUPS = {"playwright", "jest"}


def is_bazel_retry(earlier: PendingReport, later: PendingReport) -> bool:
    """Bazel moves each failed try to test_attempts/attempt_N.xml, beside the final test.xml."""
    first, second = (_BAZEL_ATTEMPT.fullmatch(each.record.source) for each in (earlier, later))
    follows = later.record.source == "test.xml" or (
        first and second and int(first[1]) < int(second[1])
    )
    return bool(first and follows) and earlier.record.origin == later.record.origin


def is_job_retry(earlier: PendingReport, later: PendingReport) -> bool:
    """The same job started again after the earlier report's error had ended it."""
    job = earlier.metadata.job
    named = bool(job) and not (job or "").startswith(HOST_JOB)
    return named and job == later.metadata.job and later.record.begins > earlier.record.ends


def is_rerun(later: PendingReport, earlier: Collection[PendingReport], of_reruns: bool) -> bool:
    """Whether `later` runs only what failed in the earlier reports, as --last-failed does.

    `earlier` are the latest reports to hold each of its tests, and `of_reruns` says that they were
    reruns themselves.
    """
    names = later.by_name.keys()
    failed = set().union(*(each.failed for each in earlier))
    held = set().union(*(each.by_name.keys() & names for each in earlier))
    passing_tests = len(names) - len(failed)
    # A report with exactly the same tests may be a job on another system, so it counts as a rerun
    # only if its file name says so.
    smaller = len(names) < sum(len(each.by_name) for each in earlier)
    named_so = re.search(RERUN_WORDS, later.record.source, re.IGNORECASE)
    return (
        failed <= names == held
        and passing_tests <= (len(failed) if later.results[0].test.runner in _RERUNS_GROUPS else 0)
        and bool(smaller or named_so or of_reruns)
        and all(
            each.failed
            and agree(each.record.runner, later.record.runner)
            and agree(each.record.origin, later.record.origin)
            and not _concurrent(each, later)
            for each in earlier
        )
    )


def why_different_jobs(one: PendingReport, other: PendingReport, same_code: bool) -> str | None:
    """What shows that they are two parts of one build, and not one suite run twice.

    Unless they are known to have tested the `same_code`, running at once shows nothing: CI builds
    many commits at a time.
    """
    mine, theirs = one.record, other.record
    jobs = {each.job for each in (one.metadata, other.metadata)}
    if not agree(mine.runner, theirs.runner):
        return "different runners wrote them"
    if len(jobs) == 2 and all(job and not job.startswith(HOST_JOB) for job in jobs):
        return "they come from different jobs"
    shared = one.tests_shared_with(other)
    if are_different_suites(one.tests, other.tests, shared) and not failed_to_load_other(
        one, other
    ):
        return "each has tests that the other lacks"
    if same_code and _concurrent(one, other):
        return "they ran at the same time"
    if not agree(mine.origin, theirs.origin) and (same_code or (one.dated and other.dated)):
        return "they lie in different folders"
    return None


def failed_to_load_other(one: PendingReport, other: PendingReport) -> bool:
    """Whether one report failed to load the tests that the other ran. They are then one suite,
    although they share no test."""
    return any(
        stopped.unloaded
        and not stopped.unloaded.isdisjoint(ran.packages)
        and not stopped.indexes.keys().isdisjoint(ran.indexes)
        for stopped, ran in ((one, other), (other, one))
    )


def are_different_suites(tests: int, others: int, shared: int) -> bool:
    """One suite changes by a few tests at a time, and two suites share few."""
    return shared * 2 <= min(tests, others)


def _concurrent(one: PendingReport, other: PendingReport) -> bool:
    """Whether they started at different times and their running times overlap."""
    mine, theirs = one.record, other.record
    shared = min(mine.ends, theirs.ends) - max(mine.begins, theirs.begins)
    return one.dated and other.dated and mine.begins != theirs.begins and shared > SECOND
