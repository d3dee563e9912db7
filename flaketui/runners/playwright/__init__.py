"""Playwright. flaketui-reporter.cjs is its adapter, and flaketui-hunt.cjs carries out trials."""

import json
import re
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from flaketui.identity.names import steady
from flaketui.model import Test
from flaketui.runners.base import Capabilities, ProjectAdapter, Runner
from flaketui.runners.conditions import ALONE, After, Clock, Delay, Setup, Zone
from flaketui.runners.instrumentation import Instrumentation
from flaketui.runners.patterns import escaped
from flaketui.runners.plans import Line, Plan
from flaketui.runners.playwright import selection
from flaketui.runners.trials import Batch, Case, Command, Outcome
from flaketui.text import TITLE_SEPARATOR
from flaketui.workspace.quarantine_rules import Rule

_REPORTER = Path(__file__).resolve().with_name("flaketui-reporter.cjs")
_INJECTED = _REPORTER.with_name("flaketui-hunt.cjs")
_MOST_NAMED, _MOST_REPEATS = 8, 10
# Every page fails if its server is slow enough, so delays stay well within the project's timeouts.
_LONGEST_DELAY_MS, _EXPECT_TIMEOUT_MS = 2000, 5000
_NO_BROWSER = re.compile(r"browserType\.(launch|connect)\w*: (?!Timeout|Test timeout)")
# The hunt chooses these itself.
_REPLACED = re.compile(
    r"--(project|workers|retries|reporter|repeat-each|shard|output)(=.*)?|-j(.*)"
)


