const { test, expect } = require('@playwright/test');

const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
const button = (page, name) => page.getByRole('button', { name });
const out = (page) => page.locator('#out');

async function open(page, name) {
  await page.goto(`/${name}`, { waitUntil: 'domcontentloaded' });
  await expect(page.getByText('Robin')).toBeVisible({ timeout: 15_000 });
}

test('files a letter', async ({ page }) => {
  await open(page, 'spinner');
  await button(page, 'File').click();
  await expect(out(page)).toHaveText('Filed');
});

test('sends a letter', async ({ page }) => {
  await open(page, 'forced');
  await button(page, 'Send').click({ force: true });
  await expect(out(page)).toHaveText('Sent');
});

test('makes text bold', async ({ page }) => {
  await open(page, 'chunk');
  await test.step('format the text', () => button(page, 'Bold').click());
  await expect(page.getByText('Bold on')).toBeVisible();
});

test('shares a document', async ({ page }) => {
  await open(page, 'flags');
  await Promise.all([page.waitForResponse('**/shares'), button(page, 'Share').click()]);
  await expect(out(page)).toHaveText('Shared');
});

test('opens the menu', async ({ page }) => {
  await open(page, 'timer');
  await button(page, 'Menu').click();
  await expect.poll(() => out(page).textContent()).toBe('Open');
});

test('books a room', async ({ page }) => {
  await open(page, 'native');
  await page.getByLabel('Room').fill('Attic');
  await page.getByLabel('Room').press('Enter');
  await expect(out(page)).toHaveText('Booked');
});

test('switches to the archive', async ({ page }) => {
  await open(page, 'tabs');
  await button(page, 'Inbox').click();
  await button(page, 'Archive').click();
  await page.waitForTimeout(1500);
  await expect(out(page)).toHaveText('40 letters');
});

test('looks a person up', async ({ page }) => {
  await open(page, 'graphql');
  await page.getByLabel('Person').fill('an');
  await page.getByLabel('Person').fill('anna');
  await sleep(1500);
  expect(await out(page).innerText()).toBe('Anna');
});

test('uploads a file', async ({ page }) => {
  await open(page, 'upload');
  await button(page, 'Upload').click();
  await sleep(1000);
  const status = await out(page).textContent();
  expect(status).toBe('Uploaded');
});

test('slides the help in', async ({ page }) => {
  await open(page, 'slide');
  await button(page, 'Help').click();
  await page.waitForTimeout(600);
  await expect(page.getByText('Tips')).toBeVisible({ timeout: 300 });
});

test('keeps a draft', async ({ page }) => {
  await open(page, 'draft');
  await page.getByLabel('Note').fill('Buy toner');
  await page.waitForTimeout(800);
  await page.reload();
  await expect(out(page)).toHaveText('Buy toner');
});

test('lists the staff', async ({ page }) => {
  await open(page, 'staff');
  const names = await page.getByRole('listitem').allTextContents();
  expect(names[0].trim()).toBe('Ada');
});

test('agrees to the terms', async ({ page }) => {
  await open(page, 'terms');
  if (await button(page, 'Agree').isVisible()) await button(page, 'Agree').click();
  await expect(out(page)).toHaveText('Agreed');
});

test('turns mail on', async ({ page }) => {
  await open(page, 'alerts');
  await page.getByLabel('Mail me').check();
  await button(page, 'Save').click();
  await expect(out(page)).toHaveText('Mail true');
});

test('renames a folder', async ({ page }) => {
  await open(page, 'menu');
  await button(page, 'More').click();
  await expect(out(page)).toHaveText('Loaded');
  await page.getByRole('link', { name: 'Rename' }).click();
});

test('types a title', async ({ page }) => {
  await open(page, 'remount');
  await page.getByLabel('Title').pressSequentially('Memo');
  await expect(out(page)).toHaveText('Idle');
  await expect(page.getByLabel('Title')).toHaveValue('Memo');
});

test('takes a desk', async ({ request }) => {
  await expect(await request.post('/v2/desks/2/booking')).toBeOK();
});

test('counts the free desks', async ({ page }) => {
  await open(page, 'desks');
  await expect(out(page)).toHaveText('4 free');
});

test('runs a report', async ({ page }) => {
  await open(page, 'report');
  await button(page, 'Run').click();
  await expect(out(page)).toHaveText('Finished');
});

test('shows the holidays', async ({ page }) => {
  await open(page, 'gateway');
  expect(await out(page).textContent()).toBe('12 days');
});

test('draws a ticket', async ({ page }) => {
  await open(page, 'dice');
  expect(await out(page).textContent()).toBe('Ticket 1');
});

test('prints a letter', async ({ page }) => {
  await open(page, 'covered');
  await button(page, 'Print').click();
});

test('signs a letter', async ({ page }) => {
  await open(page, 'dead');
  await button(page, 'Sign').click();
  await expect(out(page)).toHaveText('Signed');
});

test('adds up the hours', async ({ page }) => {
  await open(page, 'sum');
  await page.waitForTimeout(300);
  expect(await out(page).textContent()).toBe('40 hours');
});
