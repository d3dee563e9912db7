// The races of the shop app in other shapes, and flakes and bugs that only look like them.
const http = require('http');

const pause = (ms) => new Promise((done) => setTimeout(done, ms));
const visits = {};
const cold = (page) => visits[page] === 1;
const late = (page, ms, value) => pause(cold(page) ? ms : 0).then(() => value);
const gates = {};
function gate(name) {
  if (!gates[name]) {
    let open;
    gates[name] = Object.assign(new Promise((done) => (open = done)), { open });
  }
  return gates[name];
}
// On the first visit, held until a moment after the test's first input.
const afterInput = (page, ms, value) => (cold(page) ? gate(page).then(() => pause(ms)).then(() => value) : value);

const layout = (body) => `<!doctype html><title>Office</title>
<style>.veil{position:fixed;inset:0;background:#0003}</style>
<script>
const $ = (s) => document.querySelector(s);
const say = (text) => ($('#out').textContent = text);
const xhr = (method, path, body) => new Promise((done, fail) => {
  const request = new XMLHttpRequest();
  request.open(method, '/v2/' + path);
  request.onload = () => (request.status < 400 ? done(JSON.parse(request.responseText)) : fail(new Error(request.status)));
  request.send(body && JSON.stringify(body));
});
for (const type of ['click', 'input']) addEventListener(type, () => navigator.sendBeacon('/e?page=' + location.pathname.slice(1)));
setInterval(() => xhr('GET', 'unread?t=' + Date.now()).then((n) => ($('#unread').textContent = n + ' unread')), 700);
xhr('GET', 'weather').then((w) => ($('#weather').textContent = w));
xhr('GET', 'session').then((name) => ($('#who').textContent = name));
</script><nav><b id="who"></b> <i id="unread"></i> <i id="weather"></i></nav><main>${body}<p id="out"></p></main>`;
const onInput = (script) => `addEventListener('input', () => setTimeout(() => { ${script} }, 700), { once: true });`;

const pages = {
  spinner: (c) => `<button onclick="say('Filed')">File</button>${c ? '<div class="veil" data-testid="busy"><span>Working</span></div>' : ''}`,
  forced: (c) => `<button onclick="say('Sent')">Send</button>${c ? '<div class="veil modal-backdrop"></div>' : ''}`,
  chunk: () => `<button id="b">Bold</button><script type="module">import('/assets/editor-4f9a1c.js')</script>`,
  flags: () => `<button id="b">Share</button><script>xhr('GET', 'flags').then(() => ($('#b').onclick = () => xhr('POST', 'shares').then(() => say('Shared'))))</script>`,
  timer: (c) => `<button id="b">Menu</button><script>setTimeout(() => ($('#b').onclick = () => say('Open')), ${c ? 20000 : 0})</script>`,
  native: () => `<form><input name="room" aria-label="Room"><button>Book</button></form><script async src="/assets/form.js?${Date.now()}"></script>`,
  tabs: () => `<button onclick="xhr('GET', 'inbox').then(say)">Inbox</button><button onclick="xhr('GET', 'archive').then(say)">Archive</button>`,
  graphql: () => `<input aria-label="Person" oninput="xhr('POST', 'graphql', { operationName: 'People', variables: { q: this.value } }).then(say)">`,
  upload: () => `<button onclick="say('Uploading…'); xhr('PUT', 'files/7').then(() => say('Uploaded'))">Upload</button>`,
  slide: (c) => `<button onclick="setTimeout(() => ($('aside').hidden = false), ${c ? 9000 : 10})">Help</button><aside hidden>Tips</aside>`,
  draft: () => `<textarea aria-label="Note" oninput="xhr('PUT', 'draft', this.value)"></textarea><script>xhr('GET', 'draft').then(say)</script>`,
  staff: () => `<ul></ul><script>xhr('GET', 'staff').then((s) => ($('ul').innerHTML = s.map((x) => '<li>' + x).join('')))</script>`,
  terms: (c) => `<button id="ok" hidden onclick="this.remove(); say('Agreed')">Agree</button><script>setTimeout(() => ($('#ok').hidden = false), ${c ? 9000 : 0})</script>`,
  alerts: () => `<div id="f"><label><input type="checkbox"> Mail me</label></div><button id="b" disabled onclick="say('Mail ' + $('input').checked)">Save</button>
    <script>xhr('GET', 'preferences').then(() => { $('#f').innerHTML += ''; $('#b').disabled = false; })</script>`,
  menu: () => `<div id="f"><button aria-expanded="false" onclick="this.ariaExpanded = true; this.after(Object.assign(document.createElement('a'), { href: '#', textContent: 'Rename' }))">More</button></div>
    <script>const html = $('#f').innerHTML; xhr('GET', 'folders').then(() => { $('#f').innerHTML = html; say('Loaded'); })</script>`,
  remount: (c) => `<div id="f"><input aria-label="Title"></div><script>${onInput(`${c ? "$('#f').innerHTML += '';" : ''} say('Idle')`)}</script>`,
  desks: () => `<script>xhr('GET', 'desks').then((d) => say(d + ' free'))</script>`,
  report: () => `<button onclick="xhr('POST', 'reports').then(say)">Run</button>`,
  gateway: () => `<script>xhr('GET', 'holidays').then(say, () => {})</script>`,
  dice: () => `<script>xhr('GET', 'ticket').then(say)</script>`,
  covered: () => `<button>Print</button><div class="veil"></div>`,
  dead: () => `<button>Sign</button><script type="module">import('/assets/sign.js')</script>`,
  sum: () => `<script>xhr('GET', 'hours').then(say)</script>`,
};

