const { test, expect } = require('./fixtures');

test('opens the details of a card', async ({ page }) => {
  await page.goto('/cards');
  await page.getByRole('button', { name: 'Compress hero images' }).click();
  await expect(page.getByRole('dialog')).toBeVisible();
});

test('archives a card', async ({ page }) => {
  await page.goto('/cards/21');
  await page.getByRole('button', { name: 'Archive' }).click();
  await expect(page.getByRole('status')).toHaveText('Card archived');
});

test('edits a description', async ({ page }) => {
  await page.goto('/cards/11');
  const description = page.getByLabel('Description');
  await expect(description).not.toHaveValue('');
  await description.fill('Three plans and a free trial');
  await page.getByRole('button', { name: 'Save' }).click();
  await expect(page.getByRole('status')).toHaveText('Saved');
  await page.reload();
  await expect(description).toHaveValue('Three plans and a free trial');
});

test('ticks a checklist step', async ({ page }) => {
  await page.goto('/cards/26');
  await page.getByRole('checkbox').check();
  await expect(page.getByRole('status')).toHaveText('1 of 3 done');
});

test('posts a comment', async ({ page }) => {
  await page.goto('/cards/12');
  await page.getByLabel('Comment').fill('Ready for review');
  await page.getByRole('button', { name: 'Post' }).click();
  await page.waitForLoadState('networkidle');
  await expect(page.getByRole('listitem')).toHaveText(['Ready for review']);
});

test('shows the label of a card', async ({ page }) => {
  await page.goto('/cards/22');
  await expect(page.locator('.Tag_label__x81Fz')).toHaveText('Marketing');
});

test('attaches a file', async ({ page }) => {
  await page.goto('/cards/25');
  const file = { name: 'brief.txt', mimeType: 'text/plain', buffer: Buffer.from('Launch brief') };
  await page.getByLabel('Attachment').setInputFiles(file);
  await expect(page.getByRole('listitem')).toHaveText('brief.txt');
});

test('sets a due date', async ({ page }) => {
  await page.goto('/cards/13');
  await page.getByLabel('Due date').fill('2027-03-15');
  await page.getByRole('button', { name: 'Set date' }).click();
  await expect(page.getByRole('status')).toHaveText('Due date set');
});

test('duplicates a card', async ({ page }) => {
  await page.goto('/cards/23');
  await page.locator('#duplicate').click();
  await expect(page.getByRole('status')).toHaveText('Card duplicated');
});

test('watches a card', async ({ page }) => {
  await page.goto('/cards/27');
  await page.getByRole('button', { name: 'Watch' }).click();
  await expect(page.getByRole('status')).toHaveText('Watching');
});

test('raises the priority', async ({ page }) => {
  await page.goto('/cards/24');
  await page.getByLabel('Priority').selectOption({ label: 'High' });
  await expect(page.getByLabel('Priority')).toHaveValue('1');
});

test('opens the print view', async ({ page }) => {
  await page.goto('/cards/28');
  await page.getByRole('link', { name: 'Print view' }).click();
  await expect(page).toHaveURL(/\/print$/);
});
