const { test, expect } = require('@playwright/test');

const at = (name, title, body) => test(title, async ({ page }) => {
  await page.goto(`/${name}`);
  await expect(page.locator('h1')).toContainText('Kim', { timeout: 10_000 });
  await body(page, page.locator('.note'));
});

at('grades', 'edits a subject', async (page, note) => {
  await page.dblclick('text=Maths');
  await expect(note).toHaveText('Editing');
});

at('fees', 'pays by the month', async (page, note) => {
  await page.getByLabel('Instalments').check();
  await expect(note).toHaveText('Monthly');
});

at('rating', 'praises a lesson', async (page, note) => {
  await page.getByText('Five stars').click();
  await expect(note).toHaveText('Rated');
});

at('palette', 'jumps by keyboard', async (page) => {
  await page.keyboard.press('/');
  await page.getByText('Jump to').waitFor();
});

at('enrol', 'joins a class', async (page, note) => {
  await page.getByLabel('Student number').fill('20417');
  await page.getByRole('button').click();
  await expect(note).toHaveText('Enrolled');
});

at('courses', 'narrows the offer', async (page) => {
  await page.getByLabel('Art').check();
  await page.getByLabel('Evening').check();
  await page.waitForTimeout(2000);
  await expect(page.locator('li')).toHaveCount(1);
});

at('canteen', 'orders two helpings', async (page, note) => {
  await page.getByText('More soup').click({ clickCount: 2, delay: 40 });
  await page.waitForTimeout(2000);
  expect(await note.textContent()).toBe('2 bowls');
});

at('library', 'finds a novel', async (page) => {
  await page.getByPlaceholder('Title').fill('du');
  await page.waitForTimeout(1200);
  expect((await page.$$('li')).length).toBe(1);
});

at('teachers', 'picks the last name', async (page, note) => {
  await page.getByText('Z to A').click();
  await page.waitForTimeout(800);
  await page.getByRole('link').first().click();
  await expect(note).toHaveText('Zoe');
});

at('homework', 'goes through what is due', async (page) => {
  const seen = [];
  for (const link of await page.getByRole('link').all()) seen.push(await link.innerText());
  expect(seen).toEqual(['Essay', 'Quiz']);
});

at('lockers', 'shuts the door', async (page) => {
  const button = page.getByRole('button');
  await button.click();
  await expect(button).toBeEnabled();
  await button.hover();
  expect.soft(await button.getAttribute('aria-pressed')).toBe('true');
});

at('faq', 'reads about cars', async (page, note) => {
  await page.getByText('Parking').click();
  await expect(note).toHaveText('Up to date', { timeout: 6000 });
  await expect(page.getByText('Permit')).toBeVisible();
});

at('essay', 'hands work in', async (page, note) => {
  await page.getByRole('textbox').fill('Once upon a time');
  await page.getByText('Hand in').click();
  await expect(note).toHaveText('16 characters');
});

test('moves the year on', async ({ request }) => {
  await expect(await request.put('/rest/v1/settings/term', { data: '"Summer"' })).toBeOK();
});

at('timetable', 'names the term', async (page) => {
  await expect(page.locator('h2')).toHaveText('Spring term');
});

at('average', 'works out the mean', async (page, note) => {
  await page.getByText('Average').click();
  await page.waitForTimeout(500);
  expect(await note.innerText()).toBe('70');
});

at('print', 'makes a file', async (page, note) => {
  await page.getByText('Export').click();
  await expect(note).toHaveText('Ready');
});

at('buses', 'lists the ways home', async (page) => {
  expect(await page.locator('li').count()).toBe(2);
});
