"""A newcomer's path: a running app's URL, an approval, a client entry, and a confirmed write."""

import asyncio
import json
import os
import re
import secrets
import socket
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.client import ClientRequestContext
from mcp.types import ElicitRequestParams, ElicitResult

from loopback import DIRECT
from tally import Checks, Tally

TOKEN = secrets.token_hex(12)
GLAZE = {"name": "Tenmoku 天目", "cone": 10}


def stored(url: str) -> Any:  # noqa: ANN401
    request = urllib.request.Request(f"{url}/glazes", headers={"Authorization": f"Bearer {TOKEN}"})
    with DIRECT.open(request, timeout=60) as response:
        return json.load(response)


async def write(entry: dict[str, Any], tool: str, yes: bool) -> tuple[list[str], list[str]]:
    """Starts the server as a client would from its entry. Gives the tools, and what was asked."""
    prompts: list[str] = []

    async def answer(context: ClientRequestContext, params: ElicitRequestParams) -> ElicitResult:
        prompts.append(params.message)
        return ElicitResult(action="accept", content={"confirm": yes})

    env = {name: re.sub(r"^\$\{.*\}$", TOKEN, value) for name, value in entry["env"].items()}
    server = StdioServerParameters(command=entry["command"], args=entry["args"], env=env, cwd="/")
    async with Client(server, elicitation_callback=answer) as client:
        tools = [listed.name for listed in (await client.list_tools()).tools]
        await client.call_tool(tool, {"body": GLAZE})
    return tools, prompts


def observe(toolkiln: str, url: str, work: Path) -> Checks:
    def run(*words: str) -> subprocess.CompletedProcess[str]:
        env = os.environ | {"TOOLKILN_STATE_DIR": str(work / "state"), "HOME": str(work)}
        return subprocess.run(
            [toolkiln, *words], cwd=work, env=env, capture_output=True, encoding="utf-8"
        )

    spec = f"{url}/openapi.json"
    yield "the app starts empty", stored(url), []
    yield "its docs page names the description", spec in run("inspect", f"{url}/docs").stderr, True
    rows = json.loads(run("inspect", spec, "--format", "json").stdout)["tools"]
    yield "statuses", [row["status"] for row in rows], ["enabled", "withheld", "withheld"]
    reader, writer, _ = (row["name"] for row in rows)

    sources = [spec, "--overlay", "overlay.json"]
    yield "approve", run("approve", *sources, "--name", writer).returncode, 0
    yield "client entry", run("client", "claude-code", *sources, "--write").returncode, 0
    entry = json.loads((work / ".mcp.json").read_text())["mcpServers"]["glazes"]

    tools, prompts = asyncio.run(write(entry, writer, yes=False))
    yield "listed tools", tools, [reader, writer, "read_result"]
    yield "a declined write", (len(prompts), stored(url)), (1, [])
    _, prompts = asyncio.run(write(entry, writer, yes=True))
    yield "the prompt shows the request", [f"POST {url}/glazes" in it for it in prompts], [True]
    yield "a confirmed write", stored(url), [GLAZE]
    files = [path for path in work.rglob("*") if path.is_file()]
    yield "files with the token", [it for it in files if TOKEN.encode() in it.read_bytes()], []


def main() -> int:
    tally = Tally("newcomer")
    with socket.create_server(("127.0.0.1", 0)) as listener, tempfile.TemporaryDirectory() as work:
        command = [sys.executable, "-m", "uvicorn", "app:app", "--log-level", "warning"]
        app = subprocess.Popen(
            [*command, "--fd", str(listener.fileno())],
            cwd=Path(__file__).parent,
            env=os.environ | {"APP_TOKEN": TOKEN},
            pass_fds=[listener.fileno()],
        )
        try:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            tally.judge("from a URL to a confirmed write", observe(sys.argv[1], url, Path(work)))
        finally:
            app.terminate()
            app.wait()
    return tally.finish()


if __name__ == "__main__":
    sys.exit(main())
