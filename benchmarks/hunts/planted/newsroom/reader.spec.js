const { test, expect } = require('@playwright/test');
const { FIXED } = require('./fixed');

test.describe('search', () => {
  test('shows the latest hits', async ({ page }) => {
    await page.goto(FIXED ? '/?latest' : '/');
    await expect(page).toHaveTitle('done');
    expect(await page.textContent('#hits')).toBe('tennis');
  });
});

test('subscribes', async ({ request }) => {
  const name = FIXED ? `ada${process.pid}` : 'ada';
  expect(await (await request.post(`/api/subscribe/${name}`)).text()).toBe('true');
});

test('publishes', async ({ request }) => {
  await new Promise(resolve => setTimeout(resolve, 400));
  expect(await (await request.post(`/api/publish/${FIXED ? 'own' : 'shared'}`)).text()).toBe('true');
});

test('healthy about page', async ({ page }) => {
  await page.goto('/about');
  await expect(page.locator('h1')).toHaveText('About');
});
