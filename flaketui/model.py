"""The frozen records that cross layers. Those made by the million are named tuples."""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, lru_cache, partial
from itertools import starmap
from typing import Any, Literal, NamedTuple, Self

from flaketui.platforms import OS_NAME, browser_in
from flaketui.text import TITLE_SEPARATOR, one_line

Status = Literal["passed", "failed", "skipped"]
Outcome = Literal["passed", "flaky", "failed", "skipped"]
Verdict = Literal["flaky", "broken", "recovered", "stable", "skipped"]
VerdictClass = Literal["chronic", "intermittent", "isolated", "always-failing", "regressed"]

ChangeKind = Literal["broke", "worse", "slower", "better", "fixed"]
RunKind = Literal["ci", "local", "experiment"]
Pairs = tuple[tuple[str, str], ...]
"""Keys with their values, sorted by key."""

HUNT_WORKFLOW = "flaketui hunt"
"""Marks the experiments that `hunt` and `verify` store."""
NOT_QUARANTINED = "not quarantined"
"""The raw status of a failure that counted, though a test of its name in another file is listed."""
LONG_BROKEN_DAYS = 7
"""A test that has failed for this long is folded away in lists."""
FOLD_FROM = 5
"""Fewer long-broken tests than this are not folded, since they hide nothing."""
TREND_STEPS = 8
"""The width of a leaderboard's sparklines."""
MAX_DURATION_MS = 2**31 - 1

# A result's mark is the byte that stands for it in summaries and on screen.
PASSED, FLAKY, FAILED, SKIPPED, ABSENT = b".~x- "
MARKS: dict[Outcome, int] = {"passed": PASSED, "flaky": FLAKY, "failed": FAILED, "skipped": SKIPPED}
WORST_FIRST = b"x~.- "
OUTCOMES: dict[int, Outcome] = {mark: outcome for outcome, mark in MARKS.items()}


class Test(NamedTuple):
    test_id: str
    file: str
    """The file, else the class name."""
    title: str
    runner: str | None = None
    path: str | None = None
    """The report's best hint at the source file. Only the file and the title make up the id."""
    line: int | None = None
    tags: str | None = None

    @classmethod
    def named(
        cls,
        file: str,
        title: str,
        runner: str | None = None,
        path: str | None = None,
        line: int | None = None,
        tags: str | None = None,
    ) -> Self:
        # Hashed before redaction, so that tests which differ only in a secret stay distinct.
        test_id = hashlib.sha256(f"{one_line(file)}\0{one_line(title)}".encode()).hexdigest()[:12]
        return cls(test_id, _clean_shared(file), _name_cleaner()(title), runner,
                   path and _clean_shared(path), line, tags and _clean_shared(tags))  # fmt: skip


@cache
def _name_cleaner() -> Callable[[str], str]:
    """Loaded on first use, since compiling its rules would delay the explorer's first rows."""
    from flaketui.redaction import clean_name

    return clean_name


@lru_cache(maxsize=1024)
def _clean_shared(name: str) -> str:
    return _name_cleaner()(name)


def full_name(test: Test) -> str:
    # Jest and Mocha give the title, or its end, as the class name.
    if test.file in ("", test.title) or (" " in test.file and test.title.endswith(test.file)):
        return test.title
    return f"{test.file}{TITLE_SEPARATOR}{test.title}"


class Environment(NamedTuple):
    project: str | None = None
    browser: str | None = None
    os: str | None = None
    extra: Pairs = ()
    """Every other key, such as python=3.12."""

    @property
    def pairs(self) -> dict[str, str]:
        """Each key that is known, with its value."""
        named = ("project", self.project), ("browser", self.browser), ("os", self.os)
        return {key: value for key, value in (*named, *self.extra) if value}

    @property
    def label(self) -> str:
        extra = dict(self.extra)
        system = extra.pop(OS_NAME, self.os)
        others = (f"{key}={value}" for key, value in extra.items())
        return " ".join(filter(None, (self.project or self.browser, system, *others)))

    @property
    def order(self) -> tuple[object, ...]:
        """Sorts environments, whichever of their keys are unknown."""
        return self.project or "", self.browser or "", self.os or "", self.extra


class Attachment(NamedTuple):
    name: str
    content_type: str | None
    path: str | None
    """As the report gives it."""
    found: str | None = None
    """Where it was on the machine that imported it."""
    kept: str | None = None
    """The hash under which the database keeps a copy."""


class Attempt(NamedTuple):
    status: Status
    duration_ms: int | None = None
    message: str | None = None
    raw_status: str | None = None
    """The source's own word, where it differs: timedOut, error, xfail."""
    attachments: tuple[Attachment, ...] = ()
    digest: str | None = None
    """Of its trace, as `Digest.dumps` wrote it."""
    output: str | None = None
    """What a failed attempt printed. Readers give it only where the project keeps output."""
    timeline: str | None = None
    """Of its trace, as `TraceTimeline.dumps` wrote it. A passing attempt may have one too."""

    @property
    def trace(self) -> Attachment | None:
        traces = (each for each in self.attachments if each.name == "trace" and each.path)
        return next(traces, None)


