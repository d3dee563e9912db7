"""For random suites and lists, `run` exits 0 exactly when pytest would with the listed tests passing."""

import json
import os
import random
import subprocess

import pytest

from tests.reports import write

pytestmark = pytest.mark.usefixtures("lean_pytest")

# What a test does, and what it would do if it passed. A teardown may be other tests' too, so the
# quarantine never covers one.
BEHAVIOURS = {
    "passes": ("", "pass"),
    "skips": ("", "pytest.skip()"),
    "fails": ("", "assert False"),
    "raises": ("", "raise SystemExit(3)"),
    "fails in set-up": ("no_set_up, ", "pass"),
    "fails in subtests": ("subtests, ", "[fail_in(subtests) for _ in range(2)]"),
    "fails once": ("request, ", "assert fails_once(request.node.nodeid)"),
    "fails in teardown": ("no_teardown, ", "pass"),
}
WEIGHTS = (8, 1, 3, 1, 1, 2, 1, 0.3)
HEAD = """import pytest
tried = set()
def fails_once(name): return name in tried or tried.add(name)
def fail_in(subtests):
    with subtests.test(): assert False
@pytest.fixture
def no_set_up(): raise OSError
@pytest.fixture
def no_teardown():
    yield
    raise OSError
"""
FLAGS = (
    [], ["-x"], ["--maxfail=2"], ["-p", "xdist", "-n2"], ["-p", "xdist", "-n1", "-x"],
    ["-p", "pytest_rerunfailures", "--reruns=1"], ["-p", "pytest_rerunfailures", "--reruns=1", "-x"],
)  # fmt: skip
# Names that are each other's prefixes, and that recur in files and classes.
PLACES = [
    (file, owner, name)
    for file in ("test_a.py", "test_ab.py")
    for owner in (None, "TestA", "TestAb")
    for name in ("test_x", "test_xy")
]


def write_suite(tests, passing):
    for file in {file for file, _, _ in PLACES}:
        lines, current = [HEAD], None
        for place, behaviour in tests.items():
            if place[0] != file:
                continue
            if place in passing and behaviour != "fails in teardown":
                behaviour = "passes"
            owner, name = place[1:]
            if owner != current:
                lines.append(f"class {owner}:")
            current, indent = owner, "    " if owner else ""
            fixtures, body = BEHAVIOURS[behaviour]
            lines.append(f"{indent}@pytest.mark.parametrize('n', [1, 2])")
            lines.append(f"{indent}def {name}({'self, ' if owner else ''}{fixtures}n): {body}")
        write(file, "\n".join(lines))


def entries_for(place, chooser):
    """The list's text for this test, and the tests that the text covers."""
    file, owner, name = place
    head = f'[[test]]\npath = "./{file}"\n'
    kind = chooser.choices(["tests", "function", "class", "file"], [4, 4, 2, 1])[0]
    if kind == "tests":
        stored = ".".join(filter(None, (file.removesuffix(".py"), owner)))
        return "".join(f'{head}file = "{stored}"\ntitle = "{name}[{n}]"\n' for n in (1, 2)), {place}
    depth = {"function": 3, "class": 2 if owner else 3, "file": 1}[kind]
    group = [each for each in place[1:depth] if each]
    return f"{head}group = {json.dumps(group)}\n", {e for e in PLACES if e[:depth] == place[:depth]}


@pytest.mark.parametrize("seed", range(int(os.environ.get("FLAKETUI_SEEDS", "28"))))
def test_run_exits_as_pytest_would_with_the_listed_tests_passing(cli, monkeypatch, seed):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    chooser = random.Random(seed)
    places = [each for each in PLACES if chooser.random() < 0.6]
    tests = dict(
        zip(places, chooser.choices(list(BEHAVIOURS), WEIGHTS, k=len(places)), strict=True)
    )
    bad = [place for place, each in tests.items() if each not in ("passes", "skips")]
    # Half of the lists miss a failing test, which is the case that must stay red.
    listed = chooser.sample(bad, max(len(bad) - seed % 2, 0))
    entries = [entries_for(place, chooser) for place in listed]
    write("flaketui-quarantine.toml", "".join(text for text, _ in entries))
    write("pytest.ini", "")
    command = ["pytest", "-q", "-p", "no:cacheprovider", *FLAGS[seed % len(FLAGS)]]

    write_suite(tests, passing={place for _, covered in entries for place in covered})
    expected = subprocess.run(command, check=False, capture_output=True).returncode
    write_suite(tests, passing=())
    done = cli("run", "--", *command, code=None)
    assert (done.exit_code == 0) == (expected == 0), done.stderr
    assert "so did" not in done.stderr, "pytest passed, and only the backstop failed the run"
