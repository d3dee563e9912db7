"""Side by side with detect-test-pollution and git-bayesect."""

import random
import re
from collections import Counter
from statistics import median

from benchmarks.hunts.projects import HERE, Project, downloaded

PEER = "import sys, detect_test_pollution as peer; sys.exit(peer.main())"
# The other tool stops at the polluter, so this hunt does too, with no search for state or a patch.
OURS = """
import sys
from pathlib import Path
from flaketui.hunt.session import Request, opened
with opened(Request(sys.argv[1], Path("flaketui.db"), Path.cwd()), "hunt") as session:
    sys.exit(not session.hunt().reproduced)
"""
# Both tools are counted by this one plugin: starts of pytest, and runs of any test.
COUNTER = """
import os
def note(mark):
    with open(os.environ["COUNTS"], "a") as file:
        file.write(mark)
def pytest_sessionstart():
    note("L")
def pytest_runtest_setup():
    note("t")
"""


def _counted(project, command):
    (project.folder / "counter.py").write_text(COUNTER)
    (counts := project.folder.with_name(f"{project.folder.name}.counts")).write_text("")
    project.variables.update(
        COUNTS=str(counts), PYTEST_PLUGINS="counter", PYTHONPATH=str(project.folder)
    )
    done = project.run(command)
    marks = Counter(counts.read_text())
    return done, f"{marks['L']:3} launches, {marks['t']:5} test runs", marks["L"]


def _generated(folder, size, polluter):
    """Files of 20 tests, with the victim last, so that the suite's own order fails."""
    folder.mkdir()
    (folder / "state.py").write_text("dirty = False\n")
    for start in range(0, size, 20):
        tests = (
            f"def test_{at}():\n    state.dirty |= {at == polluter}\n"
            for at in range(start, min(start + 20, size))
        )
        (folder / f"test_{start:04}.py").write_text("import state\n" + "".join(tests))
    (folder / "test_z.py").write_text(
        "import state\ndef test_victim():\n    assert not state.dirty"
    )
    return Project(folder)


def pollution(scratch):
    def library(name):
        return Project.copy_of(HERE / "library", scratch / f"peer-{name}")

    chooser = random.Random(1)
    plain = [
        (f"{size} tests", _generated(scratch / f"n{size}", size, chooser.randrange(size)), "test_z.py::test_victim")
        for size in (4, 16, 100, 1000)
    ]  # fmt: skip
    plain += [
        ("six", downloaded("six==1.15.0", scratch), "test_six.py::test_lazy"),
        ("library", library("plain"), "test_loans.py::test_fine"),
    ]
    hard = [
        ("two polluters", library("two"), "test_loans.py::test_borrow_two"),
        ("sometimes", library("sometimes"), "test_loans.py::test_greeting"),
        ("needs", library("needs"), "test_loans.py::test_copies"),
    ]
    totals = Counter()
    for name, project, test in plain + hard:
        peer = ["python", "-c", PEER, "--failing-test", test, "--tests", "."]
        theirs, their_cost, their_launches = _counted(project, peer)
        ours, our_cost, our_launches = _counted(project, ["python", "-c", OURS, test])
        solved = re.search(r"polluting test is", theirs.stdout)
        print(
            f"{name:14} flaketui {our_cost}, {'solved' if not ours.returncode else 'NOT SOLVED'}"
            f" | detect-test-pollution {their_cost}, {'solved' if solved else 'not solved'}",
            flush=True,
        )
        if (name, project, test) in plain:
            totals.update({"plain": 1, "no more launches": our_launches <= their_launches})
        else:
            totals.update({"hard": 1, "solved": not ours.returncode, "by the peer": bool(solved)})
    return totals


COMMITS, HISTORIES, MOST_PEER_RUNS = 32, 10, 400
TESTS = """import os
import shop
def test_switch():
    shop.switch()
def test_total():
    assert shop.rate == 1
"""
# In shuffled order, as CI runs it, the victim follows its polluter half of the time.
SHUFFLE = """import os, random
def pytest_collection_modifyitems(items):
    if os.environ.get("SHUFFLE"):
        random.shuffle(items)
"""


def _history(folder, culprit, strikes):
    folder.mkdir()
    project = Project(folder)
    (folder / "test_shop.py").write_text(TESTS)
    (folder / "conftest.py").write_text(SHUFFLE)
    git = "git -c user.name=Bench -c user.email=bench@example.com"
    project.run("git init -q")
    for number in range(COMMITS + 1):
        leaks = f"os.urandom(1)[0] < {strikes * 256}" if number >= culprit else "False"
        source = f"import os\nrate = 1  # {number}\ndef switch():\n    global rate\n    rate += {leaks}\n"
        (folder / "shop.py").write_text(source)
        project.run(f"git add *.py && {git} commit -qm 'Change {number}'")
    return project, project.run("git rev-list --reverse HEAD").stdout.split()


def _bayesect(rate, culprit, chooser):
    """Its own search, to 95%, on draws at the rate that the shuffled suite has by construction."""
    from git_bayesect import Bisector

    bisector, runs = Bisector([1.0] * (COMMITS + 1)), 0  # It counts from the newest commit.
    while bisector.distribution.max() < 0.95 and runs < MOST_PEER_RUNS:
        index = bisector.select()
        bisector.record(index, COMMITS - index >= culprit and chooser.random() < rate)
        runs += 1
    return COMMITS - int(bisector.distribution.argmax()) == culprit, runs


def bisection(scratch):
    chooser, ours, theirs, totals = random.Random(2), [], [], Counter()
    for number in range(HISTORIES):
        culprit, strikes = chooser.randint(1, COMMITS), (1, 0.6)[number % 2]
        project, commits = _history(scratch / f"history-{number}", culprit, strikes)
        found = project.flaketui("bisect", "test_shop.py::test_total", "--good", commits[0])
        peer = [_bayesect(strikes / 2, culprit, chooser) for _ in range(10)]
        ours.append(found["runs"])
        theirs += [runs for _, runs in peer]
        totals.update({"histories": 1, "right": found["commit"] == commits[culprit]})
        totals.update({"peer's searches": len(peer), "peer right": sum(ok for ok, _ in peer)})
        print(f"planted in Change {culprit}: {found['summary']}", flush=True)
    project, commits = _history(scratch / "history-none", 0, 1)
    found = project.flaketui("bisect", "test_shop.py::test_total", "--good", commits[0])
    print(f"planted before the good commit: {found['summary']}")
    totals["none to blame, rightly"] = int(found["commit"] is None and bool(found["probability"]))
    totals.update({"median runs": median(ours), "peer's median runs": median(theirs)})
    return totals
