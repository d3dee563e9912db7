// A help desk with planted faults. labels.json says which test meets which fault.
const http = require('http');

const HOST = '127.0.0.1';
const APP_PORT = 43110;
const VENDOR_PORT = 43111;
const VENDOR = `http://${HOST}:${VENDOR_PORT}`;
const CLOSED = `http://${HOST}:43119`; // Nothing listens here.

const TICKETS = [
  'Printer jams on tray 2', 'VPN drops every hour', 'Q&A page is blank',
  'Password link expired', 'Laptop will not charge', 'Printer needs toner',
].map((subject, index) => ({ id: 101 + index, subject }));

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const escapeHtml = (text) => text.replace(/&/g, '&amp;').replace(/</g, '&lt;');

function send(res, status, type, body) {
  res.writeHead(status, { 'content-type': `${type}; charset=utf-8` });
  res.end(body);
}
const json = (res, body, status = 200) => send(res, status, 'application/json', JSON.stringify(body));
const redirect = (res, location) => res.writeHead(302, { location }).end();

const layout = (title, body, script = '') => `<!doctype html>
<html lang="en"><head><title>${title} - Deskline</title><link rel="icon" href="data:,">
<script>
  const $ = (selector) => document.querySelector(selector);
  const say = (text) => { $('#notice').textContent = text; };
  const list = (rows) => { $('#rows').innerHTML = rows.map((row) => '<li>' + row + '</li>').join(''); };
  async function api(path, method = 'GET', body) {
    const response = await fetch('/api' + path, { method, body: body && JSON.stringify(body) });
    if (!response.ok) throw new Error('Request failed with status ' + response.status);
    return response.json();
  }
</script></head><body>
<nav><a href="/queue">Queue</a> <a href="/articles">Articles</a> <a href="/teams">Teams</a> Agent 7</nav>
<main><h1>${title}</h1>${body}<p id="notice" role="status"></p></main>
<script>${script}</script></body></html>`;

const page = (title, body, script) => ({ res }) => send(res, 200, 'text/html', layout(title, body, script));

const ROWS = '<ul id="rows"></ul>';
const CHAT = `<script async src="${CLOSED}/chat/loader.js"></script>`;
const METRICS = `fetch('${VENDOR}/v2/collect', { method: 'POST' });`;
const PRESENCE = `fetch('/api/presence');`;

