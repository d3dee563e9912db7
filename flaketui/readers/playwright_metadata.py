"""What a Playwright report says of its commit, its build and how it was started."""

import posixpath
import re
from dataclasses import replace

from flaketui.model import Pairs, RunMetadata, branch_name, commit_id
from flaketui.readers.json_text import text_at
from flaketui.readers.playwright_shapes import Config
from flaketui.readers.values import slashed
from flaketui.redaction import clean_message, clean_name


def github_build(url: str | None) -> str | None:
    match = re.search(r"/actions/runs/(\d+)", url or "")
    return match[1] if match else None


def parameters_in(config: Config) -> Pairs:
    shard = config.shard and f"{config.shard.current}/{config.shard.total}"
    given = {"shard": shard, "workers": config.workers}
    return tuple((name, clean_name(str(value))) for name, value in given.items() if value)


def metadata_in(metadata: object) -> RunMetadata:
    def text(*keys: str) -> str | None:
        return clean_name(text_at(metadata, *keys) or "") or None

    # The dotted keys are those of Playwright before 1.51.
    url = text("ci", "buildHref") or text("ci.link")
    pull_request = re.search(r"/(pull/\d+)$", text("ci", "prHref") or "")
    commit = commit_id(text("gitCommit", "hash") or text("ci", "commitHash") or text("revision.id"))
    branch = branch_name(text("ci", "branch")) or branch_name(text("gitCommit", "branch"))
    # A pull request is never the trunk, though a fork's branch may be named like it.
    if pull_request and branch in (None, "main", "master"):
        branch = pull_request[1]
    run = RunMetadata(
        build=github_build(url),
        branch=branch,
        url=clean_message(url) if url else None,
        kind="ci" if url or text("ci", "commitHash") else None,
    )
    if pull_request and commit == text("ci", "prBaseHash"):
        # pull_request_target checks out the base, whatever the tests are pointed at.
        return replace(run, branch=pull_request[1])
    return replace(
        run,
        commit=commit,
        subject=text("gitCommit", "subject") or text("revision.subject"),
        author=text("gitCommit", "author", "name") or text("revision.author"),
    )


def test_folder(config: Config) -> str:
    """rootDir as seen from the config file, which is the same in every checkout."""
    root = slashed(config.root_dir or "")
    project = posixpath.dirname(
        posixpath.normpath(posixpath.join(root, slashed(config.config_file or "x")))
    )
    if re.match("[A-Za-z]:", config.config_file or ""):
        project = posixpath.dirname(slashed(config.config_file or ""))
    return root[len(project) + 1 :] if project and root.startswith(f"{project}/") else ""
