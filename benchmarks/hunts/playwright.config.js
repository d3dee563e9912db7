// The benchmark copies this beside each app, with a free port in PORT.
const args = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'];
const port = Number(process.env.PORT);

module.exports = {
  workers: 2,
  retries: 1,
  use: { baseURL: `http://127.0.0.1:${port}`, launchOptions: { executablePath: process.env.CHROMIUM, args } },
  webServer: { command: 'node server.js', port },
};
