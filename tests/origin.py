"""A loopback web server that holds recordings for the service to fetch, and misbehaves on request."""

import re
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlsplit

from tests.listeners import Listener


class Origin(Listener):
    """Serves the files in `folder`. Each of `mishaps` answers one request in their stead, and `requests` holds all.

    `describe(path)` gives a file's headers. It ignores If-Range and If-Match, as many servers do.
    """

    def __init__(self, folder, *, ranges=True, tls=None):
        self.folder, self.mishaps, self.requests = folder, deque(), []
        self.describe = lambda path: {"etag": f'"{path.stat().st_mtime_ns}"'}
        origin = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_GET(self):
                origin.requests.append(self)
                self.close_connection = True
                with suppress(ConnectionError):
                    (origin.mishaps.popleft() if origin.mishaps else Handler.serve)(self)

            def serve(self, cut_after=None):
                path = folder / unquote(urlsplit(self.path).path)[1:]
                if not path.is_file():
                    return self.answer(404)
                size, asked = path.stat().st_size, re.fullmatch(r"bytes=(\d+)-", self.headers.get("range", ""))
                start = int(asked[1]) if asked and ranges else 0
                headers = {"content-length": size - start} | origin.describe(path)
                if start:
                    headers["content-range"] = f"bytes {start}-{size - 1}/{size}"
                self.answer(206 if start else 200, headers)
                with path.open("rb") as file:
                    self.connection.sendfile(file, start, cut_after)

            def answer(self, status, headers=None, body=b""):
                self.send_response_only(status)
                for name, value in (headers or {}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        super().__init__(Handler, tls)

    def add(self, name, content):
        """Its URL."""
        (self.folder / name).write_bytes(content)
        return f"{self.url}/{name}"


def cut_after(count):
    return lambda request: request.serve(count)


def answer(status, body=b"", **headers):
    return lambda request: request.answer(
        status, {name.replace("_", "-"): text for name, text in headers.items()}, body
    )
