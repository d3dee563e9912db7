"""Is the cause right, does the command fail, and does `verify` tell fixed from unfixed?"""

import json
import subprocess
import sys
import tarfile
import time
from collections import Counter

from benchmarks.hunts.projects import HERE, Project

# Labelled in IDoFT and iPFlakies. A victim may have several polluters, so none is named here.
REAL = [
    ("six==1.15.0", "test_six.py::test_lazy", "order"),
    ("logzero==1.5.0", "tests/test_logzero.py::test_write_to_logfile_and_stderr", "order"),
    ("logzero==1.5.0", "tests/test_logzero.py::test_default_logger_stderr_output", "needs"),
    ("RandomFileTree==1.2.0", "randomfiletree/test/test_core.py::TestTreeCreation::test_create_random_dirs", "seed"),
]  # fmt: skip
COMMAND_RUNS = 10


def downloaded(requirement, scratch):
    name = requirement.replace("==", "-")
    if not (scratch / f"{name}.tar.gz").exists():
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary"]
        package = requirement.partition("=")[0]
        subprocess.run([*pip, package, requirement, "-d", scratch], check=True, capture_output=True)
    folder = scratch / f"real-{time.monotonic_ns()}"
    with tarfile.open(scratch / f"{name}.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return Project(folder / name)


def real(scratch, only):
    totals = Counter()
    for requirement, test, cause in REAL:
        if only in test:
            _score(downloaded(requirement, scratch), test, [cause], totals, fixable=False)
    return totals


def planted(group, scratch, only):
    totals = Counter()
    for labels in sorted(HERE.glob(f"{group}/*/labels.json")):
        for number, (test, label) in enumerate(json.loads(labels.read_text()).items()):
            if only in f"{labels.parent.name}/{test}":
                folder = scratch / f"{labels.parent.name}-{number}"
                _score(Project.copy_of(labels.parent, folder), test, label, totals, fixable=True)
    return totals


def _score(project, test, label, totals, fixable):
    cause, *culprits = label
    began = time.monotonic()
    found = project.flaketui("hunt", test)
    took = f"{time.monotonic() - began:4.0f} s"
    named = " ".join(found["culprits"])
    right = found["cause"] == cause and all(each in named for each in culprits)
    right &= not culprits or len(culprits) == len(found["culprits"])
    notes = []
    if cause == "unknown":
        totals.update({"healthy": 1, "healthy with no cause": right})
    else:
        totals.update({"flakes": 1, "right cause": right})
    if found["command"] and cause != "unknown":
        failed = sum(project.run(found["command"]).returncode == 1 for _ in range(COMMAND_RUNS))
        totals["command fails 9 in 10"] += failed >= 0.9 * COMMAND_RUNS
        project.touch()
        unfixed = project.flaketui("verify", test)["fixed"]
        totals.update({"unfixed": 1, "unfixed passed": unfixed})
        notes = [f"command {failed}/{COMMAND_RUNS}", *["UNFIXED PASSED"] * unfixed]
        if fixable:
            project.fix()
            after = project.flaketui("verify", test)
            totals.update({"fixed": 1, "fixed passed": after["fixed"]})
            notes.append(f"fix proven in {after['runs']}" if after["fixed"] else after["summary"])
    print(
        f"{'ok   ' if right else 'WRONG'} {took}  {found['summary']} {'; '.join(notes)}", flush=True
    )
