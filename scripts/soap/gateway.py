"""toolkiln in front of a SOAP server, and what the official client sees through it."""

import json
import os
import select
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from loopback import DIRECT
from tally import Checks

Json = dict[str, Any]

CLIENT = Path(__file__).parent.parent / "gitea" / "client.py"
USER, PASSWORD, WRONG_PASSWORD = "potter", "cone<6>&窯-glaze", "cone<7>&窯-glaze"


@dataclass(frozen=True)
class Transcript:
    seen: Json
    everything: str

    def reply(self, step: str) -> Json:
        text = self.seen["calls"][step]["result"]["content"][0]["text"]
        reply: Json = json.loads(text, parse_float=Decimal)
        return reply

    def at(self, step: str, *path: str) -> object:
        """Gives a value in the reply's body or, if it is missing, the whole reply to show why."""
        try:
            value = self.reply(step)["body"]
            for key in path:
                value = value[key]
        except (KeyError, TypeError):
            return self.reply(step)
        return value

    def outcomes(self, **expected: tuple[str | None, int]) -> Checks:
        """Takes each step's error code and number of prompts."""
        for step, (error, prompts) in expected.items():
            seen = self.seen["calls"][step]
            found = seen["result"].get("isError", False), self.reply(step).get("error")
            yield f"{step}: isError and code", found, (error is not None, error)
            yield f"{step}: prompts", len(seen["prompts"]), prompts

    def prompt_omits(self, step: str, *parts: str) -> list[str]:
        shown = "".join(prompt["message"] for prompt in self.seen["calls"][step]["prompts"])
        return [part for part in parts if part not in shown]

    def offers(self, listed: list[str], unclassified: str) -> Checks:
        names = sorted(tool["name"] for tool in self.seen["tools"])
        yield "listed tools", names, sorted([*listed, "read_result"])
        withheld = json.loads(self.seen["resource"]["contents"][0]["text"])["tools"]
        yield "withheld tools", [tool["name"] for tool in withheld], [unclassified]


@dataclass(frozen=True)
class Gateway:
    """toolkiln in front of one running server."""

    toolkiln: str
    work: Path
    url: str

    def arguments(self, command: str) -> list[str]:
        return [
            *(command, str(self.work / "service.wsdl"), "--base-url", self.url),
            *("--overlay", str(self.work / "overlay.json")),
            *("--config", str(self.work / "config.json")),
        ]

    def environment(self, password: str = PASSWORD) -> dict[str, str]:
        state = str(self.work / "state")
        return {"TOOLKILN_STATE_DIR": state, "SHOP_USER": USER, "SHOP_PASSWORD": password}

    def configure(self, **config: object) -> None:
        (self.work / "config.json").write_text(json.dumps(config))

    def review(self, reads: list[str], write: str, *flags: str) -> None:
        names = [f"--name={name}" for name in (*reads, write)]
        for command, *rest in [("accept", *names), ("approve", f"--name={write}", *flags)]:
            run([self.toolkiln, *self.arguments(command), *rest], env=self.environment())

    def play(self, calls: dict[str, Json], password: str = PASSWORD) -> Transcript:
        arguments = self.arguments("serve")
        server = {"command": self.toolkiln, "args": arguments, "env": self.environment(password)}
        plan = {"server": server, "mode": "auto", "resource": "toolkiln://withheld", "calls": calls}
        done = run([sys.executable, str(CLIENT)], stdin=json.dumps(plan), env={})
        return Transcript(json.loads(done.stdout), done.stdout + done.stderr)


def run(
    command: list[str], env: dict[str, str], stdin: str = ""
) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        command,
        input=stdin,
        env=os.environ | env,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
    if done.returncode:
        raise RuntimeError(f"{command[:2]} exited with {done.returncode}:\n{done.stderr}")
    return done


@contextmanager
def gateway_to(server: list[str], toolkiln: str) -> Iterator[Gateway]:
    """Starts a server that prints its URL, and takes the WSDL that it publishes."""
    env = os.environ | {"SHOP_USER": USER, "SHOP_PASSWORD": PASSWORD}
    with (
        tempfile.TemporaryDirectory() as folder,
        (log := Path(folder, "server.log")).open("w") as stderr,
        subprocess.Popen(server, env=env, stdout=subprocess.PIPE, stderr=stderr) as process,
    ):
        try:
            assert process.stdout
            ready, _, _ = select.select([process.stdout], [], [], 60)
            url = process.stdout.readline().decode().strip() if ready else ""
            if not url:
                raise RuntimeError(f"the server did not start:\n{log.read_text()}")
            with DIRECT.open(f"{url}?wsdl", timeout=30) as response:
                Path(folder, "service.wsdl").write_bytes(response.read())
            yield Gateway(toolkiln, Path(folder), url)
        finally:
            process.kill()
