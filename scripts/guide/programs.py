"""Usage: programs.py NAME WORD...

What a page's commands find on PATH. Each writes to the journal what it left out, and how it ended.
"""

import json
import os
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLKILN = os.environ.get("GUIDE_TOOLKILN", "")
# Where the value of one of Cargo's flags must lead.
CARGO_TARGETS = {
    "--path": "{}/Cargo.toml",
    "--example": "crates/*/examples/{}.rs",
    "--bench": "crates/*/benches/{}*",
    "--test": "crates/*/tests/{}",
}


def record(**entry: object) -> None:
    with open(os.environ["GUIDE_JOURNAL"], "a", encoding="utf-8") as journal:
        print(json.dumps(entry), file=journal)


def fail(message: str) -> int:
    print(message, file=sys.stderr)
    return 2


def toolkiln(words: list[str]) -> int:
    if "--provider" in words and "--model-url" not in words:
        words += ["--model-url", os.environ["GUIDE_OUTSIDE"]]
    if "--listen" in words:
        words[words.index("--listen") + 1] = "127.0.0.1:0"
        return listen(words)
    if words[:1] == ["serve"] and "--out" not in words and sys.stdin.isatty():
        return list_tools(words)
    return subprocess.call([TOOLKILN, *words])


def listen(words: list[str]) -> int:
    """Stops the server once it is up."""
    with subprocess.Popen([TOOLKILN, *words], stderr=subprocess.PIPE, text=True) as server:
        for line in server.stderr or []:
            print(line, end="", file=sys.stderr)
            if "listening" in line:
                server.kill()
                return 0
    return server.returncode or fail("the server never listened")


def list_tools(words: list[str]) -> int:
    """Plays the client that a server on standard input waits for."""
    opening = (ROOT / "examples/notes/session.jsonl").read_bytes().splitlines(keepends=True)[:3]
    done = subprocess.run([TOOLKILN, *words], input=b"".join(opening), stdout=subprocess.PIPE)
    return done.returncode or (0 if b'"tools":[' in done.stdout else fail("no tools were listed"))


def cargo(words: list[str]) -> int:
    """Builds nothing. `cargo run` is the binary under test."""
    cut = words.index("--") if "--" in words else len(words)
    own, passed_on = words[:cut], words[cut + 1 :]
    for flag, value in pairwise(own):
        pattern = CARGO_TARGETS.get(flag, "").format(value)
        if pattern and not any(ROOT.glob(pattern)):
            return fail(f"{flag} {value}: there is no {pattern}")
    if own[:1] == ["fuzz"]:
        record(left_out="needs cargo-fuzz")
        return 0
    if code := subprocess.call(
        [os.environ["GUIDE_CARGO"], *own, "--help"], stdout=subprocess.DEVNULL
    ):
        return code
    if own[0] == "run" and set(own[1:]) <= {"-q", "--quiet", "--release", "--locked"}:
        return toolkiln(passed_on)
    record(left_out="builds; its flags parse")
    return 0


def docker(words: list[str]) -> int:
    """Runs the image's entry point here."""
    if words[:1] != ["run"] or "toolkiln" not in words:
        record(left_out="needs Docker")
        return 0
    record(left_out="needs Docker; what follows the image's name was run")
    return toolkiln(words[words.index("toolkiln") + 1 :])


def script(_: list[str]) -> int:
    record(left_out="one of our scripts; it exists")
    return 0


def holds(real: object, shown: object) -> bool:
    if isinstance(shown, dict):
        return isinstance(real, dict) and all(
            key in real and holds(real[key], value) for key, value in shown.items()
        )
    return shown == real


def shows(words: list[str]) -> int:
    """Some value in the JSON on standard input must hold all that the file does."""
    shown, values = json.loads(Path(words[0]).read_bytes()), [json.load(sys.stdin)]
    for value in values:
        if holds(value, shown):
            return 0
        if isinstance(value, dict | list):
            values.extend(value.values() if isinstance(value, dict) else value)
    return fail(f"the block is not in {json.dumps(values[0])}")


PROGRAMS = {it.__name__: it for it in (toolkiln, cargo, docker, script, shows)}

if __name__ == "__main__":
    code = PROGRAMS[sys.argv[1]](sys.argv[2:])
    record(code=code)
    sys.exit(code)
