const { test, expect } = require('./fixtures');

test('opens the reports', async ({ page }) => {
  await page.goto('/reports');
  await expect(page.getByRole('heading', { name: 'Reports' })).toBeVisible();
});

test('lists the macros', async ({ page }) => {
  await page.goto('/macros');
  await expect(page.getByText('Close as duplicate')).toBeVisible();
});

test('signs in with a company account', async ({ page }) => {
  await page.goto('/login');
  await page.getByRole('link', { name: 'Continue with company account' }).click();
  await expect(page.getByLabel('Work email')).toBeVisible();
});

test('adds a team', async ({ page }) => {
  await page.goto('/teams');
  await page.getByLabel('Team name').fill('Hardware');
  await page.getByRole('button', { name: 'Add team' }).click();
  await expect(page.getByRole('status')).toHaveText('Team added');
});

test('sets the webhook channel', async ({ page }) => {
  const webhook = { channelName: 'support-alerts' };
  await page.goto('/webhooks');
  await page.getByLabel('Channel').fill(webhook.channel);
});

test('lists the agents', async ({ page }) => {
  await page.route('**/api/agents', (route) => route.fulfill({ json: [{ name: 'Agent 12' }] }));
  await page.goto('/agents');
  await expect(page.getByRole('listitem')).toHaveText(['Agent 12']);
});

test('exports the audit log', async ({ page }) => {
  await page.goto('/audit');
  await page.getByRole('button', { name: 'Export CSV' }).click();
});
