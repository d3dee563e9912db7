"""Is the cause right, does the command fail, and does `verify` tell fixed from unfixed?"""

import json
import time
from collections import Counter

from benchmarks.hunts.projects import HERE, Project

COMMAND_RUNS = 10
BUDGET = "5m"


def planted(scratch, only):
    totals = Counter()
    for labels in sorted(HERE.glob("planted/*/labels.json")):
        for number, (test, label) in enumerate(json.loads(labels.read_text()).items()):
            if only in f"{labels.parent.name}/{test}":
                folder = scratch / f"{labels.parent.name}-{number}"
                _score(Project.copy_of(labels.parent, folder), test, label, totals)
    return totals


def _score(project, test, label, totals):
    cause, *culprits = label
    began = time.monotonic()
    found = project.flaketui("hunt", test, "--budget", BUDGET)
    took = f"{time.monotonic() - began:4.0f} s"
    named = " ".join(found["culprits"])
    right = found["cause"] in cause.split() and all(each in named for each in culprits)
    right &= not culprits or len(culprits) == len(found["culprits"])
    notes = []
    if cause == "unknown":
        totals.update({"healthy": 1, "healthy with no cause": right})
    else:
        totals.update({"flakes": 1, "right cause": right})
    if found["command"] and cause != "unknown":
        failed = sum(project.run(found["command"]).returncode == 1 for _ in range(COMMAND_RUNS))
        totals["command fails 9 in 10"] += failed >= 0.9 * COMMAND_RUNS
        totals["patched"] += bool(found["patch"])
        project.touch()
        unfixed = project.flaketui("verify", test)["fixed"]
        totals.update({"unfixed": 1, "unfixed passed": unfixed})
        notes = [f"command {failed}/{COMMAND_RUNS}", *["UNFIXED PASSED"] * unfixed]
        project.fix()
        after = project.flaketui("verify", test)
        totals.update({"fixed": 1, "fixed passed": after["fixed"]})
        notes.append(f"fix proven in {after['runs']}" if after["fixed"] else after["summary"])
    print(
        f"{'ok   ' if right else 'WRONG'} {took}  {found['summary']} {'; '.join(notes)}", flush=True
    )
