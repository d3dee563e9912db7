"""Scores triage on failures with planted causes. `make triage-accuracy`.

Each folder given holds a Playwright report.json, its traces and a labels.json.
"""

import json
import sys
from collections import Counter
from pathlib import Path

from benchmarks.accuracy import everything
from flaketui.ingest import ImportOptions, import_paths
from flaketui.store.database import Store
from flaketui.triage.failures import NEEDS_REVIEW, triage


def score(folder: Path, verbose: bool = False) -> Counter[str]:
    truth = {
        each["title"]: each["label"]
        for each in json.loads((folder / "labels.json").read_text())["tests"]
    }
    counts: Counter[str] = Counter()
    with Store.temporary() as store:
        import_paths(store, [str(folder / "report.json")], ImportOptions(now=0, folder=folder))
        selection = everything(store, folder)
        for row in triage(selection, selection.history.runs[-1]):
            planted, given = truth[row.test.title.rpartition(" › ")[2]], row.label != NEEDS_REVIEW
            counts["failures"] += 1
            counts["given"] += given
            counts["right"] += given and row.label == planted
            counts["clear"] += planted != NEEDS_REVIEW
            counts["clear and given"] += given and planted != NEEDS_REVIEW
            counts["bugs called infrastructure"] += (planted, row.label) == (
                "actual_bug",
                "flaky_infrastructure",
            )
            if verbose and row.label != planted:
                print(f"  {row.test.title}: {planted}, called {row.label} ({row.confidence})")
                print(f"    {row.evidence}")
    return counts


if __name__ == "__main__":
    for name in sys.argv[1:]:
        found = score(Path(name), verbose=True)
        print(
            f"{Path(name).name}: {found['right']} of {found['given']} labels right; "
            f"{found['clear and given']} of {found['clear']} clear cases labelled; "
            f"{found['bugs called infrastructure']} bugs called infrastructure"
        )
