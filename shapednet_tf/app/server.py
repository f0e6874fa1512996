"""A server for this computer alone.

What it is sent lives in memory for one request, and nothing is logged.
"""

import errno
import json
import os
import re
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from itertools import accumulate, pairwise
from pathlib import PurePath
from socketserver import ThreadingTCPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from shapednet_tf.errors import InputError
from shapednet_tf.images.photos import MAX_BYTES
from shapednet_tf.page.description import MOST_PHOTOS
from shapednet_tf.page.files import POLICY
from shapednet_tf.progress import say

LOOPBACK = "127.0.0.1"
LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}

Action = Callable[[list[bytes], dict[str, str]], Any]  # from a request's parts and its values to JSON


class Site(NamedTuple):
    files: Callable[[], Mapping[str, bytes]]  # by name, so no request ever names a path on disk
    actions: Mapping[str, Action]  # what a POST to each name does
    model_id: str  # A page that was opened for another model is not answered.


def serve(site: Callable[[], Site], port: int) -> None:
    """Until Ctrl+C. Port 0 takes any free one. A taken port is reported before the site is made."""
    with Server(port) as server, suppress(KeyboardInterrupt):
        server.site = site()
        say("Open this address in a browser. Ctrl+C stops the page.")
        print(server.url, flush=True)
        server.serve_forever()


class Server(ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = os.name != "nt"  # On Windows it would let two programs share a port.
    request_queue_size = 32  # A browser asks for all of the page's files at once.
    site: Site

    def __init__(self, port: int) -> None:
        if not 0 <= port < 2**16:
            raise InputError(f"There is no port {port}. Give --port a number from 1024 to 65535.")
        try:
            super().__init__((LOOPBACK, port), Handler)
        except OSError as error:
            cause = "is in use by another program" if error.errno == errno.EADDRINUSE else "is not allowed"
            raise InputError(f"Port {port} {cause}. Choose another with --port.") from None
        self.url = f"http://{LOOPBACK}:{self.server_address[1]}"
        self.one_at_a_time = threading.Lock()  # A large photo takes much memory once it is decoded.

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A tab that is closed in mid-request is no fault.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30
    disable_nagle_algorithm = True

    def parse_request(self) -> bool:
        """Other sites can make a browser call this port: by a name of their own, or from their own page."""
        if not super().parse_request():
            return False
        host, origin = self.headers.get("Host", ""), self.headers.get("Origin")
        if LOCAL_HOST.fullmatch(host) and origin in (None, f"http://{host}"):
            return True
        self._refuse(HTTPStatus.FORBIDDEN, f"Only the page at {self.server.url} is answered.")
        return False

    def do_GET(self) -> None:
        name = self.path.partition("?")[0].removeprefix("/") or "index.html"
        if content := self.server.site.files().get(name):
            self._send(HTTPStatus.OK, MEDIA_TYPES[PurePath(name).suffix], content)
        else:
            self._refuse(HTTPStatus.NOT_FOUND, f"The page is at {self.server.url}.")

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not (action := self.server.site.actions.get(self.path.removeprefix("/"))):
            self._refuse(HTTPStatus.NOT_FOUND, "This page is no longer the one that is served. Reload it.")
        elif not length.isdecimal():
            self._refuse(HTTPStatus.LENGTH_REQUIRED, "Send the photo as the body, with its Content-Length.")
        elif float(length) > MAX_BYTES:
            too_large = f"The file is larger than {MAX_BYTES // 10**6} MB; save a smaller copy."
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, too_large)
        else:
            self._act(action, self.rfile.read(int(length)), int(length))

    def _act(self, action: Action, body: bytes, length: int) -> None:
        """The body is the photos, one after the other. Headers give their lengths, and any other values."""
        lengths, site = self.headers.get("Photo-Lengths", str(length)).split(","), self.server.site
        if (
            len(lengths) > MOST_PHOTOS
            or not all(map(str.isdecimal, lengths))
            or sum(map(float, lengths)) != len(body)
        ):
            return self._refuse(
                HTTPStatus.BAD_REQUEST, f"Photo-Lengths must add up, for 1 to {MOST_PHOTOS} photos."
            )
        if self.headers.get("Model-Id", site.model_id) != site.model_id:
            return self._refuse(HTTPStatus.CONFLICT, "Another model is served now. Reload the page.")
        parts = [body[start:end] for start, end in pairwise(accumulate(map(int, lengths), initial=0))]
        try:
            with self.server.one_at_a_time:
                answer = action(parts, dict(parse_qsl(self.headers.get("Values", ""))))
        except InputError as error:
            return self._refuse(HTTPStatus.UNPROCESSABLE_ENTITY, str(error))
        except OSError as error:
            return self._refuse(HTTPStatus.INSUFFICIENT_STORAGE, f"It could not be saved: {error}")
        return self._send(HTTPStatus.OK, "application/json", json.dumps(answer).encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Even the time of an exam is something about a client, so there is no log."""

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self._send(status, "text/plain", reason.encode())

    def _send(self, status: HTTPStatus, media_type: str, content: bytes) -> None:
        self.send_response(status)
        described = {"Content-Type": f"{media_type}; charset=utf-8", "Content-Length": str(len(content))}
        for name, value in (HEADERS | described).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