class Slot(NamedTuple):
    """Where and when a result ran within its report."""

    position: int | None = None
    """From 0, in the order of starting."""
    worker: int | None = None
    """Names one process of the runner."""
    started_at: int | None = None


class Result(NamedTuple):
    """A test in one environment in one run."""

    test: Test
    environment: Environment
    outcome: Outcome
    duration_ms: int | None
    detail: tuple[Attempt, ...] = ()
    """Empty for the common case: one plain pass or skip, which the fields above describe."""
    repeat: int = 0
    slot: Slot | None = None

    @classmethod
    def of(
        cls,
        test: Test,
        environment: Environment,
        attempts: Sequence[Attempt],
        repeat: int = 0,
        slot: Slot | None = None,
    ) -> Self:
        known = [attempt.duration_ms for attempt in attempts if attempt.duration_ms is not None]
        duration = min(sum(known), MAX_DURATION_MS) if known else None
        first = attempts[0]
        has_details = (
            first.message or first.raw_status or first.attachments or first.digest or first.output
        )
        plain = len(attempts) == 1 and first.status != "failed" and not has_details
        outcome = outcome_of(attempt.status for attempt in attempts)
        return cls(
            test, environment, outcome, duration, () if plain else tuple(attempts), repeat, slot
        )

    @property
    def attempts(self) -> tuple[Attempt, ...]:
        status: Status = "skipped" if self.outcome == "skipped" else "passed"
        return self.detail or (Attempt(status, self.duration_ms),)


as_result: Callable[[tuple[Any, ...]], Result] = partial(tuple.__new__, Result)
"""From all its fields, in half the time that `Result(...)` takes."""


def outcome_of(statuses: Iterable[Status]) -> Outcome:
    seen = set(statuses)
    if "failed" in seen:
        return "flaky" if "passed" in seen else "failed"
    return "passed" if "passed" in seen else "skipped"


@dataclass(frozen=True, slots=True)
class RunMetadata:
    """What one source (flags, the report, CI or git) knows about a run."""

    run_id: str | None = None
    """Names exactly one run."""
    build: str | None = None
    """Names a CI build, which is several runs if its job was run again."""
    commit: str | None = None
    dirty: bool | None = None
    branch: str | None = None
    url: str | None = None
    subject: str | None = None
    author: str | None = None
    started_at: int | None = None
    project: str | None = None
    browser: str | None = None
    os: str | None = None
    merged: bool | None = None
    """The commit is a pull request's head, and what ran was its merge with some base."""
    job: str | None = None
    """Tells a build's jobs apart: CI's name for the job, else a hash of its machine's name."""
    kind: RunKind | None = None
    workflow: str | None = None
    default_branch: str | None = None
    extra: Pairs = ()
    """Environment keys besides the project, the browser and the OS."""

    def over(self, other: "RunMetadata") -> "RunMetadata":
        """This metadata, with its gaps filled from the other's."""
        if not same_commit(self.commit, other.commit):
            other = replace(other, dirty=None, merged=None, subject=None, author=None)
        gaps = {name: getattr(other, name) for name in _METADATA if getattr(self, name) is None}
        return replace(self, **gaps, extra=self._extra_over(other.os, other.extra))

    def contradicts(self, other: "RunMetadata") -> bool:
        theirs = dict(other.extra)
        pairs = (
            *((getattr(self, name), getattr(other, name)) for name in _DISTINGUISHING),
            *((value, theirs.get(key)) for key, value in self.extra),
        )
        return not same_commit(self.commit, other.commit) or not all(starmap(agree, pairs))

    def applied_to(self, environment: Environment) -> Environment:
        project = environment.project
        if self.project and not f"{project}/".startswith(f"{self.project}/"):
            # The report's own projects stay apart under the given one.
            project = "/".join(filter(None, (self.project, project)))
        browser = self.browser or environment.browser or browser_in(project)
        extra = self._extra_over(environment.os, environment.extra)
        return Environment(project, browser, self.os or environment.os, extra)

    def _extra_over(self, system: str | None, extra: Pairs) -> Pairs:
        # The OS name, such as ubuntu-22.04, is dropped when the OS itself is overridden.
        kept = {key: value for key, value in extra if key != OS_NAME or agree(self.os, system)}
        return tuple(sorted((kept | dict(self.extra)).items()))


_METADATA = [field.name for field in fields(RunMetadata)]
_DISTINGUISHING = ("run_id", "build", "os", "browser", "project")


def agree(one: object, other: object) -> bool:
    """False only when both are known and they differ."""
    return not one or not other or one == other


def same_commit(one: str | None, other: str | None) -> bool:
    """False only when both are known and neither abbreviates the other."""
    if not one or not other or one == other:
        return True
    return min(len(one), len(other)) >= 7 and (one.startswith(other) or other.startswith(one))


