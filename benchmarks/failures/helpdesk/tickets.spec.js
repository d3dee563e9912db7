const { test, expect } = require('./fixtures');

test('solves a ticket', async ({ page }) => {
  await page.goto('/tickets/101');
  await page.getByRole('button', { name: 'Mark solved' }).click();
  await expect(page.locator('#state')).toHaveText('Solved');
});

test('merges duplicates', async ({ page }) => {
  await page.goto('/tickets/101');
  await page.getByRole('button', { name: 'Merge duplicates' }).click();
  await expect(page.getByText('Tickets merged')).toBeVisible();
});

test('writes a reply', async ({ page }) => {
  await page.goto('/tickets/102');
  await page.locator('#reply-body').fill('Please restart the client.');
  await page.getByRole('button', { name: 'Send' }).click();
});

test('shows the subject', async ({ page }) => {
  await page.goto('/tickets/103');
  await expect(page.getByRole('heading', { level: 2 })).toHaveText('Q&A page is blank');
});

test('adds an internal note', async ({ page }) => {
  await page.goto('/tickets/104');
  await page.getByLabel('Internal note').fill('Sent a new link.');
  await page.getByRole('button', { name: 'Save note' }).click();
  await expect(page.getByRole('status')).toHaveText('Note saved');
});

test('marks a ticket as spam', async ({ page }) => {
  await page.goto('/tickets/104');
  await page.getByText('Mark as spam').click();
  await expect(page.getByRole('status')).toHaveText('Moved to spam');
});

test('gives viewers a read-only ticket', async ({ page }) => {
  await page.goto('/tickets/105?as=viewer');
  await expect(page.getByText('Viewing as viewer')).toBeVisible();
  await expect(page.getByRole('button', { name: 'Delete ticket' })).toBeHidden();
});

test('hands a ticket to another team', async ({ page }) => {
  await page.goto('/tickets/106');
  await page.getByLabel('Team').selectOption('Hardware');
});

test('opens a ticket by its number', async ({ page }) => {
  await page.goto('/tickets/48213');
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('Ticket 48213');
});

test('discards a draft', async ({ page }) => {
  await page.goto('/drafts');
  await page.getByRole('button', { name: 'Discard' }).click();
  await expect(page.getByRole('listitem')).toHaveCount(0);
});

test('presets the priority', async ({ page }) => {
  await page.goto('/tickets/new');
  await expect(page.getByLabel('Priority')).toHaveValue('Normal');
});
