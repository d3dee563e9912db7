const base = require('@playwright/test');

// Every test tells the server which attempt it is on, so that passing faults are deterministic.
exports.test = base.test.extend({
  context: async ({ context, baseURL }, use, testInfo) => {
    await context.addCookies([{ name: 'visit', value: String(testInfo.retry), url: baseURL }]);
    await use(context);
  },
});
exports.expect = base.expect;
