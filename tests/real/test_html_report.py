"""The report in Chromium, and screenshots from Chromium against pixelmatch."""

import json
import shutil

from PIL import Image

from benchmarks import visual
from tests.generated import INCIDENT_ERROR, nightly_history
from tests.real.running import shell
from tests.reports import ONE_RUN, SAMPLE, case, junit, now, write

_HOSTILE = [
    "<script>window.ran = 1</script>",
    '"><img src=x onerror="window.ran = 1">',
    "</summary></details></table></main>{{ 7 * 7 }} &amp;",
]
_FILTERS = [
    "LOGIN user",
    '"s by" !smoke',
    "verdict:flaky,broken !catalogue",
    "class:chronic class:regressed",
    "verdict:stable file:basket",
    "browser:safari card verdict:flaky",
    "browser:chrome card verdict:stable",
    "os:win login",
    "rate:>5% rate:<=25%",
    "lost:>=1,5m flakes:>11",
    "owner:none id:63db",
    "change:broke,worse",
    'error:"toHaveText" !error:window.ran',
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
  for (const more of await page.locator('#tests .more:visible').all()) await more.click();
  for (const name of HOSTILE) await expect(rows(page).filter({ hasText: name })).toHaveCount(1);
  expect(await page.evaluate('window.ran')).toBeUndefined();
  expect(await page.evaluate(() => [...document.images].map(each => each.naturalWidth > 0))).toEqual(Array(9).fill(true));

  await page.getByRole('button', { name: 'Test', exact: true }).first().click();
  await expect(rows(page).first()).toContainText('admin');
  await page.getByRole('button', { name: 'Flakes' }).first().click();
  await expect(rows(page).first()).toContainText('user login');
  await page.getByLabel('Filter the tests').fill('LOGIN user');
  await expect(rows(page)).toHaveCount(1);

  const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await paper();
  await page.getByRole('button', { name: 'Light or dark' }).click();
  expect(await paper()).not.toBe(light);
  expect(trouble).toEqual([]);
});

test('the filter finds what the product finds, and so does its own example', async ({ page }) => {
  await page.goto(url);
  const filter = page.getByLabel('Filter the tests');
  const found = () => page.locator('.tests tbody tr:not([hidden]) a').evaluateAll(links => links.map(link => link.hash.slice(6)).sort());
  for (const [text, ids] of Object.entries(FOUND)) {
    await filter.fill(text);
    expect(await found(), text).toEqual(ids);
  }
  await filter.fill((await filter.getAttribute('placeholder')).replace('Filter: ', ''));
  await expect(rows(page).first()).toContainText('user login');
  await filter.fill('branch:round-* verdict:flaky');
  await expect(page.locator('output')).toContainText("--filter 'branch:round-* verdict:flaky'");
  await expect(rows(page)).toHaveCount(0);
  await filter.fill('webkit');
  await expect(rows(page).filter({ hasText: 'pays by card' })).toHaveCount(1);
  await expect(page.locator('#tests h3:visible').first()).toHaveText(
    new RegExp(`^${await page.locator('.group:visible').first().locator('tbody tr:visible').count()} of \\\\d+ tests`));
  await filter.fill('brwser:webkit');
  await expect(page.locator('output')).toContainText('brwser: is not a key');
  await filter.fill('verdict:flakey');
  await expect(page.locator('output')).toContainText('choose from flaky');
});

test('every link leads somewhere, and a sheet survives a reload', async ({ page }) => {
  await page.goto(url);
  await expect(page.locator('.costliest a').first()).toBeInViewport();
  expect(await page.locator('a[href^="#"]').evaluateAll(links => links.map(link => link.getAttribute('href').slice(1))
    .filter(id => !['top', '-'].includes(id) && !document.getElementById(id)))).toEqual([]);
  await page.locator('#changes').getByText('auth › user login').click();
  await page.reload();
  await expect(page.locator('.sheet:visible')).toContainText('Refresh the session token');
  await page.keyboard.press('Escape');
  await expect(page.locator('.sheet:visible')).toHaveCount(0);
  await page.locator('#legend').scrollIntoViewIfNeeded();
  await expect(page.locator('nav')).toBeInViewport();
});

test('the filter and the theme survive a reload', async ({ page }) => {
  await page.goto(url);
  const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  await page.getByRole('button', { name: 'Light or dark' }).click();
  await page.getByLabel('Filter the tests').fill('LOGIN user');
  const dark = await paper();
  await page.reload();
  expect(await paper()).toBe(dark);
  await expect(page.getByLabel('Filter the tests')).toHaveValue('LOGIN user');
  await expect(rows(page)).toHaveCount(1);
});

test('Back returns to where the reader was, and Tab stays in a dialog', async ({ page }) => {
  await page.goto(url);
  await page.locator('nav').getByText('Tests').click();
  for (const [link, dialog] of [['#slow tbody a', '.sheet'], ['.screen figure a', '.screen']]) {
    await page.locator(link).last().evaluate(each => each.closest('.beyond')?.classList.remove('beyond'));
    // Close-ups are drawn as they come near, so the link's place is noted at the click itself.
    await page.locator(link).last().evaluate(each => { each.onclick = () => { window.place = each.getBoundingClientRect().top; }; });
    await page.locator(link).last().click();
    await expect(page.getByRole('dialog')).toBeVisible();
    for (const key of [...Array(15).fill('Tab'), ...Array(20).fill('Shift+Tab')]) {
      await page.keyboard.press(key);
      await expect(page.locator(`${dialog}:target :focus`)).toHaveCount(1);
    }
    await page.goBack();
    await expect(page.locator(link).last()).toBeFocused();
    expect(Math.abs(await page.locator(link).last().evaluate(each => each.getBoundingClientRect().top - window.place))).toBeLessThan(2);
  }
});

