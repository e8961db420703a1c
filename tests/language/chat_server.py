"""A chat server on loopback, whose behaviour each test scripts."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LABELS = {
    "theme": ["Sports", "Politics"],
    "sentiment": ["Neutral"],
    "emotion": ["CalmOrObjective"],
    "style": ["Formal"],
    "function": ["InformationSharing"],
}


@dataclass
class Request:
    body: dict
    headers: Message
    # How many requests came before it.
    number: int
    time: float = field(default_factory=time.monotonic)

    @property
    def text(self):
        return self.body["messages"][-1]["content"]


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def says(content=LABELS, finish_reason="stop"):
    content = json.dumps(content) if isinstance(content, dict) else content
    message = {"role": "assistant", "content": content}
    return Response({"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]})


def refuses(status, message="", **headers):
    return Response({"error": {"message": message}}, status, {k.replace("_", "-"): v for k, v in headers.items()})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock:
            request = Request(body, self.headers, len(self.server.requests))
            self.server.requests.append(request)
        response = self.server.answer(request) if self.path == "/v1/chat/completions" else refuses(404)
        if response is None:
            return
        data = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        with suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(data),
                **response.headers,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *arguments):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def chat_server(answer=lambda request: says()):
    """Yields a server with `url` and `requests`. `answer` gives a Response, or None to drop the connection."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.requests, server.lock = answer, [], threading.Lock()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
