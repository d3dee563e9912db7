// On the first visit, the session's background refresh is answered after the sign-in.
const http = require('http');

const page = `<!doctype html><title>Shop</title><main><h1>Sign in</h1>
<label>Email <input type="email"></label> <label>Password <input type="password"></label>
<button>Sign in</button><p role="status"></p></main>
<script>
const refresh = () => fetch('/api/session', { cache: 'no-store' }).then((r) => r.json()).then(({ user, stale }) => {
  history.replaceState(null, '', user ? '/dashboard' : stale ? '/login?expired=1' : '/login');
  document.querySelector('p').textContent = user ? 'Welcome back' : stale ? 'Your session has expired' : '';
});
refresh();
document.querySelector('button').onclick = () => fetch('/api/login', { method: 'POST' }).then(refresh);
</script>`;

let visits = 0;
let signedIn = false;
let release;
const answered = new Promise((done) => (release = done));

http.createServer(async (req, res) => {
  const json = (value) => res.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(value));
  if (req.url === '/login') {
    [visits, signedIn] = [visits + 1, false];
    return res.writeHead(200, { 'content-type': 'text/html' }).end(page);
  }
  if (req.url === '/api/login') return json((signedIn = true));
  if (req.url !== '/api/session') return res.end();
  if (signedIn) return json({ user: 'sam' }), setTimeout(release, 300);
  if (visits === 1) await answered;
  json({ user: null, stale: visits === 1 });
}).listen(47410, '127.0.0.1');
