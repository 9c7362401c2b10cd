"""A Hugging Face hub of the test's own, with one file."""

import threading
import time
from http.server import BaseHTTPRequestHandler

from tests.listeners import Listener


class Hub(Listener):
    """`asked` holds each request's method, path and first byte.

    Each body ends after `piece` bytes, and `then` says how: by a "cut", a "stall" or a "trickle".
    """

    def __init__(self, content):
        hub = self
        self.content, self.status, self.ranges, self.delay_s, self.asked = content, 200, True, 0, []
        self.piece, self.then = None, "cut"
        self.awake, self._closed = threading.Event(), threading.Event()
        self.awake.set()

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                first = int(self.headers.get("Range", "bytes=0-")[6:-1]) if hub.ranges else 0
                hub.asked.append((self.command, self.path, first))
                hub.awake.wait()
                time.sleep(hub.delay_s)
                body = hub.content[first:]
                self.send_response_only(206 if first else hub.status)
                for name, value in {"Content-Length": len(body), "X-Repo-Commit": "a" * 40, "ETag": "b" * 40}.items():
                    self.send_header(name, value)
                self.end_headers()
                if self.command == "GET":
                    self.wfile.write(body[: hub.piece])
                    sent = hub.piece
                    while hub.then != "cut" and not hub._closed.wait(0.01):
                        if hub.then == "trickle":
                            self.wfile.write(body[sent : (sent := sent + 1)])

            do_GET = do_HEAD = respond

        super().__init__(Handler)

    def handle_error(self, *_):
        """Clients hang up on it."""

    def __exit__(self, *_):
        self.awake.set()
        self._closed.set()
        super().__exit__()
