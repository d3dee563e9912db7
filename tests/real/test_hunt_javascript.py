"""`hunt`, `reproduce`, `verify` and `bisect` with real Jest and Vitest, and no history."""

import json
import os
import time
from pathlib import Path

import pytest

from flaketui import runners
from flaketui.hunt.target import read_reports
from flaketui.runners.conditions import ALONE, After, Clock, Restore, Seed, Setup, Zone
from flaketui.runners.launching import Launcher
from flaketui.runners.trials import Batch, Leak, Timeout
from tests.real.running import HERE, shell
from tests.reports import write

COMMANDS = {"jest": "jest", "vitest": "vitest run --globals"}


class JavaScriptProject:
    """In its sources MOCKER stands for `jest` or `vi`, and LOAD(x) imports a module."""

    def __init__(self, runner, scratch):
        self.name, self._scratch = runner, scratch
        Path("node_modules").symlink_to(HERE / "node_modules")
        self.set_script(COMMANDS[runner])

    def set_script(self, script):
        package = {"scripts": {"test": script}, "devDependencies": {self.name: "*"}}
        write("package.json", json.dumps(package))
        write("flaketui.toml", 'command = "npm test"\n')

    def write(self, file, source):
        mocker, load = ("jest", "require") if self.name == "jest" else ("vi", "await import")
        export = "module.exports =" if self.name == "jest" else "export"
        write(
            file, source.replace("MOCKER", mocker).replace("LOAD", load).replace("EXPORT", export)
        )

    def aim(self, title):
        launcher = Launcher(Path.cwd(), os.environ, self._scratch)
        self.runner = runners.named(self.name)(launcher, ["npm", "test"], read_reports)
        self.runner.sought = title
        cases = self.runner.list_tests(None, time.monotonic() + 120)
        self.runner.aim(next(each for each in cases if each.own_title == title), [])

    def after(self, *titles):
        ids = {each.own_title: key for key, each in self.runner.cases.items()}
        return After(tuple(ids[each] for each in titles))

    def run(self, *setups):
        outcomes, deadline = [], time.monotonic() + 240
        while rest := setups[len(outcomes) :]:
            new = self.runner.run(Batch(rest, "exact", deadline, 240, timeout=Timeout(10, 10)))
            assert new
            outcomes += new
        return outcomes

    def failures(self, *setups):
        return [each.failed for each in self.run(*setups)]


@pytest.fixture(params=COMMANDS)
def project(request, tmp_path_factory):
    return JavaScriptProject(request.param, tmp_path_factory.mktemp("scratch"))


MONEY = """const settings = { currency: 'USD' };
describe('money', () => {
  test('formats dollars', () => { expect(settings.currency).toBe('USD'); });
  test.each([1, 2])('rounds (%i)', () => {});
});
describe('euros', () => {
  test('switches', () => {
    settings.currency = 'EUR';
  });
});
"""


def test_a_later_polluter_is_found_reproduced_bisected_and_its_fix_verified(cli, project, git):
    write(".gitignore", "node_modules\nflaketui.db*\n")
    for number, source in enumerate([MONEY.replace("'EUR'", "'USD'")] * 2 + [MONEY] * 2):
        project.write("money.test.js", f"{source}// {number}\n")
        git("add", "-A")
        git("commit", "-m", f"Commit {number}")
    found = cli.json("hunt", "formats dollars", "--json")
    assert found["cause"] == "order"
    assert [each.replace(" > ", " ") for each in found["culprits"]] == [
        "money.test.js › euros switches"
    ]
    assert found["state"] == [{"name": "settings.currency", "file": "money.test.js", "line": 8}]
    assert "EUR" in (ran := shell(found["command"], code=1)).stdout + ran.stderr
    blamed = cli.json("bisect", "formats dollars", "--good", "HEAD~3", "--json")
    assert blamed["commit"] == shell("git rev-parse HEAD~").stdout.strip()
    project.write("money.test.js", MONEY + "afterEach(() => { settings.currency = 'USD'; });")
    shell(found["command"])
    assert cli.json("verify", "formats dollars", "--json")["fixed"]


def test_a_test_is_stored_under_one_name_by_run_and_by_a_hunt(cli, project):
    project.write(
        "a.test.js",
        """let seen = 0;
        describe('a (b)', () => {
          test('spoils', () => { seen++; });
          test('twin', () => {});
          test('twin', () => expect(seen).toBe(0));
        });""",
    )
    shell("flaketui run -- npm test", code=1)
    [row] = [each for each in cli.rows("tests") if each["failures"]]
    found = cli.json("hunt", row["test_id"], "--json")
    assert (found["cause"], found["same_error"]) == ("order", True)
    assert found["command"].startswith("npm test -- ")
    shell(found["command"], code=1)
    assert len(cli.rows("tests")) == 3
    cli("quarantine", "add", row["test_id"])