let draft = 'empty';
let desks = 4;
const routes = {
  'GET /v2/unread': () => Math.floor(Math.random() * 9),
  'GET /v2/weather': () => pause(Math.random() * 2000).then(() => 'Sunny'),
  'GET /v2/session': () => pause(900).then(() => 'Robin'),
  'GET /assets/editor-4f9a1c.js': () => afterInput('chunk', 800, "$('#b').onclick = () => say('Bold on')"),
  'GET /assets/form.js': () => afterInput('native', 2500, "$('form').onsubmit = (e) => { e.preventDefault(); say('Booked'); }"),
  'GET /assets/sign.js': () => pause(Math.random() * 2000).then(() => "$('button').onclik = () => say('Signed')"),
  'GET /v2/flags': () => afterInput('flags', 800, {}),
  'POST /v2/shares': () => ({}),
  'GET /v2/inbox': () => (cold('tabs') ? gate('archive').then(() => pause(300)).then(() => '3 letters') : '3 letters'),
  'GET /v2/archive': () => (gate('archive').open(), '40 letters'),
  'POST /v2/graphql': async ({ variables: { q } }) => {
    if (q === 'an' && cold('graphql')) await gate('anna').then(() => pause(300));
    if (q === 'anna') gate('anna').open();
    return q === 'an' ? 'Anna, Andre' : 'Anna';
  },
  'PUT /v2/files/7': () => late('upload', 9000, {}),
  'PUT /v2/draft': async (text) => (cold('draft') ? pause(60_000) : (draft = text)),
  'GET /v2/draft': () => draft,
  'GET /v2/staff': () => late('staff', 9000, ['Ada', 'Bo']),
  'GET /v2/preferences': () => afterInput('alerts', 800, {}),
  'GET /v2/folders': () => afterInput('menu', 800, []),
  'POST /v2/desks/2/booking': () => (desks -= 1),
  'GET /v2/desks': () => (cold('desks') ? desks : 4),
  'POST /v2/reports': () => late('report', 20_000, 'Finished'),
  'GET /v2/holidays': () => (cold('gateway') ? 503 : '12 days'),
  'GET /v2/ticket': () => (cold('dice') ? 'Ticket 0' : 'Ticket 1'),
  'GET /v2/hours': () => '39 hours',
};

http.createServer(async (req, res) => {
  const { pathname, searchParams } = new URL(req.url, 'http://127.0.0.1');
  const name = pathname.slice(1);
  let body = '';
  for await (const chunk of req) body += chunk;
  if (pages[name]) {
    visits[name] = (visits[name] ?? 0) + 1;
    return res.writeHead(200, { 'content-type': 'text/html; charset=utf-8' }).end(layout(pages[name](cold(name))));
  }
  if (name === 'e') gate(searchParams.get('page')).open();
  const route = routes[`${req.method} ${pathname}`];
  if (!route) return res.writeHead(200).end();
  const answer = await route(body && JSON.parse(body));
  if (name.startsWith('assets')) return res.writeHead(200, { 'content-type': 'text/javascript' }).end(answer);
  res.writeHead(answer === 503 ? 503 : 200, { 'content-type': 'application/json' }).end(JSON.stringify(answer));
}).listen(47412, '127.0.0.1');