@dataclass(frozen=True, slots=True)
class Report:
    """One file, as its reader understood it."""

    format: str
    """Its name in the registry of formats."""
    runner: str | None
    results: list[Result]
    metadata: RunMetadata = RunMetadata()
    duration_ms: int | None = None
    error: str | None = None
    """A failure of the runner itself."""
    host: str | None = None
    folder: str | None = None
    """With `host`, where the report says that it was made."""
    retry_advice: str | None = None
    """Set when the report cannot show retries: how to get one that does."""
    warnings: tuple[str, ...] = ()
    variables: dict[str, str] | None = None
    """CI's, as they were during the run."""
    content_hash: str | None = None
    """Its own, when its file or folder holds other runs too."""
    in_order: bool = False
    """The results are listed in the order in which they started, and need no slot to say so."""
    parameters: Pairs = ()
    """How the runner was started, such as its seed. They do not make a new environment."""
    unfinished: tuple[Result, ...] = ()
    """The tests that were running where the log ends, each as a failure with no message. They
    count only once the runner is known to have died."""


@dataclass(frozen=True, slots=True)
class ReportRecord:
    """What the database remembers of a report."""

    content_hash: str
    """Of the file's bytes."""
    fingerprint: str | None
    """A hash of what it says, however it was saved. Only a dated report has one."""
    source: str
    """The file's name."""
    place: str
    """A hash of its folder."""
    format: str
    richness: int
    begins: int
    ends: int
    """The time span, for grouping and ordering: the file's own time if the report has none."""
    imported_at: int
    error: str | None
    metadata: RunMetadata
    runner: str | None = None
    origin: str | None = None
    """A hash of its folder without any run number. It tells packages and jobs apart."""
    twin_of: str | None = None
    """The content hash of a richer report of the same execution, which holds its results."""
    parameters: Pairs = ()


@dataclass(frozen=True, slots=True)
class Run:
    key: int
    label: str
    started_at: int | None
    ordered_at: int
    future: bool
    """Dated after the day it was imported."""
    commit: str | None = None
    dirty: bool = False
    branch: str | None = None
    url: str | None = None
    subject: str | None = None
    author: str | None = None
    error: str | None = None
    merged: bool = False
    ended_at: int | None = None
    kind: RunKind = "local"
    workflow: str | None = None
    """CI's name for the pipeline. Two workflows may run one test in different surroundings."""
    default_branch: str | None = None
    """The repository's, as CI or git gave it when the run was imported."""

    @property
    def is_trials(self) -> bool:
        """It holds the trials of a hunt, which fail on purpose and so count in no figure."""
        return self.kind == "experiment" and self.workflow == HUNT_WORKFLOW


class SuiteExecution(NamedTuple):
    """One pass over the suite: a run's results in one environment, at most one a test."""

    key: int
    run: Run
    environment: Environment
    copy: int
    """Above 0 where several tests have the very same name. Copy 0 holds their worst outcome."""
    repeat: int
    marks: bytes
    """Indexed by the test's key."""
    implied: tuple[int, ...] = ()
    """Tests whose pass is inferred, such as hooks, which are reported only when they fail."""


class Conclusion(NamedTuple):
    """What an engineer decided about a failure, beside what triage said at the time."""

    label: str
    predicted: str
    confidence: float
    at: int


class Failure(NamedTuple):
    """A failed attempt, by its keys in the store."""

    execution: int
    test: int
    duration_ms: int | None
    message: int | None


class VerdictRow(NamedTuple):
    """A test's line of the leaderboard, in plain values that can be cached.

    `analysis.verdicts.Assessment` explains the fields that it shares with this.
    """

    key: int
    test: Test
    verdict: Verdict
    verdict_class: VerdictClass | None
    evidence: Sequence[str]
    """The kinds of its flakes."""
    results: int
    flakes: int
    failures: int
    affected_flakes: int
    affected_results: int
    """The same counts in the environments where it flakes. Its rate is their ratio."""
    wasted_ms: int | None
    red_runs: int
    proven: bool
    reason: str
    where_text: str | None
    where_label: str
    clean_streak: int | None
    clean_needed: int | None
    burn_in: str | None
    quarantined: bool
    gone: bool
    fail_chance: float | None
    flaky_somewhere: bool
    long_broken: bool
    owners: Sequence[str]
    trend: Sequence[float | None]
    """The share of results that failed or flaked, in each equal part of the window."""


class Totals(NamedTuple):
    """The figures above a leaderboard."""

    tests: int
    flaky: int
    broken: int
    recovered: int
    runs: int
    outages: int
    wasted_ms: int
    red_runs: int


def branch_name(ref: str | None) -> str | None:
    """A detached HEAD is no branch."""
    name = re.sub(r"^(refs/heads/|(refs/remotes/)?origin/)", "", _name_cleaner()(ref or ""))
    return None if name in ("", "HEAD") else name


def commit_id(text: str | None) -> str | None:
    name = _name_cleaner()(text or "")
    if re.fullmatch("[0-9A-F]{7,64}", name):
        return name.lower()
    return None if name in ("", "HEAD") else name
