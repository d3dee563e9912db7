// Takes 1080p pairs in Chromium, and prints pixelmatch's count and CPU time for each.
import fs from 'node:fs';
import { createRequire } from 'node:module';

const [folder, modules, executablePath] = process.argv.slice(2);
const require = createRequire(`${modules}/`);
const { chromium } = require('@playwright/test');
const { PNG } = require('pngjs');
const { default: pixelmatch } = await import(require.resolve('pixelmatch'));

const card = n => `<div><h2>Product ${n}</h2><p>${'Plain words, enough to fill a few lines. '.repeat(4)}</p><button>Add to basket</button></div>`;
const page = (style = '', edit = text => text) => edit(`<style>body { display: grid; grid: auto / repeat(6, 1fr); gap: 16px; font: 16px sans-serif }
  div { padding: 12px; border: 1px solid #ccc; border-radius: 12px; background: linear-gradient(#fff, #eef) }
  button { padding: 8px; border: 0; color: #fff; background: #26c } ${style}</style>${[...Array(24).keys()].map(card).join('')}`);
const changes = {
  same: page(),
  'faint-colour': page('button { background: #2468ce }'),
  'faint-shadow': page('div { box-shadow: 0 0 4px #0001 }'),
  corner: page('div:first-of-type { border-radius: 12.4px }'),
  'one-digit': page('', text => text.replace('Product 7', 'Product 1')),
  'button-colour': page('button { background: #c22 }'),
  'missing-button': page('div:first-of-type button { visibility: hidden }'),
  'shifted-1px': page('body { translate: 0 1px }'),
  dark: page('body { background: #111; color: #eee } div { background: #222 }'),
};

const args = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'];
const browser = await chromium.launch({ executablePath, args });
const tab = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
for (const [name, html] of Object.entries({ baseline: page(), ...changes })) {
  await tab.setContent(html);
  await tab.screenshot({ path: `${folder}/${name}.png` });
}
await browser.close();

for (const name of Object.keys(changes)) {
  let pixels;
  const times = [1, 2, 3].map(() => {
    const start = process.cpuUsage();
    const [one, other] = ['baseline', name].map(each => PNG.sync.read(fs.readFileSync(`${folder}/${each}.png`)));
    const diff = new PNG(one);
    pixels = pixelmatch(one.data, other.data, diff.data, one.width, one.height);
    if (pixels) PNG.sync.write(diff);
    const { user, system } = process.cpuUsage(start);
    return (user + system) / 1e6;
  });
  console.log(JSON.stringify([name, pixels, Math.min(...times)]));
}
