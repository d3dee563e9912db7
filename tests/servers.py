"""A local HTTP server whose answers a test decides: the stand-in for GitHub, GitLab and a faulty model."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

DROPPED = None
"""In place of a status: the connection is closed with no answer."""


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: object


@contextmanager
def serving(answer):
    """`answer(request)` gives a status, a body and perhaps headers."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            address = urlsplit(self.path)
            sent = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {name.lower(): value for name, value in self.headers.items()}
            requests.append(
                request := Request(
                    self.command,
                    address.path,
                    dict(parse_qsl(address.query)),
                    headers,
                    sent and json.loads(sent),
                )
            )
            status, body, *extra = answer(request)
            if status is DROPPED:
                return
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in {
                    "content-length": len(data),
                    **(extra[0] if extra else {}),
                }.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

        do_GET = do_POST = do_PATCH = do_PUT = handle_any

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", requests
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
