"""`hunt` and `verify` with Playwright, Jest, Vitest and RSpec."""

import json
import shutil
from pathlib import Path

import pytest

from tests.real.running import HERE, shell
from tests.reports import write

SERVER = """require('http').createServer((request, response) => {
  response.setHeader('content-type', 'text/html');
  response.end(request.url === '/' ? '<script>fetch("/api/cart/42?t=1").then(() => (document.title = "16"))</script>' : '');
}).listen(0, '127.0.0.1')"""


def test_a_slow_request_is_held_back_in_a_project_whose_name_has_a_slash(cli, playwright_project):
    playwright_project("projects: [{ name: 'mobile' }, { name: 'web/mobile' }]")
    write(
        "e2e/cart.spec.js",
        f"""const {{ test, expect }} = require('@playwright/test');
        test('shows the total', async ({{ page }}) => {{
          const server = {SERVER};
          await new Promise(resolve => server.on('listening', resolve));
          await page.goto(`http://127.0.0.1:${{server.address().port}}/`);
          await expect(page).toHaveTitle('16');
        }});""",
    )
    line = "flaketui reproduce 'cart.spec.js › shows the total' --project web/mobile --delay "
    assert "1 passed" in shell(f"{line} 'GET /api/other=60000'").stdout
    assert "[web/mobile]" in shell(f"{line} 'GET /api/cart/*=60000'", code=1).stdout


def test_playwright_is_hunted_for_a_polluter_that_sorts_after_its_victim(cli, playwright_project):
    start = "const { test, expect } = require('@playwright/test');\n"
    write("e2e/a.spec.js", start + "test('greets', () => expect(globalThis.sale).toBe(undefined));")
    write("e2e/b.spec.js", start + "test('sells', () => { globalThis.sale = 1; });")
    found = cli.json("hunt", "a.spec.js › greets", "--json")
    assert (found["cause"], found["culprits"]) == ("order", ["b.spec.js › sells"])
    assert not Path("test-results").exists()
    assert "1 failed" in shell(found["command"], code=1).stdout


TEMPLATES = {
    "outputDirectory": "out",
    "classNameTemplate": "{filename}",
    "titleTemplate": "{title} [{classname}]",
}
JAVASCRIPT = "describe('cart', () => { test('adds (two)', () => expect(SUM).toBe(2)); test('adds', () => {}); });"
MOCHA = "describe('cart', () => { it('adds (two)', () => require('assert').equal(SUM, 2)); it('adds', () => {}); });"
SUITES = {
    "jest": ("cart.test.js", JAVASCRIPT, "npx jest", "out"),
    "vitest": (
        "cart.test.js",
        "import { describe, test, expect } from 'vitest';" + JAVASCRIPT,
        "npx vitest run --reporter=junit --outputFile=out/r.xml",
        "out",
    ),
    "rspec": (
        "spec/cart_spec.rb",
        "RSpec.describe('cart') { subject { SUM }; it { is_expected.to eq 2 }; it { is_expected.to be > 0 } }",
        "rspec -f RspecJunitFormatter -o out/r.xml",
        "out",
    ),
}


@pytest.mark.parametrize("runner", SUITES)
def test_a_runner_with_no_plugin_is_hunted_and_verified_under_its_stored_name(cli, runner):
    if runner == "rspec" and not shutil.which("rspec"):
        pytest.skip("RSpec is not installed")
    file, source, command, reports = SUITES[runner]
    Path("node_modules").symlink_to(HERE / "node_modules")
    write("package.json", json.dumps({"jest": {"reporters": [["jest-junit", TEMPLATES]]}}))
    write(file, source.replace("SUM", "3"))
    shell(command, code=1)
    cli.add(reports)
    [row] = [each for each in cli.rows("tests") if each["failures"]]
    found = cli.json("hunt", row["test_id"], "--json")
    assert found["cause"] == "always"
    shell(found["command"], code=1)
    write(file, source.replace("SUM", "2"))
    shell(found["command"])
    assert cli.json("verify", row["test_id"], "--json")["fixed"]
    assert len(cli.rows("tests")) == 2


@pytest.mark.parametrize(
    ("runner", "command"),
    [
        ("vitest", "npx vitest run --reporter junit --outputFile=v.xml"),
        ("rspec", "rspec --default-path spec spec/other_spec.rb spec/cart_spec.rb"),
        ("mocha", "npx mocha cart.test.js"),
    ],
)
def test_a_hunt_runs_one_test_whatever_else_the_command_names(cli, runner, command):
    file, source, *_ = SUITES.get(runner) or ("cart.test.js", MOCHA)
    Path("node_modules").symlink_to(HERE / "node_modules")
    write("spec/other_spec.rb", "RSpec.describe('other') { it('fails') { raise 'no' } }")
    write(file, source.replace("SUM", "3"))
    shell(f"flaketui run -- {command}", code=1)
    [row] = [each for each in cli.rows("tests") if each["failures"] and "cart" in each["title"]]
    shell(f"flaketui reproduce {row['test_id']} --command '{command}'", code=1)
    write(file, source.replace("SUM", "2"))
    shell(f"flaketui reproduce {row['test_id']} --command '{command}'")


def test_files_are_as_old_as_they_were_when_node_moves_its_clock(playwright_project):
    write("backups/today.sql", "")
    write(
        "e2e/a.spec.js",
        """const { test, expect } = require('@playwright/test');
        const fs = require('fs');
        test('keeps backups', async () => {
          const file = 'backups/today.sql';
          const later = await new Promise(done => fs.stat(file, (_, stats) => done(stats)));
          for (const stats of [fs.statSync(file), await fs.promises.stat(file), later]) {
            expect(stats.mtime.getFullYear()).toBe(2040);
            expect(Math.abs(Date.now() - stats.mtimeMs)).toBeLessThan(600000);
            expect(Math.abs(stats.mtime - stats.mtimeMs)).toBeLessThan(2);
          }
          fs.utimesSync(file, new Date(), new Date());
          expect(fs.statSync(file).mtime.getFullYear()).toBe(2040);
          fs.unlinkSync(file);
        });""",
    )
    shell("flaketui reproduce 'a.spec.js › keeps backups' --clock 2040-06-01T12:00")
    assert Path("backups/today.sql").exists()
