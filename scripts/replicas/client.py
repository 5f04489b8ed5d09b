"""An MCP client over HTTP that never repeats a request, so that each one can be counted."""

import http.client
import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
MODERN, LEGACY = "2026-07-28", "2025-11-25"
YES = {"action": "accept", "content": {"confirm": True}}
IDS = itertools.count(1)


class RefusedError(Exception):
    """An HTTP status other than success, or a stream that ended without an answer."""


def outcome(result: Json) -> str:
    """`ok`, `asked`, or an error code."""
    if result.get("resultType") == "input_required":
        return "asked"
    return str(body(result).get("error", "ok"))


def body(result: Json) -> Json:
    return dict(json.loads(result["content"][0]["text"]))


@dataclass
class Client:
    """Modern, unless `open_session` is called."""

    port: int
    key: str
    can_ask: bool = True
    session: str | None = None
    questions: list[str] = field(default_factory=list)

    def capabilities(self) -> Json:
        return {"elicitation": {}} if self.can_ask else {}

    def post(self, message: Json, headers: dict[str, str]) -> Iterator[Json]:
        """The messages that come back, as they arrive."""
        headers = headers | {
            "Authorization": f"Bearer {self.key}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }
        if self.session:
            headers |= {"Mcp-Session-Id": self.session, "MCP-Protocol-Version": LEGACY}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request("POST", "/mcp", json.dumps({"jsonrpc": "2.0"} | message), headers)
            response = connection.getresponse()
            if response.status >= 300:
                raise RefusedError(f"http {response.status}")
            self.session = response.getheader("Mcp-Session-Id", self.session)
            if "event-stream" in response.getheader("Content-Type", ""):
                data = (line[5:].strip() for line in response if line.startswith(b"data:"))
                yield from map(json.loads, filter(None, data))
            elif text := response.read():
                yield json.loads(text)
        finally:
            connection.close()

    def request(self, method: str, params: Json, headers: dict[str, str]) -> Json:
        for message in self.post({"id": next(IDS), "method": method, "params": params}, headers):
            if message.get("method") == "elicitation/create":
                self.questions.append(message["params"]["message"])
                list(self.post({"id": message["id"], "result": YES}, {}))
            elif "error" in message:
                raise RefusedError(str(message["error"]))
            elif "result" in message:
                return dict(message["result"])
        raise RefusedError("no answer")

    def open_session(self) -> None:
        self.session = None
        hello = {
            "protocolVersion": LEGACY,
            "capabilities": self.capabilities(),
            "clientInfo": {"name": "check-replicas", "version": "1"},
        }
        self.request("initialize", hello, {})
        list(self.post({"method": "notifications/initialized"}, {}))

    def call(self, name: str, arguments: Json, ticket: str | None = None) -> Json:
        """With a `ticket`, the call says yes to the question that had it."""
        params: Json = {"name": name, "arguments": arguments}
        if self.session:
            return self.request("tools/call", params, {})
        params["_meta"] = {
            "io.modelcontextprotocol/protocolVersion": MODERN,
            "io.modelcontextprotocol/clientCapabilities": self.capabilities(),
        }
        if ticket:
            params |= {"requestState": ticket, "inputResponses": {"confirm": YES}}
        headers = {"MCP-Protocol-Version": MODERN, "Mcp-Method": "tools/call", "Mcp-Name": name}
        return self.request("tools/call", params, headers)

    def attempt(self, name: str, arguments: Json, ticket: str | None = None) -> str:
        """The call's outcome, or `lost` if none came back."""
        try:
            return outcome(self.call(name, arguments, ticket))
        except (RefusedError, OSError, http.client.HTTPException):
            return "lost"
