"""What each CI service's variables say about the build in progress."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from flaketui.model import RunMetadata, branch_name, commit_id
from flaketui.redaction import clean_message, clean_name

_Get = Callable[[str], str | None]


def _attempt(build: str | None, number: str | None, first: int = 1) -> str | None:
    """A re-run is 123.2, 123.3 and so on."""
    later = int(number) - first if number and number.isdecimal() else 0
    return f"{build}.{later + 1}" if build and later > 0 else build


def _source(head: str | None, base: str | None, number: str | None) -> str | None:
    """A pull request's branch. A fork's main is not this repository's."""
    if head and (head == base or head in ("main", "master")):
        return f"pull/{(number or head).partition('/')[0]}"
    return head


def _github(get: _Get) -> RunMetadata:
    build, repository = get("GITHUB_RUN_ID"), get("GITHUB_REPOSITORY")
    run_id = _attempt(build, get("GITHUB_RUN_ATTEMPT"))
    url = f"{get('GITHUB_SERVER_URL') or 'https://github.com'}/{repository}/actions/runs/{build}"
    if run_id != build:
        url += f"/attempts/{get('GITHUB_RUN_ATTEMPT')}"
    return RunMetadata(
        run_id=run_id,
        build=build,
        # For a pull request this is the merge commit, which is the code that was tested.
        commit=get("GITHUB_SHA"),
        branch=_source(get("GITHUB_HEAD_REF"), get("GITHUB_BASE_REF"), get("GITHUB_REF_NAME"))
        or get("GITHUB_REF_NAME")
        or get("GITHUB_REF"),
        url=url if build and repository else None,
    )


def _gitlab(get: _Get) -> RunMetadata:
    return RunMetadata(
        build=get("CI_PIPELINE_ID") or get("CI_JOB_ID"),
        commit=get("CI_COMMIT_SHA"),
        branch=_source(
            *(
                get(f"CI_MERGE_REQUEST_{name}")
                for name in ("SOURCE_BRANCH_NAME", "TARGET_BRANCH_NAME", "IID")
            )
        )
        or get("CI_COMMIT_BRANCH")
        or get("CI_COMMIT_REF_NAME"),
        url=get("CI_JOB_URL") or get("CI_PIPELINE_URL"),
        subject=get("CI_COMMIT_TITLE"),
        job=get("CI_JOB_NAME"),
    )


def _circleci(get: _Get) -> RunMetadata:
    return RunMetadata(
        run_id=get("CIRCLE_WORKFLOW_ID") or get("CIRCLE_BUILD_NUM"),
        commit=get("CIRCLE_SHA1"),
        branch=get("CIRCLE_BRANCH"),
        url=get("CIRCLE_BUILD_URL"),
    )


def _jenkins(get: _Get) -> RunMetadata:
    number = get("BUILD_NUMBER") or get("BUILD_ID")
    return RunMetadata(
        run_id=get("BUILD_TAG") or (number and f"{get('JOB_NAME') or 'jenkins'}-{number}"),
        commit=get("GIT_COMMIT"),
        branch=_source(get("CHANGE_BRANCH"), get("CHANGE_TARGET"), get("CHANGE_ID"))
        or get("BRANCH_NAME")
        or get("GIT_BRANCH"),
        url=get("BUILD_URL"),
    )


def _buildkite(get: _Get) -> RunMetadata:
    build = get("BUILDKITE_BUILD_ID") or get("BUILDKITE_BUILD_NUMBER")
    return RunMetadata(
        run_id=_attempt(build, get("BUILDKITE_RETRY_COUNT"), first=0),
        commit=get("BUILDKITE_COMMIT"),
        branch=get("BUILDKITE_BRANCH"),
        url=get("BUILDKITE_BUILD_URL"),
    )


def _azure(get: _Get) -> RunMetadata:
    build, project = get("BUILD_BUILDID"), get("SYSTEM_TEAMPROJECT")
    server = get("SYSTEM_COLLECTIONURI") or get("SYSTEM_TEAMFOUNDATIONCOLLECTIONURI")
    url = f"{(server or '').rstrip('/')}/{project}/_build/results?buildId={build}"
    # Running a stage again starts its jobs' attempts anew, so both numbers count.
    run_id = _attempt(build, get("SYSTEM_JOBATTEMPT"))
    if (stage := get("SYSTEM_STAGEATTEMPT")) and stage not in ("1", get("SYSTEM_JOBATTEMPT")):
        run_id = f"{run_id}-stage{stage}"
    return RunMetadata(
        run_id=build and run_id,
        commit=get("BUILD_SOURCEVERSION"),
        branch=get("SYSTEM_PULLREQUEST_SOURCEBRANCH")
        or get("BUILD_SOURCEBRANCH")
        or get("BUILD_SOURCEBRANCHNAME"),
        url=re.sub(" ", "%20", url) if server and project and build else None,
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
    """Every variable that `ci_metadata` may read."""
    names = list(_SERVICES)
    for read in _SERVICES.values():
        read(names.append)
    return list(dict.fromkeys(names))


def ci_metadata(variables: Mapping[str, str]) -> RunMetadata | None:
    """None outside CI."""
    for sign, read in _SERVICES.items():
        if variables.get(sign, "").lower() not in ("", "false"):
            metadata = read(lambda name: clean_name(variables.get(name, "")) or None)
            return replace(
                metadata,
                commit=commit_id(metadata.commit),
                branch=branch_name(metadata.branch),
                url=metadata.url and clean_message(metadata.url),
            )
    return None
