const { test, expect } = require('./fixtures');

test('opens the room finder', async ({ page }) => {
  await page.goto('/rooms');
  await expect(page.getByRole('heading', { name: 'Find a room' })).toBeVisible();
});

test('lists every room', async ({ page }) => {
  await page.goto('/rooms');
  await expect(page.getByTestId('room-row')).toHaveCount(3);
});

test('shows the size of the loft', async ({ page }) => {
  await page.goto('/rooms');
  await expect(page.locator('li:contains("Loft") span')).toHaveText('4');
});

test('starts from the room page', async ({ page }) => {
  await page.goto('/rooms/atrium');
  await page.getByRole('button', { name: 'Reserve' }).click();
  await expect(page.getByText('Choose a time')).toBeVisible();
});

test('states the capacity', async ({ page }) => {
  await page.goto('/rooms/atrium');
  expect(await page.locator('#seats').textContent()).toBe(8);
});

test('shows the floor plan', async ({ page }) => {
  await page.goto('/rooms/atrium');
  await page.getByRole('link', { name: 'Floor plan' }).click();
  await expect(page.getByText('Second floor, east wing')).toBeVisible();
});

test('reserves after viewing the photos', async ({ page }) => {
  await page.goto('/rooms/loft');
  await page.getByRole('button', { name: 'Photos' }).click();
  await page.getByRole('button', { name: 'Close' }).click();
  await page.getByRole('button', { name: 'Reserve' }).click();
});

test('lists the equipment', async ({ page }) => {
  await page.goto('/rooms/studio');
  await expect(page.getByText('Projector, whiteboard')).toBeVisible();
});

test('suggests rooms', async ({ page }) => {
  await page.goto('/rooms/suggested');
  await expect(page.getByRole('listitem')).toHaveText(['Atrium', 'Loft', 'Studio']);
});

test('plays the tour', async ({ page, machine }) => {
  await page.goto('/rooms/tour');
  await page.getByText('Roof terrace').waitFor({ timeout: 4000 });
});

test('gives directions', async ({ page }) => {
  await page.goto('/rooms/directions');
  await expect(page.getByRole('heading', { name: 'Getting here' })).toBeVisible();
});
