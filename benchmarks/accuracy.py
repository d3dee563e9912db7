"""How often the verdicts are right, beside the rules that other tools use. `make accuracy`."""

import argparse
import os
import tempfile
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from benchmarks import real_history, simulator
from flaketui.analysis.signatures import signature_of
from flaketui.store.database import Store
from flaketui.views.changes import changes
from flaketui.views.selection import Selection, TestRow
from flaketui.views.source import Source
from flaketui.workspace.project import Project

RULES = ("flaketui", "failure rate", "flip rate")


def everything(store: Store, folder: Path, terms: str = "") -> Selection:
    return Selection.read(Source(store, Project(folder)), "all", terms)


def called_flaky(row: TestRow) -> dict[str, bool]:
    """The usual rules: 2% to 98% of results not clean; 2% of results unlike the one before."""
    series: dict[object, list[bool]] = {}
    for execution in row.snapshot.executions:
        series.setdefault(execution.environment, []).append(execution.marks[row.key] != ord("."))
    results = sum(map(len, series.values()))
    bad = sum(map(sum, series.values()))
    flips = sum(one != other for each in series.values() for one, other in pairwise(each))
    verdicts = row.found.verdict == "flaky", 0.02 <= bad / results <= 0.98, flips / results >= 0.02
    return dict(zip(RULES, verdicts, strict=True))


def score_simulation(seed: int, retries: int, commits: bool) -> Counter[str]:
    score: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder, Store.temporary() as store:
        history = simulator.simulate(seed, store, Path(folder), retries, commits)
        selection = everything(store, Path(folder))
        found = changes(selection)
        suspects = {
            each.test.title: [commit.id for commit in each.suspects]
            for each in found
            if each.change.kind == "broke"
        }
    outages = {
        int(run.label) for run in selection.snapshot.runs if run.key in selection.snapshot.outages
    }
    score.update({"outages": len(history.outages), "outages found": len(outages & history.outages)})
    score["runs"] = len(history.runs)
    score["false outages"] = len(outages - history.outages)
    rows = {row.test.title: row for row in selection.tests}
    changed = {each.test.title for each in found}
    for test in history.tests:
        flaky = test.kind in simulator.FLAKY_KINDS
        score["to find"] += test.flaked >= 3
        for rule, called in called_flaky(rows[test.name]).items():
            score[f"{rule} called"] += called
            score[f"{rule} right"] += called and flaky
            score[f"{rule} found"] += called and test.flaked >= 3
        if test.kind == "regression" and commits:
            named = suspects.get(test.name, [])
            score["regressions"] += 1
            score["culprits"] += (
                len(named) <= 3 and simulator.main_commit(test.broken.start) in named
            )
        elif test.kind not in simulator.CHANGED_KINDS:
            score["unchanged"] += 1
            score["false changes"] += test.name in changed
    return score


def score_puppeteer(history: Path, hide_retries: bool) -> Counter[str]:
    folder = history / "puppeteer-nightly"
    names = {
        row["test_id"]: (row["file"], row["title"].strip())
        for row in real_history.table(folder / "tests.csv.xz")
    }
    labels = list(real_history.table(folder / "labels.csv.xz"))
    score: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch, Store.temporary() as store:
        real_history.import_puppeteer(history, store, Path(scratch), hide_retries)
        for config in sorted({label["config"] for label in labels}):
            selection = everything(store, Path(scratch), f"project:{config}")
            rows = {row.test[1:3]: row.found for row in selection.tests}
            for label in labels:
                found = rows.get(names[label["test_id"]]) if label["config"] == config else None
                if found and label["label"] == "flaky":
                    score["labelled flaky"] += 1
                    score["show flakes"] += bool(found.flakes)
                    score[f"verdict {found.verdict}"] += 1
                elif found and label["label"] in ("always_fails", "always_passes", "changed_once"):
                    score["labelled not flaky"] += 1
                    score["wrongly flaky"] += found.verdict == "flaky"
        score["outages"] = len(selection.snapshot.outages)
    return score


def pairwise_scores(labelled: Iterable[tuple[str, str]]) -> tuple[float, float]:
    """Precision and recall over all pairs of (label, message)."""
    groups = [(label, signature_of(text).text) for label, text in labelled]

    def pairs(keys: Iterable[object]) -> int:
        return sum(size * (size - 1) // 2 for size in Counter(keys).values())

    both = pairs(groups)
    return both / pairs(each[1] for each in groups), both / pairs(each[0] for each in groups)


def score_signatures(history: Path) -> dict[str, tuple[float, float]]:
    puppeteer = real_history.lines(history / "puppeteer-nightly" / "error-groups.jsonl.xz")
    pulsar = real_history.lines(history / "pulsar-flakes" / "failures.jsonl.xz")
    return {
        "Puppeteer": pairwise_scores(
            (row["group"], row["text"]) for row in puppeteer if row["kind"] != "assertion"
        ),
        "Puppeteer, assertions": pairwise_scores(
            (row["group"], row["text"]) for row in puppeteer if row["kind"] == "assertion"
        ),
        "Pulsar": pairwise_scores((row["site"], row["text"]) for row in pulsar),
    }


def _print(score: Counter[str]) -> None:
    for rule in RULES:
        precision = score[f"{rule} right"] / score[f"{rule} called"]
        recall = score[f"{rule} found"] / score["to find"]
        print(f"  {rule:<13} precision {precision:.3f}  recall {recall:.3f}")
    for part, whole in (
        ("outages found", "outages"),
        ("false outages", "runs"),
        ("culprits", "regressions"),
        ("false changes", "unchanged"),
    ):
        print(f"  {part}: {score[part]} of {score[whole]} {whole}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=100)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    for retries, commits in ((2, True), (0, True), (0, False)) if seeds else ():
        ids = "with commit ids" if commits else "no commit ids"
        print(f"\nSimulated, {len(seeds)} seeds, {retries} retries, {ids}")
        _print(sum((score_simulation(seed, retries, commits) for seed in seeds), Counter[str]()))
    if corpus := os.environ.get("FLAKETUI_CORPUS"):
        history = Path(corpus, "history")
        print("\nAgainst model-labelled proxies")
        for name, (precision, recall) in score_signatures(history).items():
            print(f"  signatures, {name}: precision {precision:.3f}  recall {recall:.3f}")
        for hidden in (False, True):
            print(
                f"  Puppeteer{', retries hidden' * hidden}:", dict(score_puppeteer(history, hidden))
            )
    else:
        print("\nSet FLAKETUI_CORPUS to score the real histories too.")


if __name__ == "__main__":
    main()
