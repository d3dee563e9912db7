"""How often the verdicts are right, beside the rules that other tools use. `make accuracy`."""

import argparse
import os
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from benchmarks import backtest, pull_requests, real_history, simulator
from benchmarks.baselines import baselines
from flaketui.analysis.grid import only
from flaketui.analysis.signatures import signature_of
from flaketui.history.history import History
from flaketui.history.selection import Selection, TestRow
from flaketui.store.database import Store
from flaketui.views.changes import changes
from flaketui.workspace.project import Project

RULES = ("flaketui", "retry or two streaks", "failure rate", "flip rate")
SIMULATIONS = {
    "2 retries": (2, True, False),
    "no retries": (0, True, False),
    "no retries, no commit ids": (0, False, False),
    "ten pull requests to a trunk run, 2 retries": (2, True, True),
    "ten pull requests to a trunk run, no retries": (0, True, True),
}


def everything(store: Store, folder: Path, terms: str = "") -> Selection:
    return Selection.read(History(store, Project(folder)), "all", terms)


def called_flaky(row: TestRow) -> dict[str, bool]:
    """Beside the usual rules, which get the same results, with the same outages left out."""
    rows = list(row.history.grid.rows(row.key))
    trunk = [only(marks, history.on_trunk).translate(None, b" -") for history, marks in rows]
    verdicts = baselines([marks.translate(None, b" -") for _, marks in rows], trunk)
    return {"flaketui": row.assessment.verdict == "flaky", **verdicts}


def score_simulation(seed: int, retries: int, commits: bool, busy: bool = False) -> Counter[str]:
    with tempfile.TemporaryDirectory() as folder, Store.temporary() as store:
        history = simulator.simulate(seed, store, Path(folder), retries, commits, busy)
        return score_history(history, everything(store, Path(folder)), commits)


def score_history(history: simulator.History, selection: Selection, commits: bool) -> Counter[str]:
    score: Counter[str] = Counter()
    found = changes(selection)
    suspects = {
        each.test.title: [commit.id for commit in each.suspects]
        for each in found
        if each.change.kind == "broke"
    }
    outages = {
        int(run.label) for run in selection.history.runs if run.key in selection.history.outages
    }
    # On a branch, and with no evidence against its change, it is only that branch's incident.
    on_branches = (each for each in selection.history.incidents if not each.on_trunk)
    set_apart = outages | {int(run.label) for each in on_branches for run in each.runs}
    score.update(
        {"outages": len(history.outages), "outages found": len(set_apart & history.outages)}
    )
    score["runs"] = len(history.runs)
    score["false outages"] = len(outages - history.outages)
    rows = {row.test.title: row for row in selection.tests}
    changed = {each.test.title for each in found}
    for test in history.tests:
        flaky = test.kind in simulator.FLAKY_KINDS
        if not flaky or test.flaked >= 3:
            _count(score, rows[test.name], flaky)
        if test.kind == "regression" and commits:
            named = suspects.get(test.name, [])
            score["regressions"] += 1
            score["culprits"] += (
                len(named) <= 3 and simulator.main_commit(test.broken.start) in named
            )
        elif test.kind not in (*simulator.CHANGED_KINDS, "flaky in bursts"):
            score["unchanged"] += 1
            score["false changes"] += test.name in changed
    return score


def _count(score: Counter[str], row: TestRow, flaky: bool) -> None:
    """Precision and recall are of one verdict, on one set of tests."""
    score["flaky" if flaky else "not flaky"] += 1
    for rule, called in called_flaky(row).items():
        score[f"{rule} called"] += called
        score[f"{rule} right"] += called and flaky


def score_puppeteer(history: Path, hide_retries: bool) -> Counter[str]:
    with tempfile.TemporaryDirectory() as scratch, Store.temporary() as store:
        real_history.import_puppeteer(history, store, Path(scratch), hide_retries)
        return score_labels(history / "puppeteer-nightly", store, Path(scratch))


def score_labels(folder: Path, store: Store, scratch: Path) -> Counter[str]:
    names = {
        row["test_id"]: (row["file"], row["title"].strip())
        for row in real_history.table(folder / "tests.csv.xz")
    }
    labels = list(real_history.table(folder / "labels.csv.xz"))
    score: Counter[str] = Counter()
    for config in sorted({label["config"] for label in labels}):
        rows = {row.test[1:3]: row for row in everything(store, scratch, f"project:{config}").tests}
        for label in labels:
            row = rows.get(names[label["test_id"]]) if label["config"] == config else None
            if row and label["label"] not in ("unclear", "never_ran"):
                _count(score, row, label["label"] == "flaky")
                if label["label"] == "flaky":
                    score[f"labelled flaky, called {row.assessment.verdict}"] += 1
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
        right, called, flaky = score[f"{rule} right"], score[f"{rule} called"], score["flaky"]
        print(
            f"  {rule:<21} precision {right / max(called, 1):.3f} ({right}/{called})"
            f"  recall {right / flaky:.3f} ({right}/{flaky})"
        )
    for part, whole in (
        ("outages found", "outages"),
        ("false outages", "runs"),
        ("culprits", "regressions"),
        ("false changes", "unchanged"),
    ):
        if score[whole]:
            print(f"  {part}: {score[part]} of {score[whole]} {whole}")
    for name in sorted(name for name in score if name.startswith("labelled")):
        print(f"  {name}: {score[name]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=100)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    for name, options in SIMULATIONS.items() if seeds else ():
        print(f"\nSimulated, {len(seeds)} seeds: {name}")
        _print(sum((score_simulation(seed, *options) for seed in seeds), Counter[str]()))
    if corpus := os.environ.get("FLAKETUI_CORPUS"):
        history = Path(corpus, "history")
        print("\nAgainst model-labelled proxies")
        for name, (precision, recall) in score_signatures(history).items():
            print(f"  signatures, {name}: precision {precision:.3f}  recall {recall:.3f}")
        for hidden in (False, True):
            print(f"\nPuppeteer{', retries hidden' * hidden}")
            _print(score_puppeteer(history, hidden))
        backtest.report(history)
        pull_requests.report(history)
    else:
        print("\nSet FLAKETUI_CORPUS to score the real histories too.")


if __name__ == "__main__":
    main()
