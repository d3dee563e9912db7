const base = require('@playwright/test');

class Site {
  constructor(page) {
    this.page = page;
    this.output = page.locator('output');
  }

  async open(screen) {
    await this.page.goto(`/${screen}`);
    await this.page.waitForSelector('body[data-shell=up]');
  }

  press(name) {
    return this.page.getByRole('button', { name }).click();
  }

  async settle(ms) {
    await this.page.waitForTimeout(ms);
  }
}

exports.test = base.test.extend({ site: ({ page }, use) => use(new Site(page)) });
exports.expect = base.expect;
