"""A reader's shell: at a terminal, in a scratch copy of the project, with an empty home."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pexpect

from outside import Outside
from pages import ROOT
from programs import PROGRAMS

HERE = Path(__file__).resolve().parent
# A page can run these, the shell's own commands and those of programs.py, and nothing else.
SYSTEM_PROGRAMS = ("cat", "cp", "git", "grep", "head", "ls", "mkdir", "mv", "rm", "sed", "tail")
DONE = r"<done (\d+)>"
QUESTION = re.compile(r"[^\n]*(: |\[[yY]/[nN]\] )\Z")
SECONDS = 120


@dataclass(frozen=True)
class Ran:
    # The first that is not 0, even of a program whose code the shell drops.
    code: int
    output: str
    left_out: list[str]
    unanswered: list[str]


@cache
def project_files() -> list[str]:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=ROOT, encoding="utf-8").split("\0")
    return [name for name in names if (ROOT / name).is_file() and not name.endswith(".rs")]


def stand_in(path: Path, program: str) -> None:
    command = shlex.join([sys.executable, str(HERE / "programs.py"), program])
    path.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    path.chmod(0o755)


def furnish(folder: Path) -> None:
    for name in project_files():
        copy = folder / "toolkiln" / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if os.access(ROOT / name, os.X_OK):
            stand_in(copy, "script")
        else:
            shutil.copyfile(ROOT / name, copy)
    (folder / "home").mkdir()
    (folder / "bin").mkdir()
    for name in PROGRAMS:
        stand_in(folder / "bin" / name, name)
    for name in SYSTEM_PROGRAMS:
        (folder / "bin" / name).symlink_to(shutil.which(name) or name)


class Terminal:
    def __init__(self, folder: Path, toolkiln: str, outside: Outside) -> None:
        furnish(folder)
        self.folder, self.outside = folder, outside
        env = {
            "PATH": str(folder / "bin"),
            "HOME": str(folder / "home"),
            "LANG": "C.UTF-8",
            "TERM": "dumb",
            "PS1": "<done $?>",
            # What a description's own server would get comes to the stand-in too.
            "ALL_PROXY": f"http://{outside.address}",
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
            "PYTHONDONTWRITEBYTECODE": "1",
            "BLOCK": str(folder / "toolkiln" / "block"),
            "GUIDE_CARGO": shutil.which("cargo") or "cargo",
            "GUIDE_JOURNAL": str(folder / "journal"),
            "GUIDE_OUTSIDE": f"http://{outside.address}/v1",
            "GUIDE_TOOLKILN": toolkiln,
        }
        self.shell = pexpect.spawn(
            shutil.which("bash") or "bash",
            ["--norc", "--noediting", "-o", "pipefail"],
            cwd=str(folder / "toolkiln"),
            env=env,
            encoding="utf-8",
            dimensions=(50, 200),
            timeout=SECONDS,
        )
        self.shell.expect(DONE)

    def close(self) -> None:
        self.shell.close(force=True)

    def show(self, text: str) -> None:
        """Saves a block as the file $BLOCK."""
        (self.folder / "toolkiln" / "block").write_text(text, encoding="utf-8")

    def run(self, command: str, transcript: str = "") -> Ran:
        """Answers a question as the transcript does, and otherwise with yes or the default."""
        script, journal = self.folder / "command", self.folder / "journal"
        script.write_text(command, encoding="utf-8")
        journal.write_text("")
        self.outside.unanswered.clear()
        self.shell.sendline(f"source {shlex.quote(str(script))}")
        self.shell.expect("\n")
        deadline = time.monotonic() + SECONDS
        seen, lines = "", transcript.splitlines()
        while self.shell.expect([DONE, pexpect.TIMEOUT], timeout=0.5):
            earlier, seen = seen, self.shell.before or ""
            if time.monotonic() > deadline:
                raise TimeoutError(f"`{command}` did not end:\n{seen}")
            if seen == earlier and (question := QUESTION.search(seen)):
                self.shell.sendline(answer(question[0], lines))
                seen = ""
        output = (self.shell.before or "").replace("\r\n", "\n")
        entries = [json.loads(line) for line in journal.read_text().splitlines()]
        codes = [int(re.sub(DONE, r"\1", str(self.shell.after)))]
        codes += [entry.get("code", 0) for entry in entries]
        left_out = [entry["left_out"] for entry in entries if "left_out" in entry]
        return Ran(next(filter(None, codes), 0), output, left_out, list(self.outside.unanswered))


def answer(question: str, transcript: list[str]) -> str:
    """Uses up the line that has the answer."""
    for line in transcript:
        if line.startswith(question):
            transcript.remove(line)
            return line.removeprefix(question)
    return "y" if question.lower().endswith("[y/n] ") else ""
