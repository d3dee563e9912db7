const { defineConfig } = require('@playwright/test');

// Each app's server makes the first attempt of a test lose its race, and the retry win it.
module.exports = (port) => defineConfig({
  testDir: '.',
  outputDir: 'test-results',
  reporter: [['json', { outputFile: 'report.json' }]],
  workers: 1,
  retries: 1,
  timeout: 60_000,
  expect: { timeout: 3000 },
  webServer: { command: 'node server.js', url: `http://127.0.0.1:${port}/health` },
  use: {
    baseURL: `http://127.0.0.1:${port}`,
    actionTimeout: 5000,
    trace: { mode: 'on', screenshots: false },
    launchOptions: {
      executablePath: process.env.CHROMIUM,
      args: ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'],
    },
  },
});
