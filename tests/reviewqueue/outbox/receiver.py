"""A webhook receiver on loopback."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import standardwebhooks


class Message(NamedTuple):
    path: str
    headers: dict
    body: bytes
    client_port: int

    @property
    def event(self):
        return json.loads(self.body)

    def verified(self, secret):
        return standardwebhooks.Webhook(secret).verify(self.body, self.headers)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        message = Message(self.path, dict(self.headers), body, self.client_address[1])
        self.server.messages.append(message)
        with suppress(OSError):
            if status := self.server.answer(self, message):
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.send_header("Content-Length", "0")
                self.end_headers()

    def log_message(self, *arguments):
        pass


@contextmanager
def receiving(port=0, tls=None):
    """Set `answer` to a function of (handler, message) that returns a status, or None if it has replied."""
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.url = f"http://127.0.0.1:{server.server_port}/hook"
    server.messages = []
    server.answer = lambda handler, message: 200
    server.ended = threading.Event()
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield server
    finally:
        server.ended.set()
        server.shutdown()
        server.server_close()
