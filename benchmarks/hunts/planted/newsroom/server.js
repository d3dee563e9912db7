const http = require('http');

let locked = false;
const subscribers = new Set();
const pages = {
  // The slower answer wins, whichever search was typed last.
  '/': `<p id="hits"></p><script>
    const search = word => fetch('/api/search/' + word).then(r => r.text()).then(t => {
      if (!location.search || word === 'tennis') hits.textContent = t;
    });
    Promise.all([search('ten'), new Promise(r => setTimeout(r, 700)).then(() => search('tennis'))])
      .then(() => (document.title = 'done'));
  </script>`,
  '/about': '<h1>About</h1>',
};

http.createServer((request, response) => {
  const { pathname } = new URL(request.url, 'http://localhost');
  const [, , action, name] = pathname.split('/');
  let body = pages[pathname] ?? name;
  if (action === 'subscribe') body = String(subscribers.size < subscribers.add(name).size);
  if (action === 'lock') locked = name === 'on';
  if (action === 'publish') body = String(!locked || name === 'own');
  response.setHeader('content-type', 'text/html');
  response.end(body);
}).listen(process.env.PORT, '127.0.0.1');
