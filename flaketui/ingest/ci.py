"""What each CI service's variables say about the build in progress."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from flaketui.analysis.builds import ON_MACHINE
from flaketui.model import RunMetadata, branch_name, commit_id
from flaketui.redaction import clean_message, clean_name
from flaketui.remotes.branches import fork_branch, source_branch
from flaketui.remotes.builds import run_id_of
from flaketui.remotes.github.events import INDIRECT_EVENTS, Event, workflow_file

_Get = Callable[[str], str | None]
_NO_EVENT = Event()


def current_build(variables: Mapping[str, str]) -> RunMetadata | None:
    """The CI build that this process runs in, including what GitHub's event file says of it."""
    return ci_metadata(variables, Event.read(variables.get("GITHUB_EVENT_PATH")))


def _attempt(build: str | None, number: str | None, first: int = 1) -> str | None:
    later = int(number) - first if number and number.isdecimal() else 0
    return build and run_id_of(build, later + 1)


def _job(name: str | None, instance: str | None) -> str | None:
    return f"{name} ({instance})" if name and instance else name


def _github(get: _Get, event: Event) -> RunMetadata:
    build, repository = get("GITHUB_RUN_ID"), get("GITHUB_REPOSITORY")
    run_id = _attempt(build, get("GITHUB_RUN_ATTEMPT"))
    url = f"{get('GITHUB_SERVER_URL') or 'https://github.com'}/{repository}/actions/runs/{build}"
    if run_id != build:
        url += f"/attempts/{get('GITHUB_RUN_ATTEMPT')}"
    # For a pull request or a merge queue this is the merge commit, which is the code tested.
    commit, ref = get("GITHUB_SHA"), get("GITHUB_REF_NAME") or get("GITHUB_REF")
    number = event.number or (ref if ref and ref.endswith("/merge") else None)
    source = event.branch or source_branch(
        get("GITHUB_HEAD_REF"), number, get("GITHUB_BASE_REF"), event.default_branch
    )
    if (name := get("GITHUB_EVENT_NAME")) in INDIRECT_EVENTS:
        commit = commit if commit == event.commit else None
        # A run with no branch would count as the trunk's.
        ref = f"pull/{number}" if number else f"{name}/{build}"
    # All the jobs of a matrix have one name. flaketui's Action passes on each one's index.
    job, index, machine = get("GITHUB_JOB"), get("FLAKETUI_JOB_INDEX"), get("RUNNER_NAME")
    return RunMetadata(
        run_id=run_id,
        build=build,
        commit=commit,
        branch=source or ref,
        url=url if build and repository else None,
        job=_job(job, index) if index or not (job and machine) else f"{job}{ON_MACHINE}{machine}",
        workflow=workflow_file(get("GITHUB_WORKFLOW_REF")) or get("GITHUB_WORKFLOW"),
        default_branch=event.default_branch,
    )


def _gitlab(get: _Get, _: Event) -> RunMetadata:
    head, base, number, source, target = (
        get(f"CI_MERGE_REQUEST_{name}")
        for name in (
            "SOURCE_BRANCH_NAME", "TARGET_BRANCH_NAME", "IID", "SOURCE_PROJECT_PATH", "PROJECT_PATH"
        )
    )  # fmt: skip
    default = get("CI_DEFAULT_BRANCH")
    forked = source and target and source != target
    return RunMetadata(
        build=get("CI_PIPELINE_ID") or get("CI_JOB_ID"),
        commit=get("CI_COMMIT_SHA"),
        branch=(fork_branch(source, head) if forked else source_branch(head, number, base, default))
        or get("CI_COMMIT_BRANCH")
        or get("CI_COMMIT_REF_NAME"),
        url=get("CI_JOB_URL") or get("CI_PIPELINE_URL"),
        subject=get("CI_COMMIT_TITLE"),
        job=get("CI_JOB_NAME"),
        # CI_PIPELINE_NAME often holds the branch or the trigger, so it names no lasting workflow.
        default_branch=default,
    )


def _circleci(get: _Get, _: Event) -> RunMetadata:
    fork_number, branch = get("CIRCLE_PR_NUMBER"), get("CIRCLE_BRANCH")
    return RunMetadata(
        run_id=get("CIRCLE_WORKFLOW_ID") or get("CIRCLE_BUILD_NUM"),
        commit=get("CIRCLE_SHA1"),
        branch=f"pull/{fork_number}" if fork_number else branch,
        url=get("CIRCLE_BUILD_URL"),
        job=_job(get("CIRCLE_JOB"), get("CIRCLE_NODE_INDEX")),
    )


# The branch, number and target of a change, from multibranch pipelines and from three plugins.
_JENKINS_CHANGES = (
    ("CHANGE_BRANCH", "CHANGE_ID", "CHANGE_TARGET"),
    ("ghprbSourceBranch", "ghprbPullId", "ghprbTargetBranch"),
    ("gitlabSourceBranch", "gitlabMergeRequestIid", "gitlabTargetBranch"),
    ("GERRIT_BRANCH", "GERRIT_CHANGE_NUMBER", "GERRIT_BRANCH"),
)


