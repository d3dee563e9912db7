"""A runner that starts no process, so that the searches, `verify` and `bisect` can be tested fast.

Its suite is the file suite.py in the folder where it runs. That holds `TESTS`, a list of names,
and `trial(setup)`, which says how the test named `victim` does: a message if it fails, None if it
passes, or a whole `Outcome`.
"""

import random
import time
from pathlib import Path
from textwrap import dedent, indent

from flaketui import runners
from flaketui.model import Test
from flaketui.runners import conditions
from flaketui.runners.base import Capabilities, Runner, RunnerError
from flaketui.runners.trials import Case, Leak, Outcome

_CONDITIONS = frozenset(
    {"order", "repeat", "seed", "load", "clock", "network", "parallel", "state"}
)
TESTS = [*(f"t{number}" for number in range(10)), "victim", *(f"t{n}" for n in range(10, 20))]


def write_suite(body, tests=TESTS):
    """In the body, `before` and `beside` hold the names of the setup's other tests."""
    source = (
        f"TESTS = {tests!r}\ndef trial(setup, before, beside):\n{indent(dedent(body), '    ')}\n"
    )
    Path("suite.py").write_text(source)


class FakeRunner(Runner):
    name = "fake"
    programs = usual_command = ("fake",)
    test_name = runners.named("pytest").test_name
    capabilities = Capabilities(_CONDITIONS, cheap_trials=True, longest_delay_ms=2000)
    chance = random.Random(0)

    @classmethod
    def instrument(cls, command):
        pass

    def list_tests(self, known, deadline):
        for title in self._suite()["TESTS"]:
            test = Test.named("suite", title, "pytest")
            self.cases[test.test_id] = Case(test, title, "suite.py")
        return list(self.cases.values())

    def run(self, batch):
        trial, outcomes = self._suite()["trial"], []
        for setup in batch.setups:
            before, beside = (
                [self.cases[e].name for e in ids] for ids in (setup.before, setup.beside)
            )
            outcome = trial(setup, before, beside)
            if not isinstance(outcome, Outcome):
                outcome = Outcome(bool(outcome), message=outcome or None)
            if time.monotonic() > batch.deadline:
                break
            outcome = outcome._replace(draws=True, generators=(Leak("random"),))
            outcomes.append(outcome._replace(requests=("GET /a", "GET /b")))
            if outcome.failed is batch.until:
                break
        return outcomes

    def _suite(self):
        folder = self.launcher.folder
        names = {
            **vars(conditions),
            "Outcome": Outcome,
            "Leak": Leak,
            "chance": self.chance.random,
            "folder": folder,
        }
        try:
            exec((folder / "suite.py").read_text(), names)
        except SyntaxError as error:
            raise RunnerError(str(error)) from None
        return names


def install(monkeypatch):
    """It takes the place of pytest, the runner that a hunt assumes."""
    named = runners.named
    monkeypatch.setattr(FakeRunner, "chance", random.Random(0))
    monkeypatch.setattr(
        runners, "named", lambda name: FakeRunner if name == "pytest" else named(name)
    )
