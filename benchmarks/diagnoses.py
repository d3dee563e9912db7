"""Scores the diagnoses of planted races. `make triage-accuracy`.

Each folder given holds a Playwright report.json, its traces and a truth.json. Each is scored with
both traces, with only the failing ones, and with none.
"""

import json
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.accuracy import everything
from flaketui.ingest import ImportOptions, import_paths
from flaketui.store.database import Store
from flaketui.triage.failures import triage

LEFT_OUT = {"both traces": (), "failing trace": ("*-retry*",), "no trace": ("*.zip",)}


def score(folder: Path, left_out: tuple[str, ...] = (), verbose: bool = False) -> Counter[str]:
    truth = json.loads((folder / "truth.json").read_text())["tests"]
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch, Store.temporary() as store:
        ignore = shutil.ignore_patterns(*left_out)
        copy = Path(shutil.copytree(folder, Path(scratch, "app"), ignore=ignore))
        import_paths(store, [str(copy / "report.json")], ImportOptions(now=0, folder=copy))
        selection = everything(store, copy)
        for row in triage(selection, selection.history.runs[-1]):
            planted = truth.get(row.test.title.rpartition(" › ")[2])
            given = row.diagnosis and row.diagnosis.kind
            if planted is None:
                print(f"  {row.test.title} was not meant to fail")
                continue
            is_race, right = planted["diagnosis"] is not None, given == planted["diagnosis"]
            named = right and is_race and planted["names"] in row.evidence
            counts.update(
                races=is_race, right=is_race and right, named=named,
                wrong=is_race and bool(given) and not right,
                others=not is_race, called_races=not is_race and not right,
            )  # fmt: skip
            if verbose and not (named or (right and not is_race)):
                print(f"  {row.test.title}: {planted['diagnosis']}, called {given}")
                print(f"    {row.evidence}")
    return counts


if __name__ == "__main__":
    for name in sys.argv[1:]:
        for traces, patterns in LEFT_OUT.items():
            found = score(Path(name), patterns, verbose=traces != "no trace")
            print(
                f"{Path(name).name}, {traces}: {found['right']} of {found['races']} races right, "
                f"{found['named']} with the culprit named, {found['wrong']} wrong; "
                f"{found['called_races']} of {found['others']} others called races"
            )
