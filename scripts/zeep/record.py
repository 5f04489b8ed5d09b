"""Records what toolkiln sends when each tool is called with its own example."""

import email
import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

from grow import Grower

RISKS = ("read", "write", "financial", "privileged", "destructive")
BUDGET = {"per_minute": 100_000, "per_day": 100_000, "concurrent": 1}
PATIENCE = 300


class Refused(Exception):
    """toolkiln did not do what was asked; the message is its own."""


@dataclass
class Call:
    operation: str
    arguments: dict[str, Any]
    envelope: bytes | None
    answer: str


class Recorder(HTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Receiver)
        self.envelope: bytes | None = None


class Receiver(BaseHTTPRequestHandler):
    server: Recorder

    def do_POST(self) -> None:
        payload = self.rfile.read(int(self.headers["content-length"]))
        if self.headers.get_content_maintype() == "multipart":
            message = email.message_from_bytes(self.headers.as_bytes() + payload)
            _, first, *_ = message.walk()
            decoded = first.get_payload(decode=True)
            assert isinstance(decoded, bytes)
            payload = decoded
        self.server.envelope = payload
        self.send_response(202)
        self.send_header("content-length", "0")
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def recording() -> Iterator[Recorder]:
    with Recorder() as recorder:
        threading.Thread(target=recorder.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield recorder
        finally:
            recorder.shutdown()


class Connection:
    """The little of MCP that calling a tool takes. It agrees to every confirmation."""

    def __init__(self, server: subprocess.Popen[bytes]) -> None:
        assert server.stdin and server.stdout
        self.output, self.input = server.stdin, server.stdout
        self.serial = 0
        self.ask(
            "initialize",
            protocolVersion="2025-11-25",
            capabilities={"elicitation": {"form": {}}},
            clientInfo={"name": "compare-zeep", "version": "1"},
        )
        self.write(method="notifications/initialized")

    def write(self, **message: object) -> None:
        self.output.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        self.output.flush()

    def ask(self, method: str, **params: object) -> dict[str, Any]:
        self.serial += 1
        self.write(id=self.serial, method=method, params=params)
        for message in map(json.loads, self.input):
            match message:
                case {"method": "elicitation/create", "params": {"requestedSchema": form}}:
                    ticks = dict.fromkeys(form["properties"], True)
                    self.write(id=message["id"], result={"action": "accept", "content": ticks})
                case {"result": dict(result)}:
                    return result
                case {"error": error}:
                    raise Refused(error["message"])
        raise Refused(f"the server stopped during {method}")

    def use(self, tool: str, **arguments: object) -> dict[str, Any]:
        return self.ask("tools/call", name=tool, arguments=arguments)


def call(connection: Connection, recorder: Recorder, tool: dict[str, Any], grow: bool) -> Call:
    if tool["status"] not in ("enabled", "confirm"):
        return Call(tool["operation"], {}, None, tool["reasons"][-1])
    described = connection.use("describe_tool", name=tool["name"])["structuredContent"]
    arguments = described["example"]
    caller = "call_read_tool" if tool["risk"] == "read" else "call_write_tool"

    def send() -> Call:
        recorder.envelope = None
        result = connection.use(caller, name=tool["name"], arguments=arguments)
        answer = " ".join(block.get("text", "") for block in result["content"])
        return Call(tool["operation"], arguments, recorder.envelope, answer)

    if grow:
        Grower(described["input_schema"]).grow(arguments, lambda: send().envelope is not None)
    return send()


def record(toolkiln: str, wsdl: Path, folder: Path, grow: bool) -> list[Call]:
    """Approves and calls every operation. `folder` holds all that the WSDL refers to."""
    with tempfile.TemporaryDirectory() as scratch, recording() as recorder:
        overlay, config = Path(scratch, "overlay.json"), Path(scratch, "config.json")
        config.write_text(json.dumps({"budgets": dict.fromkeys(RISKS, BUDGET)}))
        env = os.environ | {"TOOLKILN_STATE_DIR": f"{scratch}/state", "NO_PROXY": "*"}
        source = [str(wsdl), f"--allow-dir={folder}", f"--config={config}"]
        source.append(f"--base-url=http://127.0.0.1:{recorder.server_port}/")

        def command(verb: str, *flags: str) -> list[str]:
            decisions = [f"--overlay={overlay}"] if verb == "approve" or overlay.exists() else []
            return [toolkiln, verb, *source, *decisions, *flags]

        def run(verb: str, *flags: str) -> str:
            done = subprocess.run(
                command(verb, *flags), env=env, capture_output=True, text=True, timeout=PATIENCE
            )
            if done.returncode:
                raise Refused(done.stderr.strip())
            return done.stdout

        def tools() -> list[dict[str, Any]]:
            return list(json.loads(run("inspect", "--format=json"))["tools"])

        for risk in {tool["risk"] for tool in tools() if tool["status"] == "withheld"}:
            classing = [] if risk in RISKS else ["--as=write", "--reason=sent to a recorder"]
            run("approve", f"--risk={risk}", "--anonymous", *classing)

        pipe = subprocess.PIPE
        serve = command("serve", "--surface=search")
        with subprocess.Popen(
            serve, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        ) as server:
            watchdog = threading.Timer(PATIENCE, server.kill)
            watchdog.start()
            try:
                connection = Connection(server)
                return [call(connection, recorder, tool, grow) for tool in tools()]
            finally:
                watchdog.cancel()
                server.kill()
