const { test, expect } = require('./fixtures');

test('echoes the chosen day', async ({ page }) => {
  await page.goto('/reserve/date');
  await page.getByLabel('Day').fill('2031-03-14');
  await expect(page.locator('#chosen')).toHaveText('March 14, 2031');
});

test('works out the length', async ({ page }) => {
  await page.goto('/reserve/time');
  await page.getByLabel('Until').fill('10:30');
  await expect(page.locator('#length')).toHaveText('90 minutes');
});

test('continues to the review', async ({ page }) => {
  await page.goto('/reserve/details');
  await page.getByLabel('Meeting title').fill('Planning');
  await page.getByRole('button', { name: 'Continue' }).click();
  await expect(page).toHaveURL(/\/reserve\/review/);
});

test('lands on the new reservation', async ({ page }) => {
  await page.goto('/reserve/review');
  await page.getByRole('button', { name: 'Confirm' }).click();
  await expect(page.getByRole('heading', { name: 'Reservation R-31' })).toBeVisible();
});

test('refuses an overlapping reservation', async ({ request }) => {
  const data = { room: 'Atrium', from: 10, to: 11 };
  const response = await request.post('/v1/reservations', { data });
  expect(response.status()).toBe(409);
});

test('requests catering', async ({ page }) => {
  await page.goto('/reserve/catering');
  await page.getByLabel('Coffee').check();
  await page.getByRole('button', { name: 'Request catering' }).click();
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('Catering requested');
});

test('reserves an evening slot', async ({ page }) => {
  await page.goto('/reserve/evening');
  await page.getByRole('button', { name: 'Reserve 19:00' }).click();
  await expect(page.locator('#flash')).toHaveText('Confirmed');
});

test('mails an invitation', async ({ request }) => {
  await request.post('/v1/invitations', { data: { member: 'Member 9' } });
  const inbox = await request.get('http://127.0.0.1:43159/api/v2/messages');
  expect((await inbox.json()).total).toBe(1);
});