def _jenkins(get: _Get, _: Event) -> RunMetadata:
    number, job = get("BUILD_NUMBER") or get("BUILD_ID"), get("JOB_NAME")
    branch, fork = get("BRANCH_NAME"), get("CHANGE_FORK")
    changes = [[get(name) for name in names] for names in _JENKINS_CHANGES]
    head, change, base = next((each for each in changes if each[1]), changes[0])
    primary = get("BRANCH_IS_PRIMARY") == "true"
    return RunMetadata(
        run_id=get("BUILD_TAG") or (number and f"{job or 'jenkins'}-{number}"),
        commit=get("GIT_COMMIT"),
        # Jenkins may merge a change into its target, and still give the change's own head.
        merged=bool(change) or None,
        branch=(fork_branch(fork, head) if fork else source_branch(head, change, base))
        or branch
        or get("GIT_BRANCH"),
        url=get("BUILD_URL"),
        job=get("STAGE_NAME"),
        # A multibranch pipeline has a job for each branch.
        workflow=(job.rpartition("/")[0] or job) if job and branch else job,
        default_branch=branch if primary else None,
    )


def _buildkite(get: _Get, _: Event) -> RunMetadata:
    build = get("BUILDKITE_BUILD_ID") or get("BUILDKITE_BUILD_NUMBER")
    branch, number = get("BUILDKITE_BRANCH"), get("BUILDKITE_PULL_REQUEST")
    base, default = (
        get("BUILDKITE_PULL_REQUEST_BASE_BRANCH"),
        get("BUILDKITE_PIPELINE_DEFAULT_BRANCH"),
    )
    # A build that was started by hand has whatever ref was typed, such as HEAD or a tag.
    commit = re.fullmatch("[0-9a-fA-F]{7,64}", get("BUILDKITE_COMMIT") or "")
    return RunMetadata(
        run_id=_attempt(build, get("BUILDKITE_RETRY_COUNT"), first=0),
        commit=commit[0] if commit else None,
        merged=get("BUILDKITE_PULL_REQUEST_USING_MERGE_REFSPEC") == "true" or None,
        branch=branch
        if number in (None, "false")
        else source_branch(branch, number, base, default),
        url=get("BUILDKITE_BUILD_URL"),
        job=_job(get("BUILDKITE_LABEL"), get("BUILDKITE_PARALLEL_JOB")),
        workflow=get("BUILDKITE_PIPELINE_SLUG"),
        default_branch=default,
    )


def _azure(get: _Get, _: Event) -> RunMetadata:
    build, project = get("BUILD_BUILDID"), get("SYSTEM_TEAMPROJECT")
    server = get("SYSTEM_COLLECTIONURI") or get("SYSTEM_TEAMFOUNDATIONCOLLECTIONURI")
    url = f"{(server or '').rstrip('/')}/{project}/_build/results?buildId={build}"
    # Running a stage again starts its jobs' attempts anew, so both numbers count.
    run_id = _attempt(build, get("SYSTEM_JOBATTEMPT"))
    if (stage := get("SYSTEM_STAGEATTEMPT")) and stage not in ("1", get("SYSTEM_JOBATTEMPT")):
        run_id = f"{run_id}-stage{stage}"
    head, base, shown, internal, is_fork = (
        get(f"SYSTEM_PULLREQUEST_{name}")
        for name in ("SOURCEBRANCH", "TARGETBRANCH", "PULLREQUESTNUMBER", "PULLREQUESTID", "ISFORK")
    )
    forked = (is_fork or "").lower() == "true"
    return RunMetadata(
        run_id=build and run_id,
        commit=get("BUILD_SOURCEVERSION"),
        branch=source_branch(head, shown or internal, head if forked else base)
        or get("BUILD_SOURCEBRANCH")
        or get("BUILD_SOURCEBRANCHNAME"),
        url=re.sub(" ", "%20", url) if server and project and build else None,
        job=get("SYSTEM_JOBDISPLAYNAME") or get("SYSTEM_JOBNAME"),
        workflow=get("BUILD_DEFINITIONNAME"),
    )


_SERVICES = {
    "GITHUB_ACTIONS": _github,
    "GITLAB_CI": _gitlab,
    "CIRCLECI": _circleci,
    "BUILDKITE": _buildkite,
    "TF_BUILD": _azure,
    "JENKINS_URL": _jenkins,
}


def variable_names() -> list[str]:
    """Every variable that this module may read."""
    names = ["CI", *_SERVICES]
    for read in _SERVICES.values():
        read(names.append, _NO_EVENT)
    return list(dict.fromkeys(names))


def in_ci(variables: Mapping[str, str]) -> bool:
    """Also true on unsupported CI services, since they all set the CI variable."""
    return any(_is_set(variables, name) for name in ("CI", *_SERVICES))


def ci_metadata(variables: Mapping[str, str], event: Event = _NO_EVENT) -> RunMetadata | None:
    """None outside the services that we know."""
    for sign, read in _SERVICES.items():
        if _is_set(variables, sign):
            metadata = read(lambda name: clean_name(variables.get(name, "")) or None, event)
            return replace(
                metadata,
                commit=commit_id(metadata.commit),
                branch=branch_name(metadata.branch),
                url=metadata.url and clean_message(metadata.url),
                kind="ci",
            )
    return None


def doubtful_commit(variables: Mapping[str, str], event: Event = _NO_EVENT) -> str | None:
    """The commit that CI names and checks out by default, though the job is about other code."""
    commit = commit_id(variables.get("GITHUB_SHA"))
    indirect = variables.get("GITHUB_EVENT_NAME") in INDIRECT_EVENTS
    return commit if indirect and commit != event.commit else None


def _is_set(variables: Mapping[str, str], name: str) -> bool:
    return variables.get(name, "").lower() not in ("", "false", "0")
