"""The HTTP server of `spacebound play`. It serves one page and its actions, authorized by a secret in the URL."""

import json
import os
import secrets
import sys
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any

from spacebound.machine.errors import SpaceboundError
from spacebound.playground.page import render_playground_page
from spacebound.playground.restarts import is_recent_secret, list_recent_ports, record_start
from spacebound.playground.workspace import Workspace

LOOPBACK_ADDRESS = "127.0.0.1"
MAX_REQUEST_BYTES = 2**22


class PlayServer(ThreadingHTTPServer):
    """A loopback server. With `port` 0, it uses the port of a recent start if one is free, or else any free port.

    Any local user can connect to loopback, so `url` contains a secret. Local users can also read a browser's command
    line, so the browser is started with `launch_url`, which redirects to `url` only once.
    """

    # On Windows this would let two servers share a port.
    allow_reuse_address = os.name != "nt"

    def __init__(self, workspace: Workspace, port: int) -> None:
        self.workspace = workspace
        self.page = render_playground_page(workspace.build_editor_config()).encode()
        try:
            super().__init__((LOOPBACK_ADDRESS, port), _RequestHandler)
        except (OSError, OverflowError) as error:
            raise SpaceboundError(f"cannot listen on port {port}: {error}; choose another with --port") from None
        port = self.server_address[1]
        self.secret, self.launch_token = secrets.token_urlsafe(16), secrets.token_urlsafe(16)
        self.url, self.launch_url = (
            f"http://{LOOPBACK_ADDRESS}:{port}/{token}/" for token in (self.secret, self.launch_token)
        )
        self.launch_token_used = threading.Lock()
        self.allowed_hosts = {f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK_ADDRESS, "localhost")}
        record_start(workspace.identity, port, self.secret)

    def server_bind(self) -> None:
        # Bypass `HTTPServer.server_bind`, which looks up the host name.
        requested_address = self.server_address
        for port in [] if requested_address[1] else list_recent_ports(self.workspace.identity):
            self.server_address = LOOPBACK_ADDRESS, port
            with suppress(OSError):
                return TCPServer.server_bind(self)
        self.server_address = requested_address
        return TCPServer.server_bind(self)

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Closing a tab during a run raises `ConnectionError`, which is not reported.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _RequestHandler(BaseHTTPRequestHandler):
    server: PlayServer
    timeout = 30

    def log_message(self, format: str, *args: Any) -> None:
        """Disable request logging."""

    def _send_body(self, body: bytes, content_type: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{content_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        if status == HTTPStatus.SEE_OTHER:
            self.send_header("Location", self.server.url)
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Content-Security-Policy", "frame-ancestors 'none'")
        self.end_headers()
        self.wfile.write(body)

    def _send_json_error(self, status: HTTPStatus, message: str) -> None:
        self._send_body(json.dumps({"error": message}).encode(), "application/json", status)

    @property
    def _path_secret(self) -> str:
        return self.path.removeprefix("/").partition("?")[0].partition("/")[0]

    def _matches_secret(self, secret: str) -> bool:
        return secrets.compare_digest(self._path_secret.encode(), secret.encode())

    @property
    def _action(self) -> str:
        return self.path[len(self._path_secret) + 1 :].partition("?")[0]

    def _is_authorized(self) -> bool:
        """Return whether the path has the current secret. A recent start's secret authorizes only autosaving."""
        return self._matches_secret(self.server.secret) or (
            self._action == "/keep" and is_recent_secret(self._path_secret)
        )

    def _validate_request(self, *actions: str) -> bool:
        """Return whether the request is authorized and is one of `actions`. If not, send an error or a redirect.

        Checking `Host` prevents DNS rebinding, and checking `Origin` prevents cross-site requests.
        """
        host = self.headers.get("Host", "").lower()
        if host not in self.server.allowed_hosts or self.headers.get("Origin", f"http://{host}") != f"http://{host}":
            self._send_json_error(HTTPStatus.FORBIDDEN, "This server answers only its own page.")
        elif self._matches_secret(self.server.launch_token) and self.server.launch_token_used.acquire(blocking=False):
            self._send_body(b"", "text/plain", HTTPStatus.SEE_OTHER)
        elif not self._is_authorized():
            self._send_json_error(
                HTTPStatus.FORBIDDEN, "Open the whole address that `spacebound play` printed at its latest start."
            )
        elif self._action not in actions:
            self._send_json_error(HTTPStatus.NOT_FOUND, "There is nothing here.")
        else:
            return True
        return False

    def do_GET(self) -> None:
        if self._validate_request("/"):
            self._send_body(self.server.page, "text/html")

    def do_POST(self) -> None:
        if not self._validate_request(*(f"/{action}" for action in self.server.workspace.handlers)):
            return
        content_length = self.headers.get("Content-Length", "0")
        # A cross-site form cannot send this content type.
        if self.headers.get_content_type() != "application/json":
            self._send_json_error(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "A request must be application/json.")
        elif not content_length.isdecimal() or len(content_length) > 9 or int(content_length) > MAX_REQUEST_BYTES:
            message = f"The program and the input may take {MAX_REQUEST_BYTES // 2**20} MiB together."
            self._send_json_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
        else:
            self._dispatch_action(self.rfile.read(int(content_length)))

    def _dispatch_action(self, body: bytes) -> None:
        try:
            request = json.loads(body or b"{}")
        except ValueError, RecursionError:
            self._send_json_error(HTTPStatus.BAD_REQUEST, "The request is not JSON.")
        else:
            response = self.server.workspace.handle_request(self._action.removeprefix("/"), request)
            self._send_body(response, "application/json")
