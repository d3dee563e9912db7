const { test, expect } = require('./fixtures');

test('adds a label after leaving the color picker', async ({ page }) => {
  await page.goto('/settings/labels');
  await page.getByRole('button', { name: 'Edit colors' }).click();
  await page.getByRole('button', { name: 'Cancel' }).click();
  await expect(page.getByRole('dialog')).toBeHidden();
  await page.getByRole('button', { name: 'New label' }).click();
  await expect(page.getByRole('status')).toHaveText('Label added');
});

test('invites a member', async ({ page }) => {
  await page.goto('/settings/members');
  await page.getByLabel('Email').fill('member@example.test');
  await page.getByRole('button', { name: 'Invite' }).click();
  await expect(page.getByRole('status')).toHaveText('Invitation sent');
});

test('connects a repository', async ({ page }) => {
  await page.goto('/settings/repository');
  const project = { repository: 'product/website' };
  await page.getByLabel('Repository name').fill(project.repo);
  await page.getByRole('button', { name: 'Connect' }).click();
  await expect(page.getByRole('status')).toHaveText('Connected');
});

test('presets the visibility of new boards', async ({ page }) => {
  await page.goto('/settings/defaults');
  await expect(page.getByLabel('Visibility')).toHaveValue('Private');
});
