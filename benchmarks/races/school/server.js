// Web components, frames and a long poll. Written after the fixes that the travel app led to, and
// scored once before any rule changed again.
const http = require('http');

const pause = (ms) => new Promise((done) => setTimeout(done, ms));
const jitter = (ms) => pause(Math.random() * ms);
const opened = {};
const unlucky = (page) => opened[page] === 1;
const slow = (page, ms) => pause(unlucky(page) ? ms : 0);

const shell = (body) => `<!doctype html><meta charset="utf-8"><title>Campus</title>
<script>
const q = (s) => document.querySelector(s);
const rest = (path, method, body) => fetch('/rest/v1/' + path, { method, body: body && JSON.stringify(body) })
  .then((r) => (r.ok ? r.json() : Promise.reject(new Error(r.status))));
const note = (text) => (q('.note').textContent = text);
const rows = (list) => (q('ul').innerHTML = list.map((x) => '<li><a href="#" onclick="note(this.text)">' + x + '</a>').join(''));
addEventListener('pointerdown', () => rest('usage', 'POST', { at: Date.now() }), true);
(function listen() { rest('inbox/wait').then(listen); })();
rest('news').then((list) => (q('aside').innerHTML = list.map((x) => '<p>' + x).join('')));
rest('whoami').then((me) => (q('h1').textContent = 'Campus of ' + me));
</script><h1></h1><aside></aside><article>${body}<div class="note"></div></article>`;

const pages = {
  grades: (u) => `<button ondblclick="note('Editing')">Maths</button>${u ? '<busy-mask style="position:fixed;inset:0"></busy-mask>' : ''}`,
  fees: (u) => `<label><input type="checkbox" onchange="note('Monthly')"> Instalments</label>${u ? '<iframe title="Chat with us" id="helpdesk" srcdoc="Hi" style="position:fixed;inset:0;width:90vw;height:90vh"></iframe>' : ''}`,
  rating: () => '<star-rating><button>Five stars</button></star-rating><script type="module">import("/static/components.js")</script>',
  palette: () => '<script>addEventListener("load", () => import("/static/hotkeys.js"))</script>',
  enrol: () => '<input aria-label="Student number"><button disabled onclick="note(\'Enrolled\')">Enrol</button><script>addEventListener("load", () => import("/static/vendor.7c1e.js"))</script>',
  courses: () => `${['Art', 'Evening'].map((x) => `<label><input type="checkbox" value="${x}"> ${x}</label>`).join('')}<ul></ul>
    <script>oninput = () => rest('query', 'POST', [...document.querySelectorAll(':checked')].map((x) => x.value)).then(rows)</script>`,
  canteen: () => '<button onclick="rest(\'tray/9\', \'PATCH\', ++this.dataset.n).then(note)" data-n="0">More soup</button>',
  library: () => '<input placeholder="Title" oninput="clearTimeout(this.t); this.t = setTimeout(() => rest(\'books?like=\' + this.value).then(rows), 300)"><ul><li>Emma<li>Ulysses<li>Dune</ul>',
  teachers: () => '<button onclick="rest(\'people?order=desc\').then(rows)">Z to A</button><ul></ul><script>rows([\'Abe\', \'Zoe\'])</script>',
  homework: () => '<ul></ul><script>rest("assignments").then(rows)</script>',
  lockers: () => '<button aria-pressed="false" onclick="rest(\'locks/12\', \'PUT\').then(() => (this.ariaPressed = true))">Lock</button>',
  faq: () => `<section></section><script>const draw = () => (q('section').innerHTML = '<details><summary>Parking</summary><a href="#" onclick="note(1)">Permit</a></details>');
    draw(); rest('content').then(() => (draw(), note('Up to date')))</script>`,
  essay: () => `<div contenteditable role="textbox" style="min-height:40px"></div><button disabled onclick="note(q('[role=textbox]').innerText.length + ' characters')">Hand in</button>
    <script>rest('autosave').then((text) => { q('[role=textbox]').innerText = text; q('button').disabled = false; })</script>`,
  timetable: () => `<h2>${term} term</h2>`,
  average: () => '<button onclick="rest(\'marks\').then((m) => note(m.reduce((a, b) => a + b) / 2))">Average</button>',
  print: () => '<button onclick="import(\'/static/pdf.js\')">Export</button>',
  buses: () => '<ul></ul><script>rest("routes").then(rows, () => {})</script>',
};

let term = 'Spring';
const files = {
  'components.js': async () => (await slow('rating', 3000), "customElements.define('star-rating', class extends HTMLElement { connectedCallback() { this.onclick = () => rest('reviews', 'POST').then(note); } })"),
  'hotkeys.js': async () => (await slow('palette', 3000), "onkeydown = (e) => e.key === '/' && note('Jump to')"),
  'vendor.7c1e.js': async () => (await slow('enrol', 3000), "q('input').oninput = () => (q('button').disabled = false)"),
  'pdf.js': () => '',
};
const resources = {
  usage: () => jitter(300).then(() => ({ id: Math.random() })),
  'inbox/wait': () => pause(2500).then(() => []),
  news: () => jitter(1800).then(() => ['Sports day', 'Exams', 'Open evening'].sort(() => Math.random() - 0.5).slice(1)),
  whoami: () => pause(900).then(() => 'Kim'),
  reviews: () => 'Rated',
  query: async (_, picked) => (picked.length === 1 && (await slow('courses', 1200)), picked.length === 1 ? ['Clay', 'Night sketching'] : ['Night sketching']),
  'tray/9': async (_, n) => (n === 1 && (await slow('canteen', 1200)), `${n} bowls`),
  books: () => slow('library', 8000).then(() => ['Dune']),
  people: () => slow('teachers', 2500).then(() => ['Zoe', 'Abe']),
  assignments: () => slow('homework', 8000).then(() => ['Essay', 'Quiz']),
  'locks/12': () => slow('lockers', 8000).then(() => true),
  content: () => slow('faq', 3000).then(() => ({})),
  autosave: () => slow('essay', 3000).then(() => ''),
  'settings/term': (_, name) => (term = name),
  marks: () => [60, 70, 80],
  routes: () => (unlucky('buses') ? 429 : ['12', '14']),
};

http.createServer(async (req, res) => {
  const { pathname, searchParams } = new URL(req.url, 'http://127.0.0.1');
  const send = (status, type, body) => res.writeHead(status, { 'content-type': type }).end(body);
  const name = pathname.replace(/^\/(rest\/v1\/|static\/)?/, '');
  let body = '';
  for await (const chunk of req) body += chunk;
  if (pathname.startsWith('/static/')) return send(200, 'text/javascript', await files[name]());
  if (pathname.startsWith('/rest/')) {
    const answer = await resources[name](searchParams, body && JSON.parse(body));
    return send(answer === 429 ? 429 : 200, 'application/json', JSON.stringify(answer));
  }
  if (!pages[name]) return send(200, 'text/plain', '');
  opened[name] = (opened[name] ?? 0) + 1;
  if (name === 'timetable' && !unlucky(name)) term = 'Spring';
  send(200, 'text/html', shell(pages[name](unlucky(name))));
}).listen(47414, '127.0.0.1');
