// A project board with planted faults. labels.json says which test meets which fault.
const http = require('http');

const HOST = '127.0.0.1';
const APP_PORT = 43170;
const EDGE_PORT = 43171;
const EDGE = `http://${HOST}:${EDGE_PORT}`;
const INSIGHTS = `http://${HOST}:43178`; // Nothing listens here.
const CLOSED = `http://${HOST}:43179`; // Nor here.

const CARDS = [
  { id: 11, title: 'Draft pricing page', points: '3', due: '2027-02-01T00:00:00Z' },
  { id: 12, title: 'Compress hero images', points: '5', due: null },
  { id: 13, title: 'Translate the footer', points: '2', due: '2027-02-15T00:00:00Z' },
];
const TITLES = CARDS.map((card) => card.title);

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function send(res, status, type, body, headers = {}) {
  res.writeHead(status, { 'content-type': `${type}; charset=utf-8`, ...headers });
  res.end(body);
}
const json = (res, body, status = 200) => send(res, status, 'application/json', JSON.stringify(body));
const proxyPage = (res, status, headers) => send(res, status, 'text/html',
  `<html><body><center><h1>${status} ${http.STATUS_CODES[status]}</h1></center><hr><center>nginx</center></body></html>`,
  headers);

const layout = (title, body, script = '') => `<!doctype html>
<html lang="en"><head><title>${title} | Lanes</title><link rel="icon" href="data:,">
<script>
  const $ = (selector) => document.querySelector(selector);
  const toast = (text) => { $('#toast').textContent = text; };
  const append = (text) => $('#items').append(Object.assign(document.createElement('li'), { textContent: text }));
  const show = (texts) => { $('#items').replaceChildren(); texts.forEach(append); };
  const apologize = () => toast('Something went wrong. Try again.');
  async function api(path, method = 'GET', body) {
    const headers = { 'content-type': 'application/json' };
    const response = await fetch('/api' + path, { method, headers, body: body && JSON.stringify(body) });
    if (!response.ok) throw new Error('HTTP ' + response.status);
    return response.json();
  }
</script></head><body>
<header><a href="/">Lanes</a> <span>Product workspace</span></header>
<main><h1>${title}</h1>${body}</main><div id="toast" role="status"></div>
<script>${script}</script></body></html>`;

const page = (title, body, script) => ({ res }) => send(res, 200, 'text/html', layout(title, body, script));
const items = (texts = []) => `<ul id="items">${texts.map((text) => `<li>${text}</li>`).join('')}</ul>`;

// Noise that has no bearing on any test.
const AVATAR = '<img src="/avatars/member-4.png" alt="" width="24" height="24">';
const TOUR = `<script async src="${CLOSED}/onboarding/tour.js"></script>`;
const BEACON = `<script>fetch('${EDGE}/rum/events', { method: 'POST' });</script>`;
const UNREAD = `<script>fetch('/api/inbox/unread');</script>`;
const WARNING = `<script>console.error('Warning: findDOMNode is deprecated in StrictMode.');</script>`;

