"""`flaketui run` with real Playwright, Jest and Mocha."""

import pytest

from tests.real.conftest import shell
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
        pytest.param({}, "", "--max-failures=1", id="max failures"),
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


@pytest.mark.usefixtures("playwright_project")
def test_jest_is_excused_unless_coverage_or_bail_is_in_play(cli):
    write("package.json", '{"scripts": {"test": "jest --json --outputFile=jest.json"}}')
    write("cart.js", "exports.unused = () => 1;")
    write(
        "cart.test.js",
        "require('./cart'); test('flaky', () => { throw new Error('no'); }); test('fine', () => {});",
    )
    shell("flaketui run -- npm test", code=1)
    shell("flaketui quarantine add flaky --force")
    assert "does not fail the run" in shell("flaketui run -- npm test").stderr
    threshold = """--coverage --coverageThreshold='{"global": {"functions": 100}}'"""
    assert "its output says" in shell(f"flaketui run -- npm test -- {threshold}", code=1).stderr
    assert "no new report" in shell("flaketui run -- npm test -- --bail", code=1).stderr


@pytest.mark.usefixtures("playwright_project")
def test_mocha_exits_with_the_number_of_its_failures():
    write(
        "test/cart.js",
        "for (const name of ['one', 'two']) it(name, () => { throw new Error('no'); });",
    )
    command = "flaketui run -- npx mocha --reporter mocha-junit-reporter"
    shell(command, code=2)
    for name, code in (("one", 2), ("two", 0)):
        shell(f"flaketui quarantine add {name} --force")
        shell(command, code=code)
