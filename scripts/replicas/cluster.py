"""The API, the store, three replicas and nginx, all on loopback."""

import json
import os
import re
import socket
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from client import Client, Json
from loopback import free_port

GUIDE = Path(__file__).parents[2] / "guide/replicas.md"
PASSWORD = "made-up-41d8"
REPLICAS = range(3)
DAYS_AHEAD = [0, -2, 2]
CALLERS = [f"caller{n}" for n in range(16)]
MARK = {"name": "mark", "in": "query", "required": True, "schema": {"type": "string"}}
TOOLS = {
    "list_notes": ("get", "/notes"),
    "create_note": ("post", "/notes"),
    "list_rows": ("get", "/rows"),
    "delete_note": ("delete", "/rows"),
    "pay_invoice": ("post", "/payments"),
}


def until(holds: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 60
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(0.02)


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wrong_clock(days: int) -> dict[str, str]:
    """The variables that shift a program's clock. `faketime` itself would not pass on a kill."""
    command = ["faketime", "-m", "-f", "+0", "printenv", "LD_PRELOAD"]
    return {
        "LD_PRELOAD": subprocess.check_output(command, text=True).strip(),
        "FAKETIME": f"{days:+}d",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }


class Api(ThreadingHTTPServer):
    """Counts requests by their `mark`. One whose mark ends in `held` waits for `release`."""

    request_queue_size = 1024

    def __init__(self) -> None:
        self.marks: list[str] = []
        self.release = threading.Event()
        api = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self) -> None:
                url = urlsplit(self.path)
                mark = parse_qs(url.query)["mark"][0]
                api.marks.append(mark)
                if mark.endswith("held"):
                    api.release.wait(120)
                text = json.dumps(list(range(20_000)) if url.path == "/rows" else {}).encode()
                head = f"content-type: application/json\r\ncontent-length: {len(text)}\r\n\r\n"
                self.connection.sendall(b"HTTP/1.0 200 OK\r\n" + head.encode() + text)

            do_GET = do_POST = do_DELETE = answer

        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request: object, client_address: object) -> None:
        """A killed replica hangs up."""

    def seen(self, prefix: str) -> Counter[str]:
        return Counter(mark for mark in self.marks.copy() if mark.startswith(prefix))


