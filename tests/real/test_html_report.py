"""The report in Chromium, and screenshots from Chromium against pixelmatch."""

import shutil

from benchmarks import visual
from tests.real.conftest import shell
from tests.reports import ONE_RUN, SAMPLE, case, junit, now, write

_HOSTILE = [
    "<script>window.ran = 1</script>",
    '"><img src=x onerror="window.ran = 1">',
    "</summary></details></table></main>{{ 7 * 7 }} &amp;",
]
_SPEC = """
const { test, expect } = require('@playwright/test');
const url = 'file://' + require('path').resolve('report.html');
const rows = page => page.locator('.tests tbody tr:visible');

test('filters, sorts, and keeps report text as text', async ({ page }) => {
  const trouble = [];
  page.on('console', message => trouble.push(message.text()));
  page.on('pageerror', error => trouble.push(error.message));
  page.on('request', request => request.url() === url || trouble.push(request.url()));
  await page.goto(url);
  for (const name of HOSTILE) await expect(rows(page).filter({ hasText: name })).toHaveCount(1);
  expect(await page.evaluate('window.ran')).toBeUndefined();
  expect(await page.evaluate(() => [...document.images].map(each => each.naturalWidth > 0))).toEqual(Array(6).fill(true));

  await page.getByRole('button', { name: 'Test', exact: true }).first().click();
  await expect(rows(page).first()).toContainText('admin');
  await page.getByRole('button', { name: 'Flakes' }).first().click();
  await expect(rows(page).first()).toContainText('user login');
  await page.getByLabel('Filter the tests').fill('LOGIN user');
  await expect(rows(page)).toHaveCount(1);
  await page.getByLabel('Filter the tests').fill('stable');
  expect(await rows(page).count()).toBeGreaterThan(100);

  const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await paper();
  await page.getByRole('button', { name: 'Light or dark' }).click();
  expect(await paper()).not.toBe(light);
  expect(trouble).toEqual([]);
});

test.describe(() => {
  test.use({ javaScriptEnabled: false, viewport: { width: 375, height: 700 } });
  test('reads on a phone without JavaScript', async ({ page }) => {
    await page.goto(url);
    await rows(page).getByText('auth › user login').click();
    await expect(page.getByText('auth.spec.ts').first()).toBeVisible();
    await expect(page.getByLabel('Filter the tests')).toBeHidden();
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(375);
  });
});
"""


def test_the_report_in_a_browser(cli, playwright_project):
    shutil.copy(SAMPLE, "flaketui.db")
    cases = [case(name, "x", message=name) for name in _HOSTILE]
    cli.add(
        junit("a.xml", *cases, at=now()),
        "--branch",
        _HOSTILE[1],
        "--url",
        f"https://x/{_HOSTILE[1]}",
    )
    cli.add(ONE_RUN)
    cli("export", "-o", "report.html", "--since", "all")
    write("e2e/report.spec.js", _SPEC.replace("HOSTILE", repr(_HOSTILE)))
    shell("npx playwright test")


def test_verdicts_agree_with_pixelmatch(tmp_path):
    rows = visual.measure(tmp_path)
    assert {bool(row.theirs) for row in rows} == {True, False}
    for row in rows:
        assert bool(row.ours) == bool(row.theirs), row
        assert abs(row.ours - row.theirs) <= row.theirs / 100, row
