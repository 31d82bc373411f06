"""A JSON server on loopback, for the tests of `detector=http`."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple


class Request(NamedTuple):
    time: float
    headers: Any
    body: Any


class Reply(NamedTuple):
    body: Any = None
    status: int = 200
    headers: tuple[tuple[str, str], ...] = ()
    delay: float = 0.0


class JsonServer:
    """Answers each POST with `respond(body)`, which returns a `Reply` or a JSON value."""

    def __init__(self, respond):
        self.respond, self.requests, self._port = respond, [], 0
        self._lock = threading.Lock()

    @property
    def url(self):
        return f"http://127.0.0.1:{self._port}/detect"

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", self._port), _Handler)
        self._server.create_reply = self._create_reply
        self._port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def restart(self, downtime):
        """Refuse connections for `downtime` seconds, then listen on the same port."""
        self.__exit__()
        time.sleep(downtime)
        self.__enter__()

    def _create_reply(self, request):
        with self._lock:
            self.requests.append(request)
            reply = self.respond(request.body)
        return reply if isinstance(reply, Reply) else Reply(reply)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.create_reply(Request(time.monotonic(), self.headers, body))
        time.sleep(reply.delay)
        with suppress(ConnectionError):  # the client timed out
            self.send_response(reply.status)
            for header in reply.headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(json.dumps(reply.body).encode())

    def log_message(self, *_):
        pass
