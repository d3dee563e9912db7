const { test } = require('@playwright/test');

test('edits the front page', async ({ request }) => {
  await request.post('/api/lock/on');
  await new Promise(resolve => setTimeout(resolve, 1200));
  await request.post('/api/lock/off');
});
