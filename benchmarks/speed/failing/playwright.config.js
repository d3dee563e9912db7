const config = require('../../failures/config')('http://127.0.0.1:1', { screenshot: 'only-on-failure' });

module.exports = { ...config, webServer: undefined, retries: 0, expect: { timeout: 300 }, reporter: [['json']] };
