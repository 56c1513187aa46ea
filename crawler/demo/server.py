"""A loopback web server made of small routes, which remembers what it was asked."""

import socket
import ssl
import sys
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit


@dataclass(frozen=True)
class Visit:
    method: str
    target: str  # path and query, as sent
    headers: Message
    body: bytes
    at: float  # time.monotonic()
    connection: socket.socket

    @property
    def path(self) -> str:
        return urlsplit(self.target).path

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))


@dataclass(frozen=True)
class Reply:
    body: str | bytes = b""
    status: int = 200
    content_type: str | None = "text/html; charset=utf-8"
    headers: Mapping[str, str] = field(default_factory=dict)


# A function that returns None has written to `Visit.connection` itself, which is then closed.
Route = str | Reply | Callable[[Visit], str | Reply | None]

NOT_FOUND = Reply("<!doctype html><title>Not found</title><h1>Not found</h1>", 404)


class Site:
    """Serves `routes`, keyed by path, for the length of a `with` block. `*` takes the rest."""

    def __init__(
        self,
        routes: Mapping[str, Route] | None = None,
        *,
        host: str = "127.0.0.1",
        port: int = 0,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self.routes = dict(routes or {})
        self.visits: list[Visit] = []
        self._server = _Server((host, port), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        self.port = self._server.server_port
        self.origin = f"{'https' if tls else 'http'}://{host}:{self.port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def url(self, path: str) -> str:
        return self.origin + path

    def hits(self, path: str) -> int:
        return sum(visit.path == path for visit in self.visits)

    def answer(self, visit: Visit) -> Reply | None:
        self.visits.append(visit)
        route = self.routes.get(visit.path, self.routes.get("*", NOT_FOUND))
        reply = route(visit) if callable(route) else route
        return Reply(reply) if isinstance(reply, str) else reply


class _Server(ThreadingHTTPServer):
    site: Site
    request_queue_size = 128

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A client may hang up whenever it likes.
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        visit = Visit(
            self.command, self.path, self.headers, sent, time.monotonic(), self.connection
        )
        reply = self.server.site.answer(visit)
        if reply is None:
            self.close_connection = True
            return
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status)
        if reply.content_type:
            self.send_header("Content-Type", reply.content_type)
        self.send_header("Content-Length", str(len(body)))
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET  # noqa: N815

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: `Site.visits` is the log."""
