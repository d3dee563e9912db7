const base = require('@playwright/test');

exports.test = base.test.extend({
  // Every test tells the server which attempt it is on, so that passing faults are deterministic.
  context: async ({ context, baseURL }, use, testInfo) => {
    await context.addCookies([{ name: 'visit', value: String(testInfo.retry), url: baseURL }]);
    await use(context);
  },

  // Stands in for the machine: on the first attempt, kills the browser that this worker launched.
  machine: async ({ browser, page }, use, testInfo) => {
    const cdp = await browser.newBrowserCDPSession();
    const { processInfo } = await cdp.send('SystemInfo.getProcessInfo');
    const { id } = processInfo.find((info) => info.type === 'browser');
    if (testInfo.retry === 0) page.once('load', () => setTimeout(() => process.kill(id, 'SIGKILL'), 300));
    await use();
  },
});
exports.expect = base.expect;
