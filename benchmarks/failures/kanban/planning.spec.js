const { test, expect } = require('./fixtures');

test('draws the timeline', async ({ page }) => {
  await page.goto('/timeline');
  await expect(page.locator('#chart')).toContainText('Translate the footer');
});

test('states the sprint goal', async ({ page }) => {
  await page.goto('/sprints/current');
  const goal = page.getByTestId('goal').textContent();
  expect(goal).toBe('Ship the pricing page');
});

test('lists recent activity', async ({ page }) => {
  await page.goto('/activity');
  await expect(page.getByText('Card 11 moved to Doing')).toBeVisible();
});

test('imports cards from a spreadsheet', async ({ page }) => {
  await page.goto('/import');
  await page.getByLabel('CSV file').setInputFiles('data/cards.csv');
  await expect(page.getByRole('status')).toHaveText('Import started');
});

test('shows the roadmap', async ({ page }) => {
  await page.goto('/roadmap');
  await expect(page.getByRole('heading', { name: 'First quarter' })).toBeVisible();
});

test('charts the velocity', async ({ page }) => {
  await page.goto('/insights');
  await expect(page.getByRole('heading', { name: 'Velocity' })).toBeVisible();
});

test('stars a board', async ({ page }) => {
  await page.goto('/favorites');
  const star = page.getByRole('button', { name: 'Star Website' });
  await star.click();
  await expect(star).toHaveAttribute('aria-pressed', 'true');
  const response = await page.waitForResponse('**/api/stars');
  expect(response.ok()).toBe(true);
});

test('starts the next sprint', async ({ page, request }) => {
  await expect(await request.post('/api/sprints', { data: { name: 'Sprint 15' } })).toBeOK();
  await page.goto('/sprints/current');
  await expect(page.getByRole('heading', { name: 'Sprint 15' })).toBeVisible();
});
