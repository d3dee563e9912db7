"""The names of pull requests' branches, which must be equal in a job and in `pull`."""

from flaketui.model import branch_name
from flaketui.redaction import clean_name


def fork_branch(fork: str | None, branch: str | None) -> str | None:
    """Names a fork's branch, as in octocat:main. Git forbids colons, so it cannot clash with
    ours."""
    name = branch_name(branch)
    return name and f"{clean_name(fork or 'fork').partition('/')[0]}:{name}"


def source_branch(head: str | None, number: str | None, *trunks: str | None) -> str | None:
    """A pull request's branch. One that is named like the trunk is a fork's, and not ours."""
    name = branch_name(head)
    if name and name in ("main", "master", *map(branch_name, trunks)):
        return f"pull/{(number or name).partition('/')[0]}"
    return name