class Cluster:
    def __init__(self, folder: Path, toolkiln: str, store: str, nginx: str) -> None:
        self.folder, self.toolkiln = folder, toolkiln
        self.programs = {"store": store, "nginx": nginx}
        self.api = Api()
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.store_port, self.front = free_port(), free_port()
        self.ports = [free_port() for _ in REPLICAS]
        self.environment = {
            "PATH": os.environ["PATH"],
            "TOOLKILN_STATE_DIR": str(folder / "operator"),
            "TOOLKILN_STORE": f"redis://:{PASSWORD}@127.0.0.1:{self.store_port}",
        }
        self.keys: dict[str, str] = {}

    def run(self, *words: str) -> str:
        command = [self.toolkiln, *words]
        ran = subprocess.run(
            command, cwd=self.folder, env=self.environment, text=True, capture_output=True
        )
        if ran.returncode:
            raise RuntimeError(ran.stderr)
        return ran.stdout

    def spawn(self, name: str, port: int, command: list[str], **variables: str) -> None:
        with (self.folder / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(
                command, cwd=self.folder, env=self.environment | variables, stdout=log, stderr=log
            )
        until(lambda: listens(port) or self.processes[name].poll() is not None, name)
        if self.processes[name].poll() is not None:
            raise RuntimeError((self.folder / f"{name}.log").read_text())

    def kill(self, name: str) -> None:
        process = self.processes.pop(name)
        process.kill()
        process.wait()

    def stop(self) -> None:
        for name in list(self.processes):
            self.kill(name)

    def start(self) -> None:
        paths: Json = {}
        for name, (method, path) in TOOLS.items():
            paths.setdefault(path, {})[method] = {"operationId": name, "parameters": [MARK]}
        info = {"title": "Notes", "version": "1"}
        url = f"http://127.0.0.1:{self.api.server_port}"
        spec = {"openapi": "3.1.0", "info": info, "servers": [{"url": url}], "paths": paths}
        (self.folder / "api.json").write_text(json.dumps(spec))
        approve = ["approve", "api.json", "--overlay", "overlay.json", "--anonymous", "--name"]
        self.run(*approve, "create_note", "--unattended", "--reason", "a check")
        self.run(*approve, "delete_note")
        self.run(*approve, "pay_invoice", "--as", "financial", "--reason", "a check")
        hundred = {"per_minute": 100_000, "per_day": 100, "concurrent": 1000}
        keys = [self.make_key(caller, "agent") for caller in CALLERS]
        config = {
            "team": {"api_keys": [*keys, self.make_key("approver", "approver")]},
            "spec": "api.json",
            "overlay": "overlay.json",
            "base_url": url,
            "timeout_seconds": 120,
            "budgets": {
                "read": hundred,
                "write": hundred,
                "destructive": hundred,
                "financial": {"concurrent": 1},
            },
        }
        (self.folder / "config.json").write_text(json.dumps(config))
        self.start_store()
        for at in REPLICAS:
            self.start_replica(at)
        self.start_nginx()

    def make_key(self, name: str, role: str) -> Json:
        made = json.loads(self.run("key", name, "--role", role, "--json"))
        self.keys[name] = made["key"]
        return dict(made["entry"])

    def start_store(self, folder: str = "store") -> None:
        """With the settings that the guide shows."""
        (self.folder / folder).mkdir(exist_ok=True)
        settings = guide_block("text") + f"requirepass {PASSWORD}\ndir {folder}\n"
        (self.folder / "store.conf").write_text(settings)
        address = ["--bind", "127.0.0.1", "--port", str(self.store_port)]
        self.spawn("store", self.store_port, [self.programs["store"], "store.conf", *address])

    def start_replica(self, at: int) -> None:
        flags = ["--listen", f"127.0.0.1:{self.ports[at]}", "--audit", f"audit{at}.jsonl"]
        command = [self.toolkiln, "serve", "--config", "config.json", *flags]
        state = str(self.folder / f"state{at}")
        clock = wrong_clock(DAYS_AHEAD[at])
        self.spawn(f"replica{at}", self.ports[at], command, TOOLKILN_STATE_DIR=state, **clock)

    def start_nginx(self) -> None:
        """With the config that the guide shows, on other ports."""
        ports = [self.front, *self.ports]
        shown = re.sub(r":808(\d)", lambda it: f":{ports[int(it[1])]}", guide_block("nginx"))
        kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        folders = "".join(f"{kind}_temp_path {kind};\n" for kind in kinds)
        (self.folder / "nginx.conf").write_text(
            "daemon off;\nmaster_process off;\npid nginx.pid;\n"
            "events { worker_connections 4096; }\n"
            f"http {{\naccess_log off;\n{folders}{shown}}}\n"
        )
        flags = ["-p", str(self.folder), "-c", "nginx.conf", "-e", "stderr"]
        self.spawn("nginx", self.front, [self.programs["nginx"], *flags])

    def client(self, caller: str, replica: int | None = None, can_ask: bool = True) -> Client:
        """Through nginx, unless a replica is named."""
        port = self.front if replica is None else self.ports[replica]
        return Client(port, self.keys[caller], can_ask)

    def audit(self, at: int, caller: str) -> list[Json]:
        lines = (self.folder / f"audit{at}.jsonl").read_text().splitlines()
        return [record for record in map(json.loads, lines) if record["caller"] == caller]


def guide_block(language: str) -> str:
    return GUIDE.read_text().split(f"```{language}\n")[1].split("```")[0]
