"""CODEOWNERS, as GitHub and as GitLab read it."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
_SECTION = re.compile(r"\^?\[([^\]]+)\](?:\[\d+\])?(?:\s+(.*))?")


@dataclass
class _Section:
    rules: list[str] = field(default_factory=list)
    exclusions: list[str] = field(default_factory=list)


class Owners:
    """In each section the last matching line wins, and a file has the owners of every section."""

    def __init__(self, text: str, on_gitlab: bool) -> None:
        from codeowners import CodeOwners

        lines = [re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines()]
        on_gitlab = on_gitlab or any(map(_SECTION.fullmatch, lines))
        sections: dict[str, _Section] = defaultdict(_Section)
        name = defaults = ""
        for line in lines:
            if heading := _SECTION.fullmatch(line):
                name, defaults = heading[1].lower(), heading[2] or ""
            elif (rule := line.removeprefix("!")) and _is_valid(rule):
                if on_gitlab and not rule.startswith("/"):
                    rule = f"**/{rule}"  # GitLab matches docs/a.md at any depth.
                if line.startswith("!"):
                    sections[name].exclusions += [f"{rule} @excluded"] * on_gitlab
                else:
                    sections[name].rules.append(
                        rule if re.search(r"\s\S*@", rule) else f"{rule} {defaults}"
                    )
        self._sections = [
            (CodeOwners("\n".join(each.rules)), CodeOwners("\n".join(each.exclusions)))
            for each in sections.values()
        ]

    @classmethod
    def find(cls, root: Path, last_resort: Path, remote_url: str) -> "Owners | None":
        places = [*(root / name for name in _PLACES), last_resort / "CODEOWNERS"]
        path = next(filter(Path.is_file, places), None)
        if path is None:
            return None
        on_gitlab = path.parent.name != ".github" and (
            path.parent.name == ".gitlab"
            or "gitlab" in remote_url
            or (root / ".gitlab-ci.yml").is_file()
        )
        return cls(path.read_text("utf-8-sig", "replace"), on_gitlab)

    def of(self, path: str) -> tuple[str, ...]:
        names = (
            name
            for rules, exclusions in self._sections
            if not exclusions.of(path)
            for _, name in rules.of(path)
        )
        return tuple(dict.fromkeys(names))


def _is_valid(rule: str) -> bool:
    """Both services pass over a line that they cannot read."""
    from codeowners import CodeOwners

    try:
        CodeOwners(rule)
    except (ValueError, re.error):
        return False
    return True
