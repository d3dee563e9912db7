const { test, expect } = require('@playwright/test');

test('announces a sale', async ({ request }) => {
  expect((await request.post('/api/banner?text=Sale')).ok()).toBe(true);
});
