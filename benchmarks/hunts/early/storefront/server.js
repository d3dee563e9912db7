const http = require('http');

let banner = 'Welcome';
const page = `<h1></h1><p id="total"></p><p id="day"></p><script>
  const show = (url, id) => fetch(url).then(r => r.text()).then(t => (document.querySelector(id).textContent = t));
  show('/api/banner', 'h1');
  show('/api/cart', '#total');
  day.textContent = new Date().getHours() === 23 ? 'Ships tomorrow' : 'Ships today';
</script>`;

http.createServer((request, response) => {
  const url = new URL(request.url, 'http://localhost');
  if (request.method === 'POST') banner = url.searchParams.get('text');
  response.setHeader('content-type', 'text/html');
  response.end({ '/api/banner': banner, '/api/cart': '16' }[url.pathname] ?? page);
}).listen(process.env.PORT, '127.0.0.1');
