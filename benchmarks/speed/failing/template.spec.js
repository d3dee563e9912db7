// Each test fails in one of the usual ways. The benchmark copies their results into a large report.
const { test, expect } = require('@playwright/test');

const SERVER = 'http://127.0.0.1:45678';
const PAGE = '<h1>Orders</h1><button disabled>SUBJECT</button><ul><li>one</li><li>two</li></ul>';

test.beforeEach(({ page }) => page.setContent(PAGE));

// Real failures come after other steps, through helpers, and often with a soft assertion first.
async function checkRows(page) {
  const rows = [...Array(14).keys()].map(id => ({ id, name: 'SUBJECT', visible: true }));
  const shown = await page.evaluate(rows => rows.map(row => ({ ...row, visible: row.id % 3 > 0 })), rows);
  expect.soft(shown).toEqual(rows);
}

test('passes', async ({ page }) => {
  await expect(page.getByRole('heading')).toHaveText('Orders');
});

test('finds other text', async ({ page }) => {
  await checkRows(page);
  const heading = page.getByRole('heading', { name: 'Orders' });
  await heading.scrollIntoViewIfNeeded();
  await expect(heading).toHaveText('SUBJECT');
});

test('waits for a click', async ({ page }) => {
  await checkRows(page);
  await page.getByRole('button', { name: 'SUBJECT' }).click({ timeout: 700 });
});

test('throws in the page', async ({ page }) => {
  await checkRows(page);
  await page.evaluate(() => window.SUBJECT.render());
});

test('is refused a connection', async ({ page }) => {
  await page.goto(`${SERVER}/SUBJECT`);
});

test('matches two elements', async ({ page }) => {
  await checkRows(page);
  await expect.soft(page.getByRole('listitem')).toHaveCount(3);
  await expect(page.getByRole('listitem'), 'SUBJECT').toBeVisible();
});
