const { defineConfig } = require('@playwright/test');

module.exports = (baseURL, use = {}) => defineConfig({
  testDir: '.',
  outputDir: 'test-results',
  reporter: [['json', { outputFile: 'report.json' }]],
  retries: 1,
  workers: 2,
  timeout: 10_000,
  expect: { timeout: 1000 },
  webServer: { command: 'node server.js', url: `${baseURL}/health` },
  use: {
    baseURL,
    ...use,
    actionTimeout: 1500,
    navigationTimeout: 4000,
    trace: { mode: 'retain-on-failure', screenshots: false },
    launchOptions: {
      executablePath: process.env.CHROMIUM,
      args: [
        '--disable-gpu',
        '--disable-quic',
        '--disable-background-networking',
        '--disable-component-update',
      ],
    },
  },
});
