"""A proxy in front of a test's server, for spoiling its answers."""

from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler

from tests.listeners import Listener


@dataclass
class Answer:
    status: int
    headers: dict
    body: bytes
    cut_after: int | None = None
    """Bytes of the body to send before hanging up."""


class Relay(Listener):
    """`spoil(request, answer)` may change each of the server's answers. `requests` holds all that came."""

    def __init__(self, server, spoil=lambda request, answer: None):
        requests = self.requests = []

        class Handler(BaseHTTPRequestHandler):
            def relay(self):
                requests.append(self)
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                real = server.http.request(self.command, self.path, headers=dict(self.headers), content=body)
                answer = Answer(real.status_code, dict(real.headers), real.content)
                spoil(self, answer)
                self.send_response_only(answer.status)
                for name, value in (answer.headers | {"content-length": len(answer.body)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(answer.body[: answer.cut_after])

            do_GET = do_POST = do_PATCH = do_DELETE = relay

        super().__init__(Handler)

    def count(self, method, part=""):
        return sum(request.command == method and part in request.path for request in self.requests)
