const { test, expect } = require('./fixtures');

test('looks up an article', async ({ page }) => {
  await page.goto('/articles');
  await page.getByPlaceholder('Search articles').fill('password');
});

test('drafts an article', async ({ page }) => {
  await page.goto('/articles/new');
  await page.getByRole('textbox', { name: 'Article body' }).fill('Hold the power button.');
});

test('publishes an article', async ({ page }) => {
  await page.goto('/articles/12');
  await page.getByRole('button', { name: 'Publish' }).click();
  await expect(page.getByRole('status')).toHaveText('Published');
});

test('rates an article', async ({ page }) => {
  await page.goto('/articles/14');
  await page.getByRole('button', { name: 'Helpful' }).click();
  await page.waitForTimeout(600);
  const response = await page.waitForResponse('**/api/votes');
  expect(response.ok()).toBe(true);
});

test('browses the categories', async ({ page }) => {
  await page.goto('/categories');
  await expect(page.getByText('Accounts, Hardware, Network')).toBeVisible();
});

test('reads the glossary', async ({ page }) => {
  await page.goto('/glossary');
  await expect(page.getByText('Service level')).toBeVisible();
});
