const { test, expect } = require('./fixtures');

test('moves forward a month', async ({ page }) => {
  await page.goto('/calendar');
  await page.getByRole('button', { name: 'Forward one month' }).click();
  await expect(page.getByText('April 2031')).toBeVisible();
});

test('shows the free slots', async ({ page }) => {
  await page.goto('/calendar/day');
  await expect(page.locator('#slots')).toHaveText('13:00, 14:00');
});

test('selects a slot in the week', async ({ page }) => {
  await page.goto('/calendar/week');
  const slot = await page.$('#grid button');
  await page.waitForTimeout(1500);
  await slot.click();
  await expect(page.getByText('Slot selected')).toBeVisible();
});

test('syncs a connected calendar', async ({ page }) => {
  await page.goto('/calendar/sync');
  await page.getByRole('button', { name: 'Sync now' }).click();
  await expect(page.locator('#flash')).toHaveText('Up to date');
});

test('previews a weekly series', async ({ page }) => {
  await page.goto('/calendar/repeat');
  await page.getByRole('button', { name: 'Preview dates' }).click();
  await expect(page.getByText('4 dates')).toBeVisible();
});
