"""Does each constant of the model matter? Scores it far lower and far higher, one at a time.

For each value it prints the measures that moved. The histories are imported once.
"""

import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks import accuracy, backtest, real_history, simulator
from flaketui.analysis import rates
from flaketui.analysis.assess import REMEMBERED, assess
from flaketui.analysis.evidence import weigh
from flaketui.analysis.grid import Grid
from flaketui.history.history import History
from flaketui.model import Test
from flaketui.store.database import Store

TRIED = {
    "BREAKS": (0.0001, 0.03),
    "MENDED_SOON": (0.02, 0.7),
    "SETTLES_IN": (0.002, 0.5),
    "MENDED_LATE": (0.0003, 0.1),
    "STARTS_FLAKING": (0.00002, 0.05),
    "STOPS_FLAKING": (0.0001, 0.1),
    "DRIFTS": (0, 0.15),
    "LEAPS": (0.00002, 0.05),
    "BAD_PUSH": (0.00001, 0.1),
    "BAD_COMMIT": (0.00001, 0.3),
    "MIN_JUMP": (0.02, 0.98),
    "LASTING_RUNS": (2, 20),
    "UNLIKELY": (0.0001, 0.5),
    "OVERNIGHT": (0, 10**12),
    "INHERITED_FOR": (0, 10**12),
    "STILL_FAILING": (0.001, 0.9),
    "MIN_CLEAN": (5, 100),
    "LONGEST_PAUSE": (0, 1000),
    "SURE": (0.2, 0.999),
    "VISIBLE": (0, 0.9),
    "BEYOND_DOUBT": (0.8, 2),
}


@contextmanager
def constant(name: str, value: float) -> Iterator[None]:
    with ExitStack() as stack:
        for path, module in list(sys.modules.items()):
            if path.startswith("flaketui.analysis.") and name in vars(module):
                stack.enter_context(patch.object(module, name, value))
        chance, share = rates._likelihoods()
        rises = rates.RATES - rates.RATES[:, None] >= rates.MIN_JUMP
        tables = {"_JUMPS": rates._jumps(), "_CHANCE": chance, "_FLAKE_SHARE": share}
        stack.enter_context(patch.multiple(rates, _RISES=rises, **tables))
        yield


def answers_before(
    whole: History, tests: dict[int, Test], cut: int, browser: str
) -> backtest.Answers:
    runs = whole.runs[:cut]
    horizon = runs[-1].ordered_at - REMEMBERED

    def since(start: int) -> Grid:
        executions = [
            each
            for each in whole.grid.executions
            if each.environment.browser == browser
            and start <= each.run.ordered_at <= runs[-1].ordered_at
        ]
        return Grid([run for run in runs if run.ordered_at >= start], executions, whole.grid.trunk)

    known = since(0)
    return assess(since(horizon), known, weigh(known, {}, {}, tests), tests, horizon), {}


def main() -> None:
    if not (corpus := os.environ.get("FLAKETUI_CORPUS")):
        sys.exit("Set FLAKETUI_CORPUS to the folder of public histories.")
    table = backtest.load(Path(corpus, "history"))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        nightly, puppeteer, *stores = (stack.enter_context(Store.temporary()) for _ in range(4))
        backtest.import_nights(table, range(backtest.cuts(table)[-1]), nightly, folder)
        whole = accuracy.everything(nightly, folder).history
        failing = {each.key: each.test for each in whole.assessments if each.failures}
        real_history.import_puppeteer(Path(corpus, "history"), puppeteer, folder)
        labels = Path(corpus, "history", "puppeteer-nightly")
        planted = [
            (simulator.simulate(100, store, folder, 0, True, busy), store)
            for store, busy in zip(stores, (False, True), strict=True)
        ]

        def errors() -> dict[str, float]:
            real, simulated = Counter[tuple[str, str]](), Counter[str]()
            for cut in backtest.cuts(table):
                ask = partial(answers_before, whole, failing, cut)
                real.update(backtest.tally(backtest.cases_at(table, cut, ask)))
            for history, store in planted:
                simulated += accuracy.score_history(
                    history, accuracy.everything(store, folder), True
                )
            measures = (name for name, part in real if part == "asked" and ", by" not in name)
            return {
                **{f"wrong {name}": real[name, "asked"] - real[name, "right"] for name in measures},
                "Brier": round(real["Brier", "model"] / real["Brier", "baseline"], 2),
                "false flaky": simulated["flaketui called"] - simulated["flaketui right"],
                "missed flaky": simulated["flaky"] - simulated["flaketui right"],
                "missed culprits": simulated["regressions"] - simulated["culprits"],
                "false changes": simulated["false changes"],
                "found in Puppeteer": accuracy.score_labels(labels, puppeteer, folder)[
                    "flaketui right"
                ],
            }

        print("As set:", usual := errors())
        for name, values in TRIED.items():
            for value in values:
                with constant(name, value):
                    moved = {key: each for key, each in errors().items() if each != usual.get(key)}
                print(f"{name} = {value}:", moved or "no change", flush=True)


if __name__ == "__main__":
    main()
