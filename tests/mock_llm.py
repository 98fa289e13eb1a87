"""A server that stands in for an LLM and for a reranker. Tests get it as the fixture `mock_llm`.

    mock_llm.answer = {"words": ["a"]}      # The model's JSON, or a function of the user's text.
    mock_llm.faults = [429, "silence"]      # What the next requests get instead, one each.
    cli("get", "x", "--rewrite", env=mock_llm.env)
    assert mock_llm.texts == ["x"]

The fixture makes it this process's LLM. A command needs `env`, or `rerank_env` for the reranker.
"""

import contextlib
import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "the-right-key"
MODEL = "mock-model"


def completion(content, finish_reason="stop"):
    """The body of a chat completion with this content, for `faults`."""
    message = {"role": "assistant", "content": content}
    return json.dumps({"choices": [{"message": message, "finish_reason": finish_reason}]}).encode()


class Handler(BaseHTTPRequestHandler):
    """A fault is a status, a body, both as a pair, "silence" or "trickle"."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(body)
        fault = self.server.faults.pop(0) if self.server.faults else None
        with contextlib.suppress(ConnectionError):  # The client may have given up.
            if fault == "silence":
                self.server.released.wait()
            elif fault == "trickle":
                self.send(200, b"")
                while not self.server.released.wait(0.01):
                    self.wfile.write(b" ")
            elif isinstance(fault, int):
                self.send_error(fault)
            elif isinstance(fault, bytes):
                self.send(200, fault)
            elif fault:
                self.send(*fault)
            elif self.headers["authorization"] != f"Bearer {KEY}":
                self.send_error(401, f"Wrong key: {self.headers['authorization']}")
            else:
                self.answer(body)

    def answer(self, body):
        route = self.path.removeprefix(self.server.base)
        if route == "/chat/completions":
            answer = self.server.answer
            if callable(answer):
                answer = answer(body["messages"][-1]["content"])
            self.send(200, completion(json.dumps(answer)))
        elif route == "/rerank":
            results = [
                {"index": at, "relevance_score": self.server.relevance(document)}
                for at, document in enumerate(body["documents"])
            ]
            results.sort(key=lambda each: -each["relevance_score"])
            self.send(200, json.dumps({"results": results}).encode())
        else:
            self.send_error(404)

    def send(self, status, content):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


class MockLlm(ThreadingHTTPServer):
    def __init__(self, handler=Handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.answer = {}
        self.relevance = len
        """A document's score as a function of its text."""
        self.faults = []
        self.requests = []
        self.released = threading.Event()
        # A port may come again, and a client remembers a failure by its address.
        self.base = f"/{secrets.token_hex(4)}/v1"
        self.url = f"http://127.0.0.1:{self.server_port}{self.base}"
        self.env = {
            "MII_MEMORY_LLM": self.url,
            "MII_MEMORY_LLM_MODEL": MODEL,
            "MII_MEMORY_LLM_KEY": KEY,
        }
        self.rerank_env = {name.replace("LLM", "RERANK"): each for name, each in self.env.items()}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    @property
    def texts(self):
        """The user's text of each chat request so far."""
        return [each["messages"][-1]["content"] for each in self.requests if "messages" in each]

    def close(self):
        self.released.set()
        self.shutdown()
        self.server_close()