class Playwright(Runner):
    name = "Playwright"
    programs = ("playwright",)
    usual_command = ("npx", "playwright", "test")
    test_name = re.compile(r"\S+\.[cm]?[jt]sx?(:\d+| [›>] )")
    config_files = ("playwright.config.*",)
    project_adapter = ProjectAdapter(
        _REPORTER, "playwright.config", f"reporter: [['list'], ['./{_REPORTER.name}']],"
    )
    selects_tests = reports_agree = True
    # Most configs then refuse a web server that is already running the user's code.
    variables_for_old_code = {"CI": "1"}  # noqa: RUF012
    batches = False

    @classmethod
    def instrument(cls, command: Instrumentation) -> None:
        # Playwright adds this reporter to the configured ones. Someone else's is left in place.
        if not command.variables.get("PW_TEST_REPORTER"):
            command.variables["PW_TEST_REPORTER"] = str(_REPORTER)

    @classmethod
    def select_args(
        cls, rules: Sequence[Rule], exclude: bool, note: Callable[[str], None]
    ) -> list[str]:
        for test in filter(selection.is_set_up, (e.entry.test for e in rules)) if exclude else ():
            note(
                f"{test.file}{TITLE_SEPARATOR}{test.title} still runs if other projects depend "
                "on it: Playwright filters no set-up."
            )
        return selection.arguments(list(map(selection.rule_pattern, rules)), exclude)

    def list_tests(self, known: Test | None, deadline: float) -> list[Case]:
        plan = Plan(self.launcher, {"list": True})
        words = [*self.command, "--list", f"--reporter=null,{_INJECTED}"]
        ended = self.launcher.run(words, plan.variables, deadline)
        self._facts: Line = next(iter(plan.answers()), {"projects": []})
        found = {
            case.test.test_id: case
            for project in self._facts["projects"]
            for case in map(_case_of, project["tests"])
        }
        if not found:
            raise self.could_not_start(ended, "listed no test")
        return list(found.values())

    def aim(self, target: Case, projects: Sequence[str]) -> None:
        having = {
            each["name"]: each
            for each in self._facts["projects"]
            if any(_case_of(test).test.test_id == target.test.test_id for test in each["tests"])
        }
        self.project = project_among(list(having), projects)
        chosen = having[self.project]
        self._listed = {_case_of(each).test.test_id: each for each in chosen["tests"]}
        self.cases = {key: _case_of(each) for key, each in self._listed.items()}
        self.target = self.cases[target.test.test_id]
        expect, whole = chosen.get("expectTimeout") or _EXPECT_TIMEOUT_MS, chosen["timeout"]
        conditions = {"order", "repeat", "load", "clock", "network"}
        if not self._always_has_one_worker():
            conditions.add("parallel")
        self.capabilities = Capabilities(
            frozenset(conditions),
            longest_delay_ms=int(min(_LONGEST_DELAY_MS, expect * 0.6, whole / 4 or expect)),
        )

    def run(self, batch: Batch) -> list[Outcome]:
        setup, own = batch.setups[0], self.target.test.test_id
        trials = 1
        if self.batches and not setup.other_tests and batch.mode != "shown":
            same = len(list(takewhile(lambda each: each == setup, batch.setups)))
            trials = min(same, _MOST_REPEATS) if batch.until is not False else 1
        order = [self._listed[each] for each in (*setup.before, own)]
        clock, delay = setup.get(Clock), setup.get(Delay)
        plan = Plan(self.launcher, {} if batch.mode == "plain" else {
            "project": self.project,
            "order": [[each["file"], each["title"]] for each in order] if setup.before else None,
            "workers": len(setup.beside) + 1 if setup.beside else 0,
            "clock": clock and clock.start,
            "hold": clock and clock.hold,
            "now": time.time_ns() // 10**6,
            "request": delay and delay.request,
            "delay": delay and delay.milliseconds,
        })  # fmt: skip
        shown = batch.mode == "shown"
        words = [*self._words(setup), f"--reporter={'list' if shown else 'dot'},{_INJECTED}"]
        if trials > 1:
            words.append(f"--repeat-each={trials}")
            if batch.until:
                words.append("--max-failures=1")
        if not shown:
            words.append(f"--output={self.launcher.scratch / 'test-results'}")
        if tuple(map(int, re.findall(r"\d+", self._facts["version"])[:2])) >= (1, 50):
            words.append("--update-snapshots=none")
        options = self.launcher.variables.get("NODE_OPTIONS", "")
        variables = {
            **plan.variables,
            "NODE_OPTIONS": f"{options} --require {json.dumps(str(_INJECTED))}".strip(),
            **_variables_for(setup),
        }
        ended = self.launcher.run(words, variables, batch.deadline, setup.load, plan.begun, shown)
        self.exit_code = ended.code or 0
        outcomes = self._outcomes(setup, plan.answers())
        if refusal := next(filter(_NO_BROWSER.search, (e.message or "" for e in outcomes)), None):
            raise self.could_not_start(ended._replace(output=refusal), "did not start a browser")
        if own in setup.before:
            outcomes = outcomes[setup.before.count(own) :]
        if not outcomes and ended.code is not None:
            if setup == ALONE:
                raise self.could_not_start(ended, "did not reach the test")
            return [Outcome(None)]
        return outcomes[:1] + [each for each in outcomes[1:trials] if each.failed is not None]

    def plain(self, setup: Setup) -> Command | None:
        if setup.without(After, Zone) != ALONE or len(setup.before) > _MOST_NAMED:
            return None
        return Command(self._words(setup), _variables_for(setup))

    def _words(self, setup: Setup) -> list[str]:
        own = self.target.test.test_id
        words = [*self._base, *self._selection({*setup.other_tests, own})]
        if self.project and len(self._facts["projects"]) > 1:
            words.append(f"--project={self.project}")
        if own in setup.before:
            words.append(f"--repeat-each={setup.before.count(own) + 1}")
        return [*words, f"--workers={len(setup.beside) + 1}", "--retries=0"]

    def _selection(self, ids: set[str]) -> list[str]:
        """By file and line, and also by title where a line holds other tests."""
        places: dict[str, set[str]] = {}
        partial = {each["path"] for key, each in self._listed.items() if key not in ids}
        for key, each in self._listed.items():
            file = escaped(each["path"].replace("../", "")).replace("\\/", "/").replace("\\.", ".")
            by_line = each["line"] and each["path"] in partial
            places.setdefault(f"{file}:{each['line']}" if by_line else file, set()).add(key)
        chosen = [place for place, held in places.items() if held & ids]
        exact = all(places[place] <= ids for place in chosen)
        # A file's name is a pattern, so cart.spec.js also chooses mini-cart.spec.js.
        paths = {each["path"] for each in self._listed.values()}
        named = {self._listed[key]["path"] for key in ids}
        exact &= not any(one.lower() in other.lower() for one in named for other in paths - {one})
        if exact or len(ids) > 200:
            return chosen
        tests = [case.test for key, case in self.cases.items() if key in ids]
        patterns = [selection.pattern(each.file, each.title) for each in tests]
        return [*chosen, *selection.arguments(patterns, exclude=False)]

    @cached_property
    def _base(self) -> list[str]:
        """The command, less the options that the hunt sets and the files that it names."""
        words: list[str] = []
        start = self.command.index("test") + 1 if "test" in self.command else len(self.command)
        rest = iter(self.command[start:])
        for word in rest:
            if match := _REPLACED.fullmatch(word):
                if not (match[2] or match[3]):
                    next(rest, None)
            elif word.startswith("-") or (words and re.fullmatch(r"--?[\w-]+", words[-1])):
                words.append(word)
        return [*self.command[:start], *words]

    def _outcomes(self, setup: Setup, lines: Sequence[Line]) -> list[Outcome]:
        by_test = defaultdict(list)
        for line in lines:
            if "failed" in line:
                by_test[_address_of(line)].append(line)
        failed = {
            test: next((each["failed"] for each in by_test[_address_of(self._listed[test])]), None)
            for test in setup.other_tests
        }
        # Data comes first: a script or a page that is late seldom races with a test.
        asked = sorted(
            (line for line in lines if "request" in line),
            key=lambda line: {"fetch": 0, "xhr": 0, "document": 2}.get(line["kind"], 1),
        )
        requests = tuple(dict.fromkeys(line["request"] for line in asked))
        return [
            Outcome(
                line["failed"],
                line["seconds"],
                line["message"] or None,
                requests=requests,
                others_not_run=tuple(test for test in failed if failed[test] is None),
                others_failed=tuple(test for test in failed if failed[test]),
            )
            for line in by_test[_address_of(self._listed[self.target.test.test_id])]
        ]

    def _always_has_one_worker(self) -> bool:
        if self._facts["workers"] > 1:
            return False
        config = self._facts.get("configFile")
        text = " ".join([*self.command, Path(config).read_text(errors="replace") if config else ""])
        return bool(re.search(r"(?:\bworkers[:= ]|-j)\s*1\b", text))


def project_among(names: Sequence[str], wanted: Sequence[str]) -> str:
    """A stored name may begin with the one given to `import --project`, as in shop/web/mobile."""
    for each in wanted:
        if fitting := [name for name in names if f"/{each}".endswith(f"/{name}")]:
            return max(fitting, key=len)
    return names[0]


def _variables_for(setup: Setup) -> dict[str, str]:
    return {"TZ": zone.name} if (zone := setup.get(Zone)) else {}


def _address_of(line: Line) -> tuple[str, str, str]:
    return line["project"], line["file"], line["title"]


def _case_of(listed: Line) -> Case:
    test = Test.named(listed["file"], listed["title"], "playwright", listed["path"], listed["line"])
    name = f"{listed['file']}{TITLE_SEPARATOR}{listed['title']}"
    return Case(steady(test), name, listed["path"], listed["parallel"])


RUNNER = Playwright
