const { test, expect } = require('./fixtures');

test('drags a card to Doing', async ({ page }) => {
  await page.goto('/boards/website');
  const doing = page.getByRole('region', { name: 'Doing' });
  await page.getByText('Draft pricing page').dragTo(doing);
  await expect(doing).toContainText('Draft pricing page');
});

test('opens the card composer', async ({ page }) => {
  await page.goto('/boards/brand');
  await page.getByRole('button', { name: 'Add card' }).click();
  await expect(page.getByLabel('Card title')).toBeVisible();
});

test('totals the points of a column', async ({ page }) => {
  await page.goto('/boards/mobile');
  await expect(page.getByTestId('points')).toHaveText('10 points');
});

test('shows the platform board', async ({ page }) => {
  await page.goto('/boards/platform');
  await expect(page.getByRole('heading', { name: 'To do' })).toBeVisible();
});

test('lists the research cards', async ({ page }) => {
  await page.goto('/boards/research');
  await page.waitForTimeout(400);
  expect(await page.getByRole('listitem').count()).toBe(3);
});

test('keeps finished cards in Done', async ({ page }) => {
  await page.goto('/boards/launch');
  await expect(page.getByTestId('column-done')).toContainText('Compress hero images');
});

test('captures an idea', async ({ page }) => {
  await page.goto('/boards/ideas');
  await page.getByLabel('New idea').fill('Dark theme');
  await page.getByRole('button', { name: 'Add' }).click();
  await expect(page.getByText('Dark theme')).toBeVisible();
  await expect(page.getByRole('status')).toHaveText('Board synced', { timeout: 3000 });
  await expect(page.getByText('Dark theme')).toBeVisible();
});

test('filters by keyword', async ({ page }) => {
  await page.goto('/boards/growth');
  await page.getByPlaceholder('Filter cards...').fill('footer');
  await expect(page.getByRole('listitem')).toHaveCount(1);
});

test('holds a column to its limit', async ({ page }) => {
  await page.goto('/boards/support');
  await page.getByRole('button', { name: 'Pull next card' }).click();
  await expect(page.getByRole('status')).toHaveText('Doing is at its limit');
});

test('counts the cards of a column', async ({ page }) => {
  await page.goto('/boards/content');
  expect(await page.getByTestId('column').getAttribute('data-count')).toBe(3);
});

test('shows the operations backlog', async ({ page }) => {
  await page.goto('/boards/ops');
  await expect(page.getByRole('listitem')).toHaveCount(5);
});

test('switches to the calendar', async ({ page }) => {
  await page.goto('/boards/design');
  await page.getByRole('link', { name: 'Calendar' }).click();
  await expect(page.getByRole('heading', { name: 'February' })).toBeVisible();
});
