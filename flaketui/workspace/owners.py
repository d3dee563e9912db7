"""CODEOWNERS, as GitHub and as GitLab read it."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

_LOCATIONS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
_SECTION = re.compile(r"\^?\[([^\]]+)\](?:\[\d+\])?(?:\s+(.*))?")


@dataclass
class _Section:
    rules: list[str] = field(default_factory=list)
    exclusions: list[str] = field(default_factory=list)


class _Rules:
    """One section's rules, indexed by the rarest literal part of each pattern. A large repository
    has thousands of rules and paths, too many to try every pair."""

    def __init__(self, lines: list[str]) -> None:
        from codeowners import CodeOwners

        self._rules = list(map(CodeOwners, lines))
        parts = list(map(_plain_parts, lines))
        counts = Counter(part for each in parts for part in each)
        self._by_part: dict[str | None, list[int]] = defaultdict(list)
        for number, each in enumerate(parts):
            self._by_part[min(each, key=counts.__getitem__, default=None)].append(number)

    def of(self, path: str) -> list[str]:
        parts = {None, *re.split("[/ ]", path)}
        for number in sorted(
            (n for part in parts for n in self._by_part.get(part, ())), reverse=True
        ):
            owners, line, *_ = self._rules[number].matching_line(path)
            if line:
                return [name for _, name in owners]
        return []


def _plain_parts(rule: str) -> list[str]:
    """The pattern's path components that have no wildcard."""
    pattern = rule.split()[0]
    parts = [] if re.search(r"[\[\\]", pattern) else pattern.split("/")
    return [each for each in parts if each and not re.search(r"[*?]", each)]


class Owners:
    """In each section the last matching line wins, and a file has the owners of every section."""

    def __init__(self, text: str, on_gitlab: bool) -> None:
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
                    if on_gitlab:
                        sections[name].exclusions.append(f"{rule} @excluded")
                else:
                    sections[name].rules.append(
                        rule if re.search(r"\s\S*@", rule) else f"{rule} {defaults}"
                    )
        self._sections = [
            (_Rules(each.rules), _Rules(each.exclusions)) for each in sections.values()
        ]

    @classmethod
    def find(cls, root: Path, last_resort: Path, remote_url: str) -> "Owners | None":
        candidates = [*(root / name for name in _LOCATIONS), last_resort / "CODEOWNERS"]
        path = next(filter(Path.is_file, candidates), None)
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
            for name in rules.of(path)
        )
        return tuple(dict.fromkeys(names))


def _is_valid(rule: str) -> bool:
    """Whether the pattern is valid. GitHub and GitLab both ignore a line that is not."""
    from codeowners import CodeOwners

    try:
        CodeOwners(rule)
    except (ValueError, re.error):
        return False
    return True
