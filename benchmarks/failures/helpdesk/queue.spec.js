const { test, expect } = require('./fixtures');

test('pages through the queue', async ({ page }) => {
  await page.goto('/queue');
  await expect(page.getByRole('listitem')).toHaveCount(3);
  await page.getByRole('button', { name: 'Next page' }).click();
  await expect(page.getByRole('listitem').first()).toHaveText('Password link expired');
});

test('narrows a search', async ({ page }) => {
  await page.goto('/search');
  await page.getByLabel('Search tickets').fill('printer');
  await page.getByLabel('Search tickets').fill('toner');
  await expect(page.getByRole('status')).toHaveText('Searches: 2', { timeout: 3000 });
  await expect(page.getByRole('listitem')).toHaveText(['Printer needs toner']);
});

test('starts a ticket from the inbox', async ({ page }) => {
  await page.goto('/inbox');
  await page.getByRole('button', { name: 'New ticket' }).click();
});

test('lists escalated tickets', async ({ page }) => {
  await page.goto('/escalations');
  await expect(page.locator('//table/tbody/tr[1]/td[2]')).toHaveText('VPN drops every hour');
});

test('shows my tickets', async ({ page }) => {
  await page.goto('/mine');
  await expect(page.getByRole('listitem')).toHaveCount(2);
});

test('counts unassigned tickets', async ({ page }) => {
  await page.goto('/unassigned');
  await page.waitForTimeout(300);
  expect(await page.getByRole('listitem').count()).toBe(4);
});

test('lists overdue tickets', async ({ page }) => {
  await page.goto('/overdue');
  await expect(page.getByRole('listitem')).toHaveCount(3);
});
