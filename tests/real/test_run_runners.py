"""`flaketui run` with real runners: what is particular to each, beyond the shared table."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.real.running import shell
from tests.releases import SCHEMA_6, release
from tests.reports import write

_SPEC = """const { test, expect } = require('@playwright/test');
test.describe('cart', () => {
  test('flaky', () => { expect(1).toBe(2); });
  test('fine', () => {});
});
"""
_HEAD = _SPEC.partition("\n")[0]


def _quarantine(file, title):
    write("flaketui-quarantine.toml", f'[[test]]\nfile = "{file}"\ntitle = "{title}"\n')


@pytest.fixture
def project(playwright_project):
    write("e2e/cart.spec.js", _SPEC)
    _quarantine("cart.spec.js", "cart › flaky")
    return playwright_project


def test_playwright_passes_but_for_the_quarantined_test(cli, project):
    shell("flaketui init playwright")
    for settings in ("", "reporter: [['list'], ['./flaketui-reporter.cjs']]"):
        project(settings)
        done = shell("flaketui run -- npx playwright test")
        assert "1 failed" in done.stdout
        assert "cart › flaky [quarantined]" in done.stderr
    assert [(run["passed"], run["failed"]) for run in cli.rows("runs")] == [(1, 1)] * 2


@pytest.mark.parametrize(
    ("files", "settings", "flags"),
    [
        pytest.param({"e2e/more.spec.js": _SPEC}, "", "", id="another failure"),
        pytest.param({"e2e/more.spec.js": "require('missing')"}, "", "", id="load error"),
        pytest.param({"e2e/cart.spec.js": _SPEC.replace("expect(1).toBe(2)", "process.kill(process.pid, 'SIGKILL')")}, "", "", id="crashed worker"),
        pytest.param({}, "", "--grep nothing", id="no tests"),
        pytest.param({"e2e/cart.spec.js": _SPEC.replace("describe(", "describe.serial(")}, "", "", id="serial tests left unrun"),
        pytest.param({"e2e/cart.spec.js": _SPEC + "test.afterAll(() => { throw new Error('leak'); });"}, "", "--grep flaky", id="afterAll"),
        pytest.param({"down.js": "module.exports = () => { throw new Error('no'); }"}, "globalTeardown: './down.js'", "", id="global teardown"),
        pytest.param({"cover.js": "module.exports = class { onEnd() { return { status: 'failed' }; } }"}, "reporter: [['list'], ['./cover.js']]", "", id="coverage reporter"),
        pytest.param({"e2e/more.spec.js": _HEAD + "test('retried', ({}, info) => { expect(info.retry).toBe(1); });"}, "retries: 1", "--fail-on-flaky-tests", id="fail on flaky"),
    ],
)  # fmt: skip
def test_playwright_fails_closed(project, files, settings, flags):
    project(settings)
    for name, text in files.items():
        write(name, text)
    shell(f"flaketui run -- npx playwright test {flags}", code=1)


def test_a_reporter_that_the_last_release_wrote_records_nothing_twice(
    cli, project, tmp_path_factory
):
    folder = tmp_path_factory.mktemp("release")
    release(SCHEMA_6, folder)("init", "playwright")
    shutil.copy(folder / "flaketui-reporter.cjs", ".")
    project("reporter: [['list'], ['./flaketui-reporter.cjs']]")
    shell("flaketui run -- npx playwright test")
    shell("npx playwright test", code=1)
    assert [(run["passed"], run["failed"]) for run in cli.rows("runs")] == [(1, 1)] * 2


def test_playwright_runs_the_projects_that_depend_on_a_listed_set_up_test(cli, project):
    write("e2e/later.spec.js", _HEAD + "test('later', () => {});")
    project(
        "reporter: [['junit', { outputFile: 'out.xml' }]], projects: [{ name: 'setup', testMatch: /cart/ },"
        "{ name: 'main', testMatch: /later/, dependencies: ['setup'] }]"
    )
    shell("flaketui run -- npx playwright test")
    assert cli.by_title("results")["later"]["outcome"] == "passed"
    assert 'failures="1"' in Path("out.xml").read_text()


def test_playwright_names_the_test_that_was_running_when_it_was_killed(cli, project):
    kill = (
        "await new Promise(done => setTimeout(done, 500)); process.kill(process.ppid, 'SIGKILL');"
    )
    write("e2e/cart.spec.js", f"{_HEAD} test('hangs', async () => {{ {kill} }});")
    assert shell("flaketui run -- npx playwright test", code=None).returncode != 0
    assert cli.by_title("results")["hangs"]["outcome"] == "failed"


def test_playwright_takes_a_block_or_a_file(cli, project):
    write("e2e/more.spec.js", _SPEC.replace("'cart'", "'cart items'"))
    write("flaketui-quarantine.toml", "")
    shell("flaketui run -- npx playwright test", code=1)
    cli("quarantine", "add", "e2e/cart.spec.js", "--force")
    assert "no test" in cli("quarantine", "add", "e2e/more.spec.js › cart it", code=1).stderr
    shell("flaketui run -- npx playwright test", code=1)
    cli("quarantine", "add", "e2e/more.spec.js › cart items", "--force")
    shell("flaketui run -- npx playwright test")
    write("e2e/other.spec.js", _HEAD + "test('other', () => {});")
    listing = "flaketui quarantine list --format playwright {} | xargs npx playwright test --list"
    assert "Total: 1 test" in shell(listing.format("")).stdout
    assert "Total: 4 tests" in shell(listing.format("--only")).stdout


_CART = """describe('cart', () => {
  test('flaky', () => { BODY });
  test('fine', () => {});
});"""
_THROWS = "throw new Error('no');"
_JEST_JUNIT = '{"jest": {"reporters": ["default", "jest-junit"]}}'


@pytest.fixture
def node(playwright_project):
    write("package.json", "{}")
    write("cart.test.js", _CART.replace("BODY", _THROWS))
    write("flaketui-quarantine.toml", '[[test]]\npath = "cart.test.js"\ngroup = ["cart", "flaky"]')


@pytest.mark.usefixtures("node")
def test_jest_shows_the_failure_and_still_checks_coverage():
    write("package.json", '{"scripts": {"test": "NODE_OPTIONS=--no-warnings jest"}}')
    write("cart.js", "exports.unused = () => 1;")
    write("more.test.js", "require('./cart'); test('more', () => {});")
    assert "1 failed, 2 passed, 3 total" in shell("flaketui run -- npm test").stderr
    threshold = """--coverage --coverageThreshold='{"global": {"functions": 100}}'"""
    done = shell(f"flaketui run -- npm test -- {threshold}", code=1)
    assert "has another reason to fail" in done.stderr


@pytest.mark.usefixtures("node")
def test_jest_excuses_a_listed_tests_snapshot():
    write("cart.test.js", _CART.replace("BODY", "expect(1).toMatchInlineSnapshot(`2`);"))
    shell("flaketui run -- npx jest --ci")


@pytest.mark.usefixtures("node")
def test_jest_keeps_the_names_and_the_entries_that_came_from_jest_junit(cli):
    write("package.json", _JEST_JUNIT)
    shell("npx jest", code=1)
    cli.add("junit.xml", "--run-id", "earlier")
    _quarantine("cart flaky", "cart flaky")
    shell("flaketui run -- npx jest")
    assert [row["results"] for row in cli.rows("tests")] == [2, 2]
    assert 'failures="1"' in Path("junit.xml").read_text()


_ONCE = "if (!globalThis.tried) { globalThis.tried = true; throw new Error('first try'); }"


@pytest.mark.usefixtures("node")
@pytest.mark.parametrize(
    ("head", "command"),
    [
        ("jest.retryTimes(1);", "jest"),
        ("", "vitest run --globals --retry=1"),
        ("const test = it;", "mocha cart.test.js --retries 1"),
    ],
)
def test_a_retry_is_recorded_with_its_error(cli, head, command):
    write("cart.test.js", head + _CART.replace("BODY", _ONCE))
    shell(f"flaketui run -- npx {command}")
    [row] = [each for each in cli.rows("results") if each["outcome"] != "passed"]
    assert [each["status"] for each in row["attempts"]] == ["failed", "passed"]
    assert "first try" in row["attempts"][0]["message"]


@pytest.mark.usefixtures("node")
def test_vitest_shows_the_failure_and_still_checks_coverage(cli):
    done = shell(
        "NO_COLOR=1 flaketui run -- npx vitest run --globals --reporter=default --reporter=junit --outputFile=v.xml"
    )
    assert "1 failed | 1 passed" in done.stdout
    assert 'failures="1"' in Path("v.xml").read_text()
    assert len(cli.rows("results")) == 2
    write("cart.js", "export const unused = () => 1;")
    flags = "--coverage --coverage.include=cart.js --coverage.thresholds.functions=100"
    done = shell(f"flaketui run -- npx vitest run --globals {flags}", code=1)
    assert "does not meet global threshold" in done.stderr


@pytest.mark.usefixtures("node")
@pytest.mark.parametrize("command", ["jest", "vitest run --globals"])
def test_a_failed_hook_beside_a_listed_test_is_not_excused(command):
    hook = f"afterAll(() => {{ {_THROWS} }}); test('fine'"
    write("cart.test.js", _CART.replace("BODY", _THROWS).replace("test('fine'", hook))
    shell(f"flaketui run -- npx {command}", code=1)


@pytest.mark.usefixtures("node")
def test_mocha_excuses_in_its_workers_and_exits_with_the_number_of_other_failures(cli):
    write("cart.test.js", "const test = it;" + _CART.replace("BODY", _THROWS))
    write("more.test.js", "it('more', () => {});")
    shell("flaketui run -- npx mocha --parallel --jobs 2 --bail '*.test.js'")
    assert len(cli.rows("results")) == 3
    write("more.test.js", f"for (const name of ['one', 'two']) it(name, () => {{ {_THROWS} }});")
    shell("flaketui run -- npx mocha '*.test.js'", code=2)


@pytest.mark.parametrize(
    ("helper", "later"),
    [("RSpec.configure { |config| config.fail_fast = true }", "expect(1).to eq 2"), ("", "abort 'no settings'")],
    ids=["fail_fast in the helper", "abort"],
)  # fmt: skip
def test_rspec_goes_on_to_a_later_failure(cli, helper, later):
    write(
        "spec/a_spec.rb",
        f"{helper}\ndescribe('cart') {{ it('flaky') {{ raise 'no' }}; it('later') {{ {later} }} }}",
    )
    _quarantine("spec/a_spec.rb", "cart flaky")
    shell("flaketui run -- rspec", code=1)
    assert [row["outcome"] for row in cli.rows("results")] == ["failed", "failed"]


_WRAPPERS = {
    "make test": {"Makefile": "test:\n\tPYTHONPATH=src python -m pytest\n\ttouch step.ran"},
    "npm test": {"package.json": '{"scripts": {"test": "npm run unit && touch step.ran", "unit": "pytest"}}'},
    "uv run --no-project --offline sh -ec 'pytest; touch step.ran'": {},
    "tox": {
        "tox.ini": "[testenv]\nskip_install = true\nallowlist_externals = *\nset_env = PYTHONPATH = src\n"
        f"commands =\n  {sys.executable} -m pytest\n  touch step.ran"
    },
}  # fmt: skip


@pytest.mark.parametrize("command", _WRAPPERS)
def test_pytests_adapter_loads_behind_another_tool(cli, command):
    for name, text in _WRAPPERS[command].items():
        write(name, text)
    write("test_shop.py", "def test_flaky(): assert False")
    _quarantine("test_shop", "test_flaky")
    shell(f"flaketui run -- {command}")
    assert Path("step.ran").exists()
    assert [row["outcome"] for row in cli.rows("results")] == ["failed"]