def test_only_the_hooks_of_the_chosen_tests_run_and_retries_hide_nothing(project):
    retries = "jest.retryTimes(2);" if project.name == "jest" else ""
    project.set_script(COMMANDS[project.name] + " --retry=2" * (project.name == "vitest"))
    project.write(
        "a.test.js",
        retries
        + """let open = true;
        describe('outer', () => {
          beforeAll(() => { if (!open) { open = true; throw new Error('closed'); } });
          describe('inner', () => { test('it', () => {}); });
        });
        describe('other', () => { beforeAll(() => { open = false; }); test('closes', () => {}); });
        test.skip('idle', () => {});
        test('fails', () => { throw new Error('no'); });""",
    )
    project.aim("it")
    others = project.after("idle", "fails")
    alone, closed, beside = project.run(ALONE, Setup.of(project.after("closes")), Setup.of(others))
    assert (alone.failed, closed.failed, beside.failed) == (False, True, False)
    assert "closed" in closed.message
    assert (beside.others_not_run, beside.others_failed) == (others.tests[:1], others.tests[1:])


def test_a_second_run_meets_the_first_ones_state_but_not_its_snapshots_or_calls(project):
    project.write(
        "a.test.js",
        """const users = [], send = MOCKER.fn();
        test('adds', () => { users.push(1); expect(users).toHaveLength(1); });
        test('sends', () => { send(); expect(send).toHaveBeenCalledTimes(1); expect(1).toMatchSnapshot(); });""",
    )
    shell("npm test")
    for title, fails in (("adds", True), ("sends", False)):
        project.aim(title)
        assert project.failures(ALONE, Setup.of(project.after(title))) == [False, fails]


def test_a_seed_decides_what_is_drawn_on_import_and_in_the_test(project):
    project.write(
        "a.test.js",
        """const early = Math.random();
        test('draws', () => { throw new Error(`${early} ${Math.random()}`); });""",
    )
    project.write("b.test.js", "test('steady', () => expect(1).toBe(1));")
    project.aim("draws")
    outcomes = project.run(*(Setup.of(Seed(each)) for each in (1, 1, 2)), ALONE, ALONE)
    drawn = [each.message.splitlines()[0] for each in outcomes]
    assert (drawn[0], len(set(drawn))) == (drawn[1], 4)
    assert all(each.draws for each in outcomes)
    project.aim("steady")
    assert not project.run(ALONE)[0].draws


def test_the_clock_and_the_zone_reach_imports_and_fake_timers(project):
    project.write(
        "a.test.js",
        """const loaded = new Date();
        test('reads', () => {
          const days = [new Date(), new Date()].map(each => each.getDate());
          MOCKER.useFakeTimers();
          const faked = new Date().getFullYear();
          MOCKER.useRealTimers();
          expect(new Date()).toStrictEqual(expect.any(Date));
          throw new Error([loaded.getFullYear(), ...days, faked, new Date().getFullYear(), loaded.getTimezoneOffset()].join());
        });""",
    )
    project.aim("reads")
    tokyo = Zone("Asia/Tokyo")
    noon, midnight = project.run(
        Setup.of(Clock("2040-05-09T12:00:00"), tokyo),
        Setup.of(Clock("2041-05-09T23:59:59.999", hold=1), tokyo),
    )
    assert "2040,9,9,2040,2040,-540" in noon.message
    assert "2041,9,10,2041,2041,-540" in midnight.message


STORE = """let token = null;
const cache = new Map();
const signIn = () => { token = 'abc'; }, isSignedIn = () => token !== null;
const remember = key => cache.set(key, 1), size = () => cache.size;
const api = { get: () => 'real' };
EXPORT { api, isSignedIn, remember, signIn, size };
"""
LEAKS = {
    "fake timers": ("MOCKER.useFakeTimers()", "'clock' in setTimeout"),
    "process.env.REGION": ("process.env.REGION = 'eu'", "process.env.REGION"),
    "globalThis.flag": ("globalThis.flag = 1", "globalThis.flag"),
    "Math.hypot": ("MOCKER.spyOn(Math, 'hypot').mockReturnValue(5)", "Math.hypot() === 5"),
    "api.get": ("MOCKER.spyOn(store.api, 'get').mockReturnValue(0)", "!store.api.get()"),
    "token": ("store.signIn()", "store.isSignedIn()"),
    "cache": ("store.remember('a')", "store.size()"),
    "send.mock.calls": ("send()", "send.mock.calls.length"),
    "reply.mockImplementation": ("reply.mockReturnValueOnce(1)", "reply()"),
    "items": ("items.push(1)", "items.length"),
}


