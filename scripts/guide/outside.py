"""One server on loopback, which stands in for every host that a page names."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from pages import ROOT

ORIGIN = re.compile(r"\b(http|redis)s?://(?:[^\s/@]*@)?(?:[\w.-]+|\[[\da-f:]+\])(?::\d+)?")
DESCRIPTIONS = {
    r"/openapi\.(json|yaml)$": "examples/notes/openapi.yaml",
    r"\?wsdl$": "examples/ledger/ledger.wsdl",
}
# A command that asks for one of these has taken its flags and its config, and gets no further.
NOT_PLAYED = {"/.well-known/": "an identity provider", "/api/approvals": "a team's server"}


def advice(request: dict[str, Any]) -> str:
    """Describes each tool that `curate` asks about, and gives up on any other question."""
    question = request["messages"][-1]["content"]
    try:
        tools = json.loads(question if isinstance(question, str) else question[0]["text"])["tools"]
    except (ValueError, KeyError):
        return "I cannot do that."
    blank = {"name": "", "merge_into": "", "omit": "", "usefulness": 3}
    return json.dumps(
        {it["tool"]: blank | {"description": f"{it['documentation'][:-1]} now."} for it in tools}
    )


class Outside(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.unanswered: list[str] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def redirect(self, text: str) -> str:
        """Points every URL in the text here."""
        return ORIGIN.sub(rf"\1://{self.address}", text)


class Handler(BaseHTTPRequestHandler):
    def answer(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def refuse(self) -> None:
        assert isinstance(self.server, Outside)
        self.server.unanswered.append(self.path)
        self.answer(404, b"{}")

    do_CONNECT = do_PUT = do_PATCH = do_DELETE = refuse

    def do_GET(self) -> None:
        for pattern, file in DESCRIPTIONS.items():
            if re.search(pattern, self.path):
                return self.answer(200, (ROOT / file).read_bytes())
        return self.refuse()

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply: dict[str, object]
        if self.path.endswith("/chat/completions"):
            message = {"role": "assistant", "content": advice(json.loads(body))}
            reply = {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}
        elif self.path.endswith("/messages"):
            content = [{"type": "text", "text": advice(json.loads(body))}]
            reply = {"role": "assistant", "content": content, "stop_reason": "end_turn"}
        else:
            return self.refuse()
        return self.answer(200, json.dumps(reply).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass
