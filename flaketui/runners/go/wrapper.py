"""Starts a package's test binary without its quarantined tests. `go test -exec` runs this file.

It runs once for each package, so it imports only the standard library.
"""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

# The minor versions of Go that added -skip, and `|` between whole paths in -run.
_HAS_SKIP, _HAS_ALTERNATIVES = 20, 18
# Go refuses a regular expression that nests 1,000 deep, and `_none_of` nests twice a character.
_LONGEST_NAME = 400


def main(plan_file: str, *command: str) -> None:
    plan, words = json.loads(Path(plan_file).read_bytes()), list(command)
    # A `go test` that a test starts is none of ours.
    os.environ["GOFLAGS"] = os.environ.get("GOFLAGS", "").replace(plan["flag"], "").strip()
    # `go run` comes here too.
    if words[0].endswith(".test"):
        results = os.environ.pop("FLAKETUI_RESULTS", None)
        if results and os.environ.get("GOTESTSUM_JUNITFILE", "").startswith(results):
            del os.environ["GOTESTSUM_JUNITFILE"]
        folder = Path.cwd().resolve()
        package = _import_path(folder)
        names = {
            each["name"]
            for each in plan["listed"]
            if each.get("folder") == str(folder) or each.get("package", "") == package
        }
        if results and names:
            words[1:], left_out = leaving_out(names, words[1:], _minor_version(words[0]))
            with Path(results, "left-out").open("a", encoding="utf-8") as file:
                file.writelines(f"{package or folder.name} › {name}\n" for name in left_out)
    words = [*_usual_launcher(), *words]
    # Python ignores these signals, and the tests would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvp(words[0], words)


def leaving_out(
    listed: Collection[str], arguments: list[str], version: int
) -> tuple[list[str], list[str]]:
    """The binary's new arguments, and the names that they leave out."""
    names = sorted(listed, key=lambda name: (name.count("/"), name))
    option = "-test.skip=" if version >= _HAS_SKIP else "-test.run="
    given = [word.removeprefix(option) for word in arguments if word.startswith(option)][-1:]
    own = list(filter(None, given))
    others = [word for word in arguments if not word.startswith(option)]
    if version >= _HAS_SKIP:
        # Go stops at the first alternative that fits, so whole functions go before subtests.
        functions = [_exactly(name) for name in names if "/" not in name]
        subtests = [_exactly(name) for name in names if "/" in name]
        return [option + "|".join((*functions, *own, *subtests)), *others], names
    names = [
        name
        for name in names
        if len(name) <= _LONGEST_NAME and (version >= _HAS_ALTERNATIVES or "/" not in name)
    ]
    # Two -run patterns cannot be intersected.
    if own or not names or not version:
        return arguments, []
    return [option + "|".join(_all_but([name.split("/") for name in names])), *others], names


def _exactly(name: str) -> str:
    return "/".join(f"^{_escaped(part)}$" for part in name.split("/"))


def _all_but(paths: list[list[str]]) -> Iterator[str]:
    """Alternatives for -run, which matches each part of a subtest's path by itself."""
    below = defaultdict(list)
    for first, *rest in paths:
        below[first].append(rest)
    yield f"^{_none_of(below.keys())}"
    for first, rests in below.items():
        if all(rests):
            yield from (f"{_exactly(first)}/{each}" for each in _all_but(rests))


def _none_of(words: Collection[str]) -> str:
    """Go's regular expressions have no lookahead, so this follows the words letter by letter,
    and matches where a text departs from them all."""
    rests = defaultdict(list)
    for word in filter(None, words):
        rests[word[0]].append(word[1:])
    choices = [f"[^{_escaped(''.join(rests))}]" if rests else "."]
    if "" not in words:
        choices.append("$")
    choices += [_escaped(letter) + _none_of(rest) for letter, rest in rests.items()]
    return f"(?:{'|'.join(choices)})"


def _escaped(text: str) -> str:
    return re.sub(r"[!-/:-@\[-^`{-~]", r"\\\g<0>", text)


def _import_path(folder: Path) -> str | None:
    for root in (folder, *folder.parents):
        if (root / "go.mod").is_file():
            text = (root / "go.mod").read_text("utf-8", "replace")
            module = re.search(r'^\s*module\s+"?([^\s"]+)', text, re.MULTILINE)
            return "/".join((module[1], *folder.relative_to(root).parts)) if module else None
    return None


def _minor_version(binary: str) -> int:
    """Of the Go that built it, which go.mod may have chosen. 0 if it is unknown."""
    try:
        said = subprocess.run(["go", "version", binary], capture_output=True, check=False).stdout
    except OSError:
        return 0
    match = re.search(rb": (?:devel )?go1\.(\d+)", said)
    return int(match[1]) if match else 0


def _usual_launcher() -> list[str]:
    """What Go would have started the binary with: the user's -exec, or a cross-compiler's."""
    flags = re.findall(r"""'[^']*'|"[^"]*"|\S+""", os.environ["GOFLAGS"])
    for flag in reversed(flags):
        name, _, value = (flag[1:-1] if flag[0] in "'\"" else flag).partition("=")
        if name in ("-exec", "--exec"):
            return shlex.split(value)
    system, processor = os.environ.get("GOOS", sys.platform), os.environ.get("GOARCH")
    launcher = shutil.which(f"go_{system}_{processor}_exec")
    return [launcher] if launcher else []


if __name__ == "__main__":
    main(*sys.argv[1:])
