"""Usage: check.py TOOLKILN LLAMA_SERVER MODEL

What a model says differs between machines, so this checks only what must hold for any answer.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from loopback import DIRECT, free_port

SPEC = Path(__file__).resolve().parents[2] / "examples/notes/openapi.yaml"
BUDGET = 4
LIBRARY = SPEC.parents[1] / "library"
# The model's own chat template has no place for tools, and the server would drop them.
TEMPLATE = Path(__file__).resolve().with_name("tools.jinja")


def require(holds: object, what: str) -> None:
    print("ok  " if holds else "FAIL", what, flush=True)
    if not holds:
        sys.exit(1)


@contextmanager
def llama(server: str, model: str) -> Iterator[str]:
    """The base URL of a server that runs until the block ends."""
    port = free_port()
    flags = f"--host 127.0.0.1 --port {port} -t 1 -tb 1 -c 8192 -np 1 --jinja --offline"
    log = Path(model).with_name("server.log")
    with log.open("wb") as out:
        command = [server, "-m", model, "--chat-template-file", str(TEMPLATE), *flags.split()]
        process = subprocess.Popen(command, stdout=out, stderr=out)
    try:
        deadline = time.monotonic() + 120
        while True:
            try:
                DIRECT.open(f"http://127.0.0.1:{port}/health", timeout=5).close()
                break
            except OSError:
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"llama-server did not start; see {log}")
                time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.terminate()
        process.wait()


class Project:
    def __init__(self, toolkiln: str, folder: str) -> None:
        self.toolkiln, self.overlay = toolkiln, Path(folder, "overlay.json")

    def run(self, line: str, *exits: int) -> str:
        """What a command prints, on both streams."""
        verb, *flags = line.split()
        command = [self.toolkiln, verb, str(SPEC), "--overlay", str(self.overlay), *flags]
        ran = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        if ran.returncode not in (exits or (0,)):
            sys.exit(f"{line} exited with {ran.returncode}:\n{ran.stdout}")
        return ran.stdout

    def risks(self) -> dict[str, str]:
        """The class of each operation that is not left out."""
        tools = json.loads(self.run("inspect --format json"))["tools"]
        return {it["operation"]: it["risk"] for it in tools if it["status"] != "excluded"}

    def answers(self) -> int:
        return len(json.loads(self.overlay.with_suffix(".curation.json").read_bytes())["advice"])


def is_measured(said: str) -> bool:
    return re.search(r"used \d+ requests?, [1-9]\d* tokens in and [1-9]\d* out", said) is not None


def curate(project: Project, model: str) -> None:
    asking = f"curate {model} --budget {BUDGET} --batch 1 --max-answer-tokens 200"
    said = project.run(f"{asking} --max-tokens 1000", 2)
    require("used 0 requests" in said, "a cap that is too low sends nothing")
    before, surface = project.risks(), project.run("generate")
    # So small a model may ramble past the limit, and is then asked again.
    for _ in range(8):
        said = project.run(f"{asking} --temperature 0.5", 0, 1)
        print(said)
        require(is_measured(said), "the server's token counts are reported")
        if project.answers() == len(before):
            break
    require(project.answers() == len(before), f"all {len(before)} tools have an answer")
    require(project.run("generate") == surface, "nothing changes before it is accepted")
    mark = project.run("accept --curated", 2).split()[-1]
    print(project.run(f"accept --curated --seen {mark}"))
    after = project.risks()
    now = re.search(r"(\d+) tools? now", project.run("curate"))
    require(now and int(now[1]) <= BUDGET, f"at most {BUDGET} tools are left")
    require(after.items() <= before.items(), "no tool changed its class")
    require(" 0 warnings" in project.run("validate"), "all that was accepted is in effect")


def curate_as_anthropic(project: Project, model: str) -> None:
    flags = "--provider anthropic --schema-in-prompt --group account --max-answer-tokens 60"
    said = project.run(f"curate {model} {flags}", 0, 1)
    print(said)
    require(is_measured(said), "the same server answers in Anthropic's protocol")


def on_library(project: Project, *words: str) -> subprocess.CompletedProcess[str]:
    verb, *rest = words
    source = [str(LIBRARY / "library.wsdl"), "--overlay", str(LIBRARY / "overlay.json")]
    ran = subprocess.run([project.toolkiln, verb, *source, *rest], capture_output=True, text=True)
    print(ran.stderr, flush=True)
    require(ran.returncode in (0, 1), f"{verb} ran to its end")
    return ran


def evaluate(project: Project, model: str) -> None:
    flags = f"{model} --temperature 0 --max-answer-tokens 80 --max-turns 3 --format json"
    run = json.loads(
        on_library(project, "evaluate", str(LIBRARY / "tasks.yaml"), *flags.split()).stdout
    )
    print(run["summary"])
    require(run["summary"]["not_run"] == 0, "every task has a result")
    counted = [task["tokens"]["input"] for task in run["tasks"] if task["tokens"]]
    # No tokenizer fits eight bytes of JSON in a token.
    least = run["summary"]["listing_bytes"] / 8
    require(counted and min(counted) > least, "the model was given the tools")


def draft_tasks(project: Project, model: str) -> None:
    out, tasks = project.overlay.with_name("draft.json"), str(LIBRARY / "tasks.yaml")
    flags = f"{model} --temperature 0 --max-answer-tokens 120 --count 4".split()
    said = on_library(project, "draft-tasks", "--out", str(out), "--fixtures", tasks, *flags).stderr
    require(len(re.findall(r"^\w+: (?:kept|dropped): ", said, re.M)) == 4, "each draft is judged")
    require(out.exists() == (": kept: " in said), "only what was kept is written")
    if out.exists():
        require(on_library(project, "evaluate", str(out)).returncode == 0, "replay passes it")


def main(toolkiln: str, server: str, model: str) -> None:
    with llama(server, model) as url:
        for check in (curate, curate_as_anthropic, evaluate, draft_tasks):
            with tempfile.TemporaryDirectory() as folder:
                check(Project(toolkiln, folder), f"--model SmolLM2-135M-Instruct --model-url {url}")


if __name__ == "__main__":
    main(*sys.argv[1:])