const routes = {
  'GET /health': ({ res }) => json(res, { ok: true }),
  'GET /api/presence': ({ res }) => json(res, { error: 'Internal Server Error' }, 500),

  // Queue
  'GET /queue': page('Queue', `${ROWS}<button id="next">Next page</button>${CHAT}`, `
    const load = async (n) => list((await api('/tickets?page=' + n)).map((t) => t.subject));
    $('#next').onclick = () => load(2);
    load(1);`),
  'GET /api/tickets': ({ res, query }) => {
    const start = Math.max(0, (query.get('page') - 1) * 3 - 1);
    json(res, TICKETS.slice(start, start + 3));
  },
  'GET /search': page('Search', `<input aria-label="Search tickets">${ROWS}`, `
    let answered = 0;
    $('input').oninput = async (event) => {
      list((await api('/search?q=' + event.target.value)).map((t) => t.subject));
      say('Searches: ' + ++answered);
    };`),
  'GET /api/search': async ({ res, query, first }) => {
    const text = query.get('q');
    if (first && text === 'printer') await sleep(600);
    json(res, TICKETS.filter((ticket) => ticket.subject.toLowerCase().includes(text)));
  },
  'GET /inbox': page('Inbox', '<p>3 open tickets</p><button>Create ticket</button><button>Refresh</button>',
    `console.error('Warning: Each child in a list should have a unique "key" prop.');`),
  'GET /escalations': page('Escalations', `<div role="table" class="grid"><div role="row">
    <span role="cell">102</span> <span role="cell">VPN drops every hour</span></div></div>`),
  'GET /mine': page('My tickets', ROWS, `
    api('/mine').then((rows) => list(rows.map((t) => t.subject)), () => say('Could not load tickets'));`),
  'GET /api/mine': ({ req, res, first }) =>
    (first ? req.socket.resetAndDestroy() : json(res, TICKETS.slice(0, 2))),
  'GET /unassigned': page('Unassigned', ROWS, `
    api('/unassigned').then((rows) => list(rows.map((t) => t.subject)));`),
  'GET /api/unassigned': async ({ res, first }) => {
    if (first) await sleep(900);
    json(res, TICKETS.slice(2));
  },
  'GET /overdue': page('Overdue', `<ul id="rows"><li>${TICKETS[0].subject}</li>
    <li>${TICKETS[4].subject}</li></ul>`),

  // Tickets
  'GET /tickets/new': page('New ticket', `<label>Subject <input></label>
    <label>Priority <select><option>Low</option><option>Normal</option><option selected>High</option>
    </select></label><button>Submit</button>`),
  'GET /tickets/101': page('Ticket 101', `<p id="state">Open</p><button id="solve">Mark solved</button>
    <button id="merge">Merge duplicates</button>`, `
    ${METRICS}
    $('#solve').onclick = () => api('/tickets/101', 'PUT', { state: 'Solved' })
      .then((ticket) => { $('#state').textContent = ticket.state; }, () => {});
    $('#merge').onclick = () => api('/tickets/101/merge', 'POST', { ids: [106] })
      .then(() => say('Tickets merged'), () => say('Something went wrong'));`),
  'PATCH /api/tickets/101': ({ res, body }) => json(res, { ...TICKETS[0], ...body }),
  'POST /api/tickets/101/merge': ({ res, body }) =>
    json(res, { watchers: body.ids.flatMap((id) => TICKETS[id].watchers) }),
  'GET /tickets/102': page('Ticket 102', `<img src="/avatars/agent-7.png" alt="Agent 7">
    <label>Reply <textarea id="composer-body" name="reply"></textarea></label><button>Send</button>`),
  'GET /tickets/103': page('Ticket 103', `<h2>${escapeHtml(escapeHtml(TICKETS[2].subject))}</h2>`),
  'GET /tickets/104': page('Ticket 104', `<label>Internal note <textarea></textarea></label>
    <button id="save">Save note</button>
    <details><summary>More actions</summary><button id="spam">Mark as spam</button></details>`, `
    ${PRESENCE}
    $('#save').onclick = () => api('/notes', 'POST', { text: $('textarea').value })
      .then(() => say('Your note has been saved'));
    $('#spam').onclick = () => say('Moved to spam');`),
  'POST /api/notes': ({ res, body }) => json(res, body, 201),
  'GET /tickets/105': ({ res, query }) => {
    const role = query.get('as') === 'viewer' ? 'viewer' : 'agent';
    const actions = role !== 'Viewer' ? '<button>Delete ticket</button>' : '';
    page('Ticket 105', `<p>Viewing as ${role}: read only</p>${actions}`)({ res });
  },
  'GET /tickets/106': page('Ticket 106', `<button id="team" role="combobox" aria-label="Team"
    aria-expanded="false">First line</button>
    <ul role="listbox" hidden><li role="option">First line</li><li role="option">Hardware</li></ul>`, `
    $('#team').onclick = () => { $('[role=listbox]').hidden = false; };
    $('[role=listbox]').onclick = (event) => { $('#team').textContent = event.target.textContent; };`),
  'GET /drafts': page('Drafts', '<ul id="rows"><li>Re: VPN <button>Discard</button></li></ul>', `
    $('button').onclick = () => { if (confirm('Discard this draft?')) list([]); };`),

  // Knowledge base
  'GET /articles': page('Articles', '<input type="search" placeholder="Search the knowledge base">'),
  'GET /articles/new': page('New article',
    `<div id="editor"></div><script src="${VENDOR}/npm/inkwell@4/inkwell.min.js"></script>`,
    `Inkwell.mount($('#editor'), { label: 'Article body' });`),
  'GET /articles/12': page('Reset a password', '<button>Publish</button>', `
    $('button').onclick = () => api('/articles/12/publish', 'POST')
      .then(() => say('Published'), () => say('Something went wrong'));`),
  'POST /api/articles/12/publish': ({ res }) => send(res, 504, 'text/html',
    '<html><body><center><h1>504 Gateway Time-out</h1></center><hr><center>nginx</center></body></html>'),
  'GET /articles/14': page('Set up the VPN', '<button>Helpful</button>', `
    $('button').onclick = () => api('/votes', 'POST').then(() => say('Thanks for the feedback'));`),
  'POST /api/votes': async ({ res, first }) => {
    if (!first) await sleep(1500);
    json(res, { votes: 9 });
  },
  'GET /categories': (call) => call.first || page('Categories', '<p>Accounts, Hardware, Network</p>')(call),
  'GET /glossary': page('Glossary', `${ROWS}<script src="/assets/glossary.js"></script>`),
  'GET /assets/glossary.js': ({ req, res, first }) => {
    const source = `list(['First response time', 'Service level', 'Watcher']);`;
    res.writeHead(200, { 'content-type': 'text/javascript', 'content-length': source.length });
    if (first) res.write(source.slice(0, 20), () => req.socket.end());
    else res.end(source);
  },

  // Administration
  'GET /reports': ({ res }) => redirect(res, '/reports/'),
  'GET /reports/': ({ res }) => redirect(res, '/reports'),
  'GET /macros': page('Macros', `${ROWS}<script src="/assets/macros.js"></script>${CHAT}`),
  'GET /assets/macros.js': ({ res }) => send(res, 200, 'text/javascript',
    `const macros = ['Ask for logs'];\n`
    + `const macros = ['Ask for logs', 'Close as duplicate'];\nlist(macros);`),
  'GET /login': page('Sign in', '<a href="/auth/start">Continue with company account</a>'),
  'GET /auth/start': ({ res }) => redirect(res, `${CLOSED}/oauth2/authorize?client_id=deskline`),
  'GET /teams': page('Teams', `<ul><li>First line</li><li>Hardware</li></ul>
    <label>Team name <input></label><button>Add team</button>`, `
    ${METRICS}
    $('button').onclick = () => api('/teams', 'POST', { name: $('input').value })
      .then(() => say('Team added'), () => say('A team with this name already exists'));`),
  'POST /api/teams': ({ res, body }) => (['First line', 'Hardware'].includes(body.name)
    ? json(res, { error: 'name already exists' }, 409) : json(res, body, 201)),
  'GET /webhooks': page('Webhooks', '<label>Channel <input></label><button>Save</button>'),
  'GET /agents': page('Agents', ROWS, `api('/agents').then((data) => list(data.agents.map((a) => a.name)));`),
  'GET /api/agents': ({ res }) => json(res, { agents: [{ name: 'Agent 7' }, { name: 'Agent 9' }] }),
  'GET /audit': page('Audit log', '<p>Agent 7 changed a macro</p><button disabled>Export CSV</button>'),
};

async function handle(req, res) {
  const url = new URL(req.url, `http://${HOST}`);
  const route = routes[`${req.method} ${url.pathname}`];
  let text = '';
  for await (const chunk of req) text += chunk;
  if (!route) {
    const known = Object.keys(routes).some((key) => key.endsWith(` ${url.pathname}`));
    if (known) return json(res, { error: 'Method Not Allowed' }, 405);
    return send(res, 404, 'text/html', layout('Not found', '<p>There is no such ticket or page.</p>'));
  }
  const first = /\bvisit=0\b/.test(req.headers.cookie ?? '');
  try {
    await route({ req, res, first, query: url.searchParams, body: text && JSON.parse(text) });
  } catch (error) {
    json(res, { error: error.message }, 500);
  }
}

http.createServer((req, res) => {
  res.setHeader('access-control-allow-origin', '*');
  send(res, 503, 'text/plain', 'Service Unavailable');
}).listen(VENDOR_PORT, HOST, () => http.createServer(handle).listen(APP_PORT, HOST));