test('a small change is outlined, shown close up, and enlarged', async ({ page }) => {
  await page.goto(`${url}#screens`);
  const card = page.locator('.screen', { hasText: 'wide.png' });
  await expect(card).toContainText('wide.png 18 pixels');
  await expect(card.locator('canvas')).toHaveCount(2);
  await card.getByAltText('actual wide.png').click();
  const image = await card.getByAltText('actual wide.png').boundingBox();
  const box = await card.locator('[data-side=actual] + .outline').boundingBox();
  expect(image.width).toBe(1200);
  expect(Math.hypot(box.x + box.width / 2 - image.x - 803, box.y + box.height / 2 - image.y - 301)).toBeLessThan(12);
});

test.describe(() => {
  test.use({ javaScriptEnabled: false, viewport: { width: 375, height: 700 } });
  test('reads on a phone without JavaScript', async ({ page }) => {
    await page.goto(url);
    await expect(page.locator('.runs').getByText('outage', { exact: true })).toBeVisible();
    const label = cell => getComputedStyle(cell, '::before').content;
    expect(await page.locator('#changes td', { hasText: '→' }).first().evaluate(label)).toContain('From → to');
    await rows(page).getByText('auth › user login').click();
    await expect(page.locator('.sheet:visible')).toContainText('auth.spec.ts');
    await expect(page.locator('.sheet:visible .strips .flaky').last()).toBeInViewport();
    for (const name of await page.locator('.sheet:visible .strips span:not(:empty)').all()) {
      await name.scrollIntoViewIfNeeded();
      await expect(name).toBeInViewport({ ratio: 0.95 });
    }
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
    for folder in ("expected", "actual"):
        image = Image.new("RGB", (1200, 700), "white")
        image.paste("black" if folder == "actual" else "white", (800, 300, 806, 303))
        image.save(write(f"{folder}/wide.png", ""))
    cli("visual", "compare", "actual", "--baseline", "expected", code=1)
    cli("export", "-o", "report.html", "--since", "all")
    found = {
        text: sorted(row["test_id"] for row in cli.rows("tests", "--since=all", "--filter", text))
        for text in _FILTERS
    }
    assert all(found.values())
    spec = _SPEC.replace("HOSTILE", repr(_HOSTILE)).replace("FOUND", json.dumps(found))
    write("e2e/report.spec.js", spec)
    shell("npx playwright test")


_RECOUNT_SPEC = """
const { test, expect } = require('@playwright/test');

test('each filter shows the rows and figures of the export', async ({ page }) => {
  await page.goto('file://' + require('path').resolve('report.html'));
  const shown = () => page.locator('.tests tbody tr:not([hidden])').evaluateAll(rows => Object.fromEntries(rows.map(row => {
    const [name, , counted, , , lost] = row.cells;
    const failures = /failed/.test(counted.textContent) || row.closest('table').tHead.textContent.includes('Failures');
    const [flakes, results] = counted.textContent.split('/').map(each => parseInt(each));
    return [name.firstChild.hash.slice(6), [failures ? 0 : Number((flakes / (results || 1)).toFixed(6)), Number(lost.dataset.n || 0)]];
  })));
  for (const [text, rows] of Object.entries(FOUND)) {
    await page.getByLabel('Filter the tests').fill(text);
    expect(Object.keys(await shown()).sort(), text).toEqual(Object.keys(rows).sort());
    if (text.includes('browser:')) expect(await shown(), text).toEqual(rows);
    await expect(page.locator('output'), text).toHaveText(new RegExp(`^${Object.keys(rows).length} of `));
  }
});
"""


def test_the_reports_filter_agrees_with_the_export(cli, playwright_project):
    nightly_history(seed=7)
    cli("export", "-o", "report.html")
    [incident] = (each for each in cli.rows("incidents") if INCIDENT_ERROR in each["error"])
    scopes = ("", "browser:firefox", "!browser:firefox", "browser:chrome,firefox branch:main")
    terms = ("step", "rate:>20%", "verdict:flaky", "verdict:broken", "verdict:recovered",
             "class:regressed", "failures:>=10 chance:>50%", f"incident:{incident['id']}")  # fmt: skip
    filters = [f"{scope} {term}" for scope in scopes for term in terms]
    filters += ["change:broke", "!change:fixed", 'error:"500ms exceeded"', "browser:webkit"]
    found = {
        text: {
            row["test_id"]: [row["rate"] or 0, row["wasted_ms"] or 0]
            for row in cli.json("export", "tests", "--format", "json", "--filter", text)["rows"]
        }
        for text in filters
    }
    assert found["browser:firefox rate:>20%"].keys() != found[" rate:>20%"].keys()
    write("e2e/recount.spec.js", _RECOUNT_SPEC.replace("FOUND", json.dumps(found)))
    shell("npx playwright test")


def test_verdicts_agree_with_pixelmatch(tmp_path):
    rows = visual.measure(tmp_path)
    assert {bool(row.theirs) for row in rows} == {True, False}
    for row in rows:
        assert bool(row.ours) == bool(row.theirs), row
        assert abs(row.ours - row.theirs) <= row.theirs / 100, row
