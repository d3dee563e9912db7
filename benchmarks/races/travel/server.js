// A Preact app, written after the rules were finished and scored once before any of them changed.
const fs = require('fs');
const http = require('http');
const path = require('path');

const pause = (ms) => new Promise((done) => setTimeout(done, ms));
const preact = path.dirname(require.resolve('preact/package.json'));
const loads = {};
const isFirst = (screen) => loads[screen] === 1;
const waiting = {};
function touched(screen) {
  const gate = (waiting[screen] ??= {});
  gate.promise ??= new Promise((done) => (gate.resolve = done));
  return gate;
}
const untilTouched = (screen, ms) => isFirst(screen) && touched(screen).promise.then(() => pause(ms));

const page = (screen) => `<!doctype html><meta charset="utf-8"><title>Wander</title>
<style>.flash{position:fixed;inset:0 0 auto;height:300px;background:#cfc}</style>
<script type="importmap">{"imports":{"preact":"/lib/preact.js","preact/hooks":"/lib/hooks.js"}}</script>
<header><time></time> <span id="deal"></span> <img src="/logo.png?${Math.random()}" alt=""></header>
<main data-screen="${screen}">${screen === 'guests' ? '<button>Add guest</button><output>1 guests</output>' : ''}</main>
<script>
const log = (what) => fetch('/svc/journal', { method: 'POST', keepalive: true, body: JSON.stringify({ what, screen: '${screen}' }) });
log('open');
for (const type of ['click', 'change', 'input']) addEventListener(type, () => log('touch'), true);
setInterval(() => (document.querySelector('time').textContent = new Date().toLocaleTimeString('en-GB')), 1000);
fetch('/svc/deal').then((r) => r.json()).then((text) => (deal.textContent = text));
setInterval(() => fetch('/svc/presence').then((r) => r.json()), 1300);
setTimeout(() => (document.body.dataset.shell = 'up'), 1200);
import('/build/main.js?${screen}');
</script>`;

let wishlist = ['Kyoto', 'Quito', 'Perth'];
let issued = 0;
const scripts = {
  '/lib/preact.js': () => fs.readFileSync(`${preact}/dist/preact.module.js`),
  '/lib/hooks.js': () => fs.readFileSync(`${preact}/hooks/dist/hooks.module.js`),
  '/build/main.js': async (query) => (query.has('guests') && (await untilTouched('guests', 400)), fs.readFileSync(`${__dirname}/app.mjs`)),
  '/chunks/8312.js': async () => (await untilTouched('currency', 600), "document.querySelector('select').addEventListener('change', () => (document.querySelector('output').textContent = '£70'))"),
  '/vendor/cmp.js': () => (isFirst('home') ? "const d = Object.assign(document.createElement('dialog'), { id: 'privacy', textContent: 'We value your privacy' }); document.body.append(d); d.showModal();" : ''),
};
const services = {
  journal: (_, { what, screen }) => (what === 'touch' && touched(screen).resolve(), { accepted: true }),
  deal: () => pause(200 + Math.random() * 2000).then(() => `${['Nice', 'Baku', 'Faro'][Math.floor(Math.random() * 3)]} on offer`),
  presence: () => pause(Math.random() * 300).then(() => ({ online: Math.floor(Math.random() * 90) })),
  passport: () => ({ ms: isFirst('passport') ? 30_000 : 600 }),
  stays: async (query) => (query.get('page') === '2' && isFirst('hotels') && (await pause(1800)), [`Hotel ${query.get('page')}A`, `Hotel ${query.get('page')}B`]),
  'cities/rome/summary': () => 'Ruins',
  'cities/oslo/summary': () => pause(isFirst('guide') ? 1500 : 0).then(() => 'Fjords'),
  'cities/lima/summary': () => 'Ceviche',
  jobs: () => (issued = Date.now() + (isFirst('tickets') ? 20_000 : 300)),
  'jobs/41': () => ({ done: Date.now() > issued }),
  theme: () => ({ seconds: isFirst('drawer') ? 20 : 0.1 }),
  charges: () => pause(isFirst('pay') ? 10_000 : 0).then(() => ({ id: 7 })),
  i18n: async () => (await untilTouched('traveller', 1200), { locale: 'en' }),
  travellers: (_, { given }) => (given ? `Welcome, ${given}` : 422),
  defaults: async () => (await untilTouched('seats', 500), { cabin: 'Economy' }),
  wishlist: () => (loads.saved > 3 ? (wishlist = ['Kyoto', 'Quito', 'Perth']) : wishlist),
  'wishlist/Quito': () => (wishlist = wishlist.filter((each) => each !== 'Quito')),
  quotes: () => ({ price: '100', tax: 20 }),
  visas: () => (isFirst('visa') ? 502 : 'Not needed'),
};

http.createServer(async (req, res) => {
  const { pathname, searchParams } = new URL(req.url, 'http://127.0.0.1');
  const send = (status, type, body) => res.writeHead(status, { 'content-type': type }).end(body);
  let body = '';
  for await (const chunk of req) body += chunk;
  if (scripts[pathname]) return send(200, 'text/javascript', await scripts[pathname](searchParams));
  if (pathname === '/svc/departures') {
    res.writeHead(200, { 'content-type': 'text/event-stream' }).write('\n');
    return setTimeout(() => res.write('data: Gate B4\n\n'), isFirst('gate') ? 10_000 : 0);
  }
  if (pathname.startsWith('/svc/')) {
    const answer = await services[pathname.slice(5)](searchParams, body && JSON.parse(body));
    return send([422, 502].includes(answer) ? answer : 200, 'application/json', JSON.stringify(answer));
  }
  if (pathname.includes('.')) return send(404, 'text/plain', '');
  const screen = pathname.slice(1);
  loads[screen] = (loads[screen] ?? 0) + 1;
  send(200, 'text/html', page(screen));
}).listen(47413, '127.0.0.1');
