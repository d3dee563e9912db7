const assert = require('assert');
const { test, expect } = require('./site');

test('offers ideas', async ({ site }) => {
  await site.open('home');
  await site.press('Explore');
  await expect(site.output).toContainText('ideas');
});

test('moves to the second step', async ({ site, page }) => {
  await site.open('passport');
  await site.press('Store');
  await expect(page.getByRole('alert')).toBeVisible();
  await site.press('Continue');
  await expect(site.output).toHaveText('Step 2');
});

test('brings a friend', async ({ site }) => {
  await site.open('guests');
  await site.press('Add guest');
  await expect(site.output, 'the party grows').toHaveText('2 guests');
});

test('shows pounds', async ({ site, page }) => {
  await site.open('currency');
  await page.getByLabel('Currency').selectOption('GBP');
  await expect(async () => expect(await site.output.textContent()).toBe('£70')).toPass({ timeout: 3000 });
});

test('reaches the third page', async ({ site, page }) => {
  await site.open('hotels');
  const second = page.waitForResponse(/page=2/);
  await site.press('Next');
  await site.press('Next');
  await second;
  await site.settle(500);
  await expect(page.getByRole('listitem').first()).toHaveText('Hotel 3A');
});

test('describes the last choice', async ({ site, page }) => {
  await site.open('guide');
  for (const city of ['oslo', 'lima']) {
    await page.getByLabel('City').selectOption(city);
    await site.settle(150);
  }
  await site.settle(2000);
  assert.strictEqual(await site.output.innerText(), 'Ceviche');
});

test('gets the boarding passes', async ({ site }) => {
  await site.open('tickets');
  await site.press('Issue');
  await site.settle(1500);
  expect(await site.output.innerText()).toMatch(/issued/);
});

test('widens the panel', async ({ site, page }) => {
  await site.open('drawer');
  await site.press('Filters');
  await new Promise((done) => setTimeout(done, 700));
  const box = await page.locator('aside').boundingBox();
  expect(box.width).toBe(300);
});

test('lands on the receipt', async ({ site, page }) => {
  await site.open('pay');
  await site.press('Pay now');
  await page.waitForLoadState();
  await page.screenshot();
  expect(page.url()).toContain('/thanks');
});

test('announces where to board', async ({ site, page }) => {
  await site.open('gate');
  expect(await page.evaluate(() => document.querySelector('output').textContent)).toBe('Gate B4');
});

test('signs a person up', async ({ site, page }) => {
  await site.open('traveller');
  await page.getByLabel('Given name').fill('Noor');
  await page.getByLabel('Family name').fill('Haddad');
  await site.press('Register');
  await expect(site.output).toHaveText('Welcome, Noor');
});

test('upgrades the flight', async ({ site, page }) => {
  await site.open('seats');
  await page.getByLabel('Cabin').selectOption('Business');
  await expect(site.output).toHaveText('Flying Business');
});

test('forgets a place', async ({ site, page }) => {
  await site.open('saved');
  await page.getByRole('listitem').filter({ hasText: 'Quito' }).getByRole('button').click();
  await expect(page.getByRole('listitem')).toHaveCount(2);
});

test('keeps three places', async ({ site, page }) => {
  await site.open('saved');
  await expect(page.getByRole('listitem')).toHaveCount(3);
});

test('adds the tax', async ({ site }) => {
  await site.open('quote');
  await site.press('Quote');
  await site.settle(500);
  expect(await site.output.textContent()).toBe('€120');
});

test('calls the trip off', async ({ site }) => {
  await site.open('cancel');
  await site.press('Cancel trip');
  await expect(site.output).toHaveText('Cancelled');
});

test('needs no paperwork', async ({ site }) => {
  await site.open('visa');
  await site.press('Check visa');
  await site.settle(500);
  expect(await site.output.textContent()).toBe('Not needed');
});
