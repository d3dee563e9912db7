const { test, expect } = require('@playwright/test');
const { FIXED } = require('./fixed');

test('shows the total', async ({ page }) => {
  await page.goto('/');
  if (FIXED) await expect(page.locator('#total')).not.toBeEmpty();
  else await page.waitForTimeout(600);
  expect(await page.textContent('#total')).toBe('16');
});

test('ships today', async ({ page }) => {
  if (FIXED) await page.clock.setFixedTime(new Date(2024, 4, 1, 12));
  await page.goto('/');
  expect(await page.textContent('#day')).toBe('Ships today');
});

test('greets', async ({ page, request }) => {
  if (FIXED) await request.post('/api/banner?text=Welcome');
  await page.goto('/');
  await expect(page.locator('h1')).not.toBeEmpty();
  expect(await page.textContent('h1')).toBe('Welcome');
});