const routes = {
  'GET /health': ({ res }) => json(res, { ok: true }),
  'GET /api/inbox/unread': ({ res }) => json(res, { error: 'Internal Server Error' }, 500),
  'GET /api/cards': ({ res }) => json(res, CARDS),
  'POST /api/cards': ({ res, body }) => json(res, { id: 14, ...body }, 201),

  // Boards
  'GET /boards/website': page('Website', `
    <section aria-label="To do"><h2>To do</h2><article draggable="true">${TITLES[0]}</article></section>
    <section aria-label="Doing"><h2>Doing</h2>${items()}</section>`, `
    const target = $('[aria-label=Doing]');
    target.ondragover = (event) => event.preventDefault();
    target.ondrop = () => api('/cards/11/move', 'POST', { column: 'doing' })
      .then((card) => { $('article').remove(); append(card.title); }, apologize);`),
  'POST /api/cards/11/move': ({ res, body }) => {
    const columns = { todo: CARDS, doing: [] };
    json(res, { ...CARDS[0], rank: columns[body.column].at(-1).rank + 1 });
  },
  'GET /boards/mobile': page('Mobile app', `${TOUR}<h2>To do</h2>${items()}<p data-testid="points"></p>`, `
    api('/cards').then((cards) => {
      show(cards.map((card) => card.title + ' (' + card.points + ')'));
      $('[data-testid=points]').textContent = cards.reduce((sum, card) => sum + card.points, 0) + ' points';
    });`),
  'GET /boards/brand': page('Brand', `${AVATAR}<h2>To do</h2>${items(TITLES)}<button>Add a card</button>
    <textarea aria-label="Card title" hidden></textarea>`, `
    $('button').onclick = () => { $('textarea').hidden = false; };`),
  'GET /boards/launch': page('Launch', `
    <section data-testid="lane-todo"><h2>To do</h2><article>${TITLES[0]}</article></section>
    <section data-testid="lane-done"><h2>Done</h2><article>${TITLES[1]}</article></section>`),
  'GET /boards/growth': page('Growth', `<input placeholder="Filter cards by keyword">${items(TITLES)}`, `
    $('input').oninput = () => show(${JSON.stringify(TITLES)}.filter((title) => title.includes($('input').value)));`),
  'GET /boards/platform': (context) => (context.first
    ? proxyPage(context.res, 502) : page('Platform', `<h2>To do</h2>${items(TITLES)}`)(context)),
  'GET /boards/research': page('Research', `<h2>To do</h2>${items()}`, `
    api('/boards/research/cards').then(show);`),
  'GET /api/boards/research/cards': async ({ res, first }) => {
    if (first) await sleep(900);
    json(res, TITLES);
  },
  'GET /boards/ideas': page('Ideas', `<input aria-label="New idea"><button>Add</button>${items()}`, `
    api('/boards/ideas/cards').then((titles) => { show(titles); toast('Board synced'); });
    $('button').onclick = async () => append((await api('/cards', 'POST', { title: $('input').value })).title);`),
  'GET /api/boards/ideas/cards': async ({ res, first }) => {
    if (first) await sleep(1500);
    json(res, TITLES);
  },
  'GET /boards/support': page('Support', `${UNREAD}<h2>Doing <span id="load">3 / 3</span></h2>${items(TITLES)}
    <p>Limit: 3 cards</p><button>Pull next card</button>`, `
    $('button').onclick = async () => {
      if ($('#items').children.length > 3) return toast('Doing is at its limit');
      append((await api('/cards', 'POST', { title: 'Update the sitemap' })).title);
      $('#load').textContent = $('#items').children.length + ' / 3';
    };`),
  'GET /boards/content': page('Content', `${BEACON}<h2 data-testid="column" data-count="3">To do</h2>${items(TITLES)}`),
  'GET /boards/ops': page('Operations', `${WARNING}<h2>Backlog</h2>${items([...TITLES, 'Renew the domain'])}`),
  'GET /boards/design': page('Design', `<div role="tablist"><button role="tab" aria-selected="true">Board</button>
    <button role="tab" id="calendar">Calendar</button></div><h2>To do</h2>${items(TITLES)}`, `
    $('#calendar').onclick = () => { $('h2').textContent = 'February'; };`),

  // Cards
  'GET /cards': page('All cards', `${CARDS.map((card) => `<button data-id="${card.id}">${card.title}</button>`).join('')}
    <dialog></dialog>`, `
    $('main').onclick = async (event) => {
      const card = (await api('/cards')).find(({ id }) => id === Number(event.target.dataset.id));
      $('dialog').textContent = card.title + ', due ' + card.due.slice(0, 10);
      $('dialog').showModal();
    };`),
  'GET /cards/11': page('Card 11', '<label>Description <textarea></textarea></label><button>Save</button>', `
    api('/cards/11').then((card) => { $('textarea').value = card.description; });
    $('button').onclick = () => api('/cards/11', 'PUT', { description: $('textarea').value }).then(() => toast('Saved'));`),
  'GET /api/cards/11': ({ res }) => json(res, { ...CARDS[0], description: 'Two plans' }),
  'PUT /api/cards/11': ({ res, body }) => json(res, { ...CARDS[0], ...body }),
  'GET /cards/12': page('Card 12', `${WARNING}<form><input aria-label="Comment"><button>Post</button></form>${items()}`, `
    const post = async () => append((await api('/comments', 'POST', { text: $('input').value })).text);
    $('button').onclick = post;
    $('form').onsubmit = (event) => { event.preventDefault(); post(); };`),
  'POST /api/comments': ({ res, body }) => json(res, body, 201),
  'GET /cards/13': page('Card 13', '<label>Due date <input type="date"></label><button>Set date</button>', `
    $('button').onclick = () => api('/cards/13', 'PATCH', { due: $('input').valueAsDate.toLocaleDateString('en-US') })
      .then(() => toast('Due date set'), apologize);`),
  'PATCH /api/cards/13': ({ res, body }) => (/^\d{4}-\d\d-\d\d$/.test(body.due)
    ? json(res, body) : json(res, { errors: { due: 'must be an ISO 8601 date' } }, 422)),
  'GET /cards/21': page('Card 21', `${BEACON}<button>Archive</button>`, `
    $('button').onclick = () => api('/cards/21/archive', 'POST').then(() => toast('Card has been archived'));`),
  'POST /api/cards/21/archive': ({ res }) => json(res, { archived: true }),
  'GET /cards/22': page('Card 22', '<span class="Tag_label__k29Qd">Marketing</span><p>Announce the new plans.</p>'),
  'GET /cards/23': page('Card 23', `<button id="more" aria-haspopup="menu">More actions</button>
    <div role="menu" hidden><button role="menuitem" id="duplicate">Duplicate</button></div>`, `
    $('#more').onclick = () => { $('[role=menu]').hidden = false; };
    $('#duplicate').onclick = () => toast('Card duplicated');`),
  'GET /cards/24': page('Card 24', `<label>Priority <select><option value="3">Low priority</option>
    <option value="2">Medium priority</option><option value="1">High priority</option></select></label>`),
  'GET /cards/25': page('Card 25', `${AVATAR}<label>Attachment <input type="file"></label>${items()}`, `
    $('input').onchange = async () => {
      const [file] = $('input').files;
      const response = await fetch('${EDGE}/uploads/' + file.name, { method: 'POST', body: await file.text() });
      if (response.ok) append(file.name); else apologize();
    };`),
  'GET /cards/26': page('Card 26', `${UNREAD}<h2>Checklist</h2>${['Write copy', 'Proofread', 'Publish']
    .map((step) => `<label><input type="checkbox"> ${step}</label>`).join('')}`, `
    $('main').onchange = () => toast(document.querySelectorAll(':checked').length + ' of 3 done');`),
  'GET /cards/27': page('Card 27', '<p>Plan the spring newsletter.</p><button>Assign</button><button>Move</button>'),
  'GET /cards/28': page('Card 28', '<a href="/cards/28/print" target="_blank">Print view</a>'),
  'GET /cards/28/print': page('Card 28, for print', '<p>Order the event banners.</p>'),

  // Planning
  'GET /timeline': page('Timeline', `<script src="${EDGE}/lib/gantt.min.js"></script><div id="chart"></div>`, `
    Gantt.draw($('#chart'), ${JSON.stringify(TITLES)});`),
  'GET /activity': page('Activity', `${WARNING}${items()}`, `api('/activity').then(show, apologize);`),
  'GET /api/activity': ({ res, first }) => (first
    ? proxyPage(res, 429, { 'retry-after': '30' }) : json(res, ['Card 11 moved to Doing'])),
  'GET /roadmap': async (context) => {
    if (context.first) await sleep(6000);
    page('Roadmap', '<h2>First quarter</h2>')(context);
  },
  'GET /insights': ({ res }) => res.writeHead(302, { location: `${INSIGHTS}/velocity` }).end(),
  'POST /api/sprints': ({ res }) => json(res, { error: 'FATAL: sorry, too many clients already' }, 503),
  'GET /sprints/current': page('Sprint 14', `${TOUR}<p data-testid="goal">Ship the pricing page</p>`),
  'GET /import': page('Import cards', '<label>CSV file <input type="file"></label>', `
    $('input').onchange = () => toast('Import started');`),
  'GET /favorites': page('Favorites', '<button aria-pressed="false">Star Website</button>', `
    $('button').onclick = () => api('/stars', 'POST').then(() => $('button').setAttribute('aria-pressed', 'true'));`),
  'POST /api/stars': ({ res }) => json(res, { starred: true }),

  // Settings
  'GET /settings/labels': page('Labels', `<button id="edit">Edit colors</button><button id="add">New label</button>
    <div class="modal-backdrop" style="position:fixed;inset:0" hidden></div>
    <dialog><p>Pick a color</p><button id="cancel">Cancel</button></dialog>`, `
    $('#edit').onclick = () => { $('.modal-backdrop').hidden = false; $('dialog').show(); };
    $('#cancel').onclick = () => $('dialog').close();
    $('#add').onclick = () => toast('Label added');`),
  'GET /settings/members': page('Members', `${TOUR}<label>Email <input></label>
    <button id="invite">Invite</button><button>Invite with a link</button>`, `
    $('#invite').onclick = () => toast('Invitation sent');`),
  'GET /settings/repository': page('Repository', '<label>Repository name <input></label><button>Connect</button>', `
    $('button').onclick = () => toast('Connected');`),
  'GET /settings/defaults': page('Board defaults', `<label>Visibility <select><option>Workspace</option>
    <option>Private</option></select></label>`),
};

async function handle(req, res) {
  const route = routes[`${req.method} ${new URL(req.url, `http://${HOST}`).pathname}`];
  let text = '';
  for await (const chunk of req) text += chunk;
  if (!route) return send(res, 404, 'text/html', layout('Not found', ''));
  try {
    await route({ res, first: isFirstAttempt(req), body: text && JSON.parse(text) });
  } catch (error) {
    json(res, { error: `${error.name}: ${error.message}` }, 500);
  }
}

// The static host, the file store and the monitoring collector.
function handleEdge(req, res) {
  res.setHeader('access-control-allow-origin', '*');
  if (req.url.startsWith('/uploads/')) return proxyPage(res, 504);
  if (!req.url.startsWith('/lib/')) return proxyPage(res, 503);
  if (isFirstAttempt(req)) return req.socket.resetAndDestroy();
  send(res, 200, 'text/javascript', 'const Gantt = { draw: (node, rows) => { node.textContent = rows.join(", "); } };');
}

function isFirstAttempt(req) {
  return /\bvisit=0\b/.test(req.headers.cookie ?? '');
}

http.createServer(handleEdge).listen(EDGE_PORT, HOST, () => http.createServer(handle).listen(APP_PORT, HOST));