def test_leaks_are_named_with_their_lines_and_put_back_one_by_one(project):
    project.write("store.js", STORE)
    writes, reads = zip(*LEAKS.values(), strict=True)
    project.write(
        "a.test.js",
        "const store = LOAD('./store.js');\n"
        "const send = MOCKER.fn(), reply = MOCKER.fn();\n"
        "describe('shop', () => {\n"
        "  const items = [];\n"
        "  beforeAll(() => { globalThis.meant = 1; });\n"
        "  test('spoils', async () => {\n"
        + "".join(f"    {each};\n" for each in writes)
        + "    await null;\n"
        "  });\n"
        f"  test('it', () => {{ throw new Error([{', '.join(reads)}].map(e => +!!e).join('')); }});\n"
        "});",
    )
    project.aim("it")
    restoring = [(), *((name,) for name in LEAKS)]
    listed, *restored = project.run(
        *(
            Setup.of(project.after("spoils"), Restore(names, locate=not names))
            for names in restoring
        )
    )
    assert {each[:3] for each in listed.leaks} == {
        (name, "a.test.js", at) for at, name in enumerate(LEAKS, 7)
    }
    for at, outcome in enumerate(restored):
        assert f"Error: {'1' * at}0{'1' * (len(LEAKS) - at - 1)}" in outcome.message


def test_a_file_left_by_another_test_file_is_found_in_a_large_suite(cli, project):
    for number in range(20):
        project.write(f"a/{number}.test.js", f"test('other {number}', () => {{}});")
    start = "const fs = require('fs');\n"
    project.write(
        "a/lock.test.js",
        start + "test('is free', () => expect(fs.existsSync('lock')).toBe(false));",
    )
    project.write(
        "z/job.test.js", start + "test('runs a job', () => fs.writeFileSync('lock', ''));"
    )
    found = cli.json("hunt", "is free", "--json")
    assert (found["cause"], found["culprits"]) == ("order", ["z/job.test.js › runs a job"])
    assert not Path("lock").exists()
    assert found["state"] == [{"name": "./lock", "file": "z/job.test.js", "line": 2}]


@pytest.mark.parametrize("project", ["vitest"], indirect=True)
@pytest.mark.parametrize("pool", ["forks", "threads"])
def test_without_isolation_state_crosses_files_but_not_trials(project, pool):
    project.set_script(f"vitest run --globals --no-isolate --pool={pool}")
    project.write("store.js", STORE)
    start = "import { isSignedIn, signIn } from './store.js';\n"
    project.write("a.test.js", start + "test('it', () => expect(isSignedIn()).toBe(false));")
    project.write("b.test.js", start + "test('signs in', () => { signIn(); });")
    project.aim("it")
    after = project.after("signs in")
    assert project.failures(Setup.of(after), ALONE, Setup.of(after)) == [True, False, True]
    [outcome] = project.run(Setup.of(after, Restore(("token",), locate=True)))
    assert (outcome.failed, outcome.leaks) == (False, (Leak("token", "b.test.js", 2),))


@pytest.mark.parametrize("project", ["vitest"], indirect=True)
def test_a_test_that_skips_itself_has_not_failed(cli, project):
    project.write("a.test.js", "test('it', context => context.skip());")
    assert "is skipped" in cli("hunt", "a.test.js › it", code=2).stderr


@pytest.mark.parametrize("project", ["vitest"], indirect=True)
def test_the_adapters_load_in_an_environment_that_vite_treats_as_a_browser(cli, project):
    write(
        "web.mjs",
        "export default { name: 'web', viteEnvironment: 'client', transformMode: 'web', "
        "setup: () => ({ teardown() {} }) };",
    )
    project.set_script("vitest run --globals --environment=./web.mjs")
    project.write("a.test.js", "test('it', () => {});")
    shell("flaketui run -- npm test")
    assert list(cli.by_title()) == ["it"]
    shell("flaketui reproduce 'a.test.js › it'")


def test_a_test_that_hangs_or_ends_its_process_has_failed(project):
    project.write(
        "a.test.js",
        """let fault;
        test.each(['waits', 'spins', 'dies'])('%s', name => { fault = name; });
        test('it', async () => {
          if (fault === 'waits') await new Promise(() => {});
          while (fault === 'spins');
          if (fault === 'dies') process.kill(process.pid, 'SIGKILL');
        }, 500);""",
    )
    project.aim("it")
    assert project.failures(ALONE) == [False]
    faults = (Setup.of(project.after(each)) for each in ("waits", "spins", "dies"))
    assert project.failures(*faults, ALONE) == [True, True, True, False]


def test_a_script_may_set_node_options_and_a_broken_file_is_reported(cli, project):
    project.set_script(f"NODE_OPTIONS=--no-warnings {COMMANDS[project.name]} --coverage")
    project.write("a.test.js", "test('it', () => expect(new Date().getFullYear()).not.toBe(2040));")
    project.write("b.test.js", "throw new Error('no such table');")
    shell("flaketui reproduce 'a.test.js › it'")
    shell("flaketui reproduce 'a.test.js › it' --clock 2040-06-01T12:00", code=1)
    assert "no such table" in cli("hunt", "missing test", code=2).stderr
    assert not Path("coverage").exists()
