"""Command-line arguments that select tests, in each runner's own terms."""

import ast
import re
import shlex
from collections.abc import Iterator, Sequence

from flaketui.model import TITLE_SEPARATOR, Test
from flaketui.redaction import REDACTED
from flaketui.workspace.project import Project, pytest_parts

# Playwright matches against "project file describe @tag title @tag".
_TAGS = r"(?: @\S+)*"
_IMPORT = "flaketui import --kind experiment"
_MATCHES_NOTHING = "/(?!)/"


def playwright_arguments(tests: Sequence[Test], only: bool) -> list[str]:
    if not tests:
        return ["--grep", _MATCHES_NOTHING, "--pass-with-no-tests"] if only else []
    # Between slashes, because a bare pattern ignores letter case.
    pattern = f"/(?:^| )(?:{'|'.join(map(_playwright_pattern, tests))}){_TAGS}$/"
    return ["--grep" if only else "--grep-invert", pattern]


def _playwright_pattern(test: Test) -> str:
    file = r"[\\/]".join(map(_escaped, test.file.split("/")))
    # A line break or a tab in a title is stored as a space.
    titles = (_escaped(title).replace(" ", r"\s") for title in test.title.split(TITLE_SEPARATOR))
    pattern = rf"{_TAGS}\s+(?:›\s)?".join([file, *titles]) + r"\s*"
    return pattern.replace(_escaped(REDACTED), ".+")


def _escaped(text: str) -> str:
    return re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", text)


def pytest_node(test: Test) -> str:
    file, classes = pytest_parts(test.file)
    return "::".join([file, *classes, test.title])


def pytest_arguments(tests: Sequence[Test], only: bool, project: Project) -> list[str]:
    nodes = [pytest_node(test) for test in tests]
    if only:
        # With no argument at all, pytest would run everything.
        whole = (node.partition("[")[0] if REDACTED in node else node for node in nodes)
        return list(dict.fromkeys(whole)) or ["-k", "nothing and not nothing"]
    arguments, clauses = [], []
    for test, node in zip(tests, nodes, strict=True):
        staying = _neighbours(test, project) - set(nodes)
        # --deselect takes a prefix: test_pay would take test_payment along.
        if any(other.startswith(node) for other in staying):
            clauses.append(_keyword_clause(node, staying))
        else:
            arguments.append(f"--deselect={node.partition(REDACTED)[0]}")
    return [*arguments, "-k", " and ".join(clauses)] if clauses else arguments


def _neighbours(test: Test, project: Project) -> set[str]:
    """The tests in the same file today, which the database may not know yet."""
    source = project.source_of(test)
    try:
        module = ast.parse(source.read_bytes() if source else "")
    except (SyntaxError, ValueError):
        return set()

    def names(parent: ast.AST, prefix: str) -> Iterator[str]:
        for child in ast.iter_child_nodes(parent):
            if isinstance(child, ast.ClassDef):
                yield from names(child, f"{prefix}::{child.name}")
            elif isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
                yield from [f"{prefix}::{child.name}"] if child.name.startswith("test") else ()
            elif isinstance(child, ast.stmt):
                yield from names(child, prefix)

    return set(names(module, pytest_parts(test.file)[0]))


def _keyword_clause(node: str, staying: set[str]) -> str:
    """-k matches parts of names, so each other test that would match is ruled out by name."""
    words = _keywords(node)
    clause = list(words)
    for other in sorted(staying):
        if all(word in other.lower() for word in words):
            telling = (word for word in reversed(_keywords(other)) if word not in node.lower())
            # With no word to tell them apart the clause matches nothing, and both tests run.
            clause.append(f"not {next(telling, words[-1])}")
    return f"not ({' and '.join(dict.fromkeys(clause))})"


def _keywords(node: str) -> list[str]:
    names = re.split(r"/|::", node.partition("[")[0].lower())
    return [
        word
        for name in names
        for word in re.findall(r"[\w.+-]+", name)
        if word not in ("and", "or", "not")
    ]


def burn_in(test: Test, times: int, projects: Sequence[str] = ()) -> str | None:
    """A shell command that runs one test `times` times and imports each result."""
    if test.runner == "playwright":
        words = ["npx", "playwright", "test", *playwright_arguments([test], only=True)]
        words += [*(f"--project={name}" for name in projects), f"--repeat-each={times}"]
        return (
            f"PLAYWRIGHT_JSON_OUTPUT_NAME=burn-in.json {shlex.join(words)} --retries=0"
            f" --reporter=dot,json; {_IMPORT} burn-in.json"
        )
    if test.runner == "go":
        name = "/".join(f"^{_escaped(part)}$" for part in test.title.split("/"))
        words = ["gotestsum", "--junitfile", "burn-in.xml", "--", test.file, "-run", name]
        return f"{shlex.join(words)} -count={times}; {_IMPORT} burn-in.xml"
    once = _single_run(test)
    return once and f"for i in $(seq {times}); do {once}; done"


def _single_run(test: Test) -> str | None:
    name = test.title.split(TITLE_SEPARATOR)[-1]
    method = re.split(r"[(\[]", name)[0]
    report, setting = "burn-in.xml", ""
    match test.runner:
        case "pytest":
            words = ["pytest", "-q", pytest_node(test), f"--junitxml={report}"]
        case "jest":
            setting = f"JEST_JUNIT_OUTPUT_NAME={report} "
            words = ["npx", "jest", "-t", f"{_escaped(name)}$", "--reporters=jest-junit"]
        case "vitest":
            pattern = " (?:> )?".join(map(_escaped, name.split(" > ")))
            words = ["npx", "vitest", "run", test.file, "-t", f"{pattern}$", "--reporter=junit"]
            words.append(f"--outputFile={report}")
        case "rspec":
            words = ["rspec", test.file, "-e", name, "-f", "RspecJunitFormatter", "-o", report]
        case "phpunit":
            words = [
                "vendor/bin/phpunit",
                "--filter",
                name.split(" with data")[0],
                "--log-junit",
                report,
            ]
        case "maven":
            words = ["mvn", "-q", "test", f"-Dtest={test.file}#{method}"]
            report = f"target/surefire-reports/TEST-{test.file}.xml"
        case "gradle":
            words = ["./gradlew", "test", "--rerun", "--tests", f"{test.file}.{method}"]
            report = f"build/test-results/test/TEST-{test.file}.xml"
        case _:
            return None
    return f"{setting}{shlex.join(words)}; {_IMPORT} {shlex.quote(report)}"
