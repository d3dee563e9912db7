import { expect, test } from '@playwright/test';

test('user login', async ({ page }) => {
  await page.goto('/login');
  await page.getByLabel('Email').fill('sam@shop.example');
  await page.getByLabel('Password').fill('made-up-Lk40');
  await page.getByRole('button', { name: 'Sign in' }).click();
  await page.waitForLoadState('networkidle');
  await expect(page).toHaveURL(/dashboard/, { timeout: 5000 });
});
