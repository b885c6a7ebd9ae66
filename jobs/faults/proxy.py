"""An HTTP proxy on loopback that stands between dbn and its store, and spoils requests."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

HARMS = ("error", "slow down", "drop", "half request", "lost reply", "half reply")
_REFUSALS = {"error": (500, "InternalError"), "slow down": (503, "SlowDown")}


class Proxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, store_port: int) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.store_port = store_port
        self.latency = 0.0
        """Seconds added to every request."""
        self.lock = threading.Lock()
        self.reset()

    def reset(self, seed: int = 0) -> None:
        self.requests = self.spoiled = 0
        self.share = 0.0
        """Of the requests that are spoiled."""
        self.hooks: list[tuple[int, Callable[[], Any]]] = []
        """What to do just before the request of each number."""
        self.random = random.Random(seed)

    def next_harm(self) -> str | None:
        with self.lock:
            self.requests += 1
            for number, action in self.hooks:
                if number == self.requests:
                    action()
            if self.random.random() >= self.share:
                return None
            self.spoiled += 1
            return self.random.choice(HARMS)

    def handle_error(self, *_: Any) -> None:
        """Clients that are killed break their connections, as they should."""


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def relay(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        time.sleep(self.server.latency)
        harm = self.server.next_harm()
        if harm in _REFUSALS:
            status, code = _REFUSALS[harm]
            text = f"<Error><Code>{code}</Code><Message>Injected</Message></Error>".encode()
            self.reply(status, [("Content-Length", str(len(text)))], text)
            return
        self.close_connection = harm is not None
        if harm == "drop":
            return
        # The Host header is passed on as it is, since the request's signature covers it.
        headers = {name: value for name, value in self.headers.items() if name != "Expect"}
        with closing(HTTPConnection("127.0.0.1", self.server.store_port)) as store:
            sent = body[: len(body) // 2] if harm == "half request" else body
            store.request(self.command, self.path, sent, headers)
            if harm == "half request":
                return
            response = store.getresponse()
            content = response.read()
        if harm == "lost reply":
            return
        dropped = ("transfer-encoding", "connection")
        kept = [pair for pair in response.getheaders() if pair[0].lower() not in dropped]
        if response.getheader("Content-Length") is None and response.status != 204:
            kept.append(("Content-Length", str(len(content))))
        self.reply(response.status, kept, content[: len(content) // 2] if harm else content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def reply(self, status: int, headers: list[tuple[str, str]], content: bytes) -> None:
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)


@contextmanager
def proxy_to(store_port: int) -> Iterator[Proxy]:
    with Proxy(store_port) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
