const { test, expect } = require('./fixtures');

test('opens my reservations', async ({ page }) => {
  await page.goto('/my-reservations');
  await expect(page.getByRole('heading', { name: 'My reservations' })).toBeVisible();
  await expect(page).toHaveURL('/my-reservations');
});

test('dates a reservation', async ({ page }) => {
  await page.goto('/account/reservations');
  await expect(page.locator('time')).toHaveText('14/03/2031');
});

test('cancels a reservation', async ({ page }) => {
  await page.goto('/reservations/R-31');
  await page.getByRole('button', { name: 'Cancel reservation' }).click();
  await expect(page.locator('#status')).toHaveText('Cancelled');
});

test('sends a reminder', async ({ request }) => {
  const state = async () => (await (await request.get('/v1/reminders/R-31')).json()).state;
  await expect.poll(state).toBe('sent');
});

test('turns on email reminders', async ({ page }) => {
  await page.goto('/account/alerts');
  await page.getByRole('checkbox', { name: 'Email reminders' }).check();
});

test('remembers the preferred floor', async ({ page }) => {
  await page.goto('/account/floor');
  await page.getByLabel('Preferred floor').fill('3');
  await page.getByRole('button', { name: 'Apply' }).click();
  await page.reload();
  await expect(page.getByLabel('Preferred floor')).toHaveValue('3');
});

test('reads the member profile', async ({ request }) => {
  const headers = { authorization: 'Bearer member-4-2023' };
  await expect(await request.get('/v1/me', { headers })).toBeOK();
});
