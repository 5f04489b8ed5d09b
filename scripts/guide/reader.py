"""Follows a page from its first block to its last."""

import json
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from outside import NOT_PLAYED
from pages import Block, Page
from terminal import Terminal

# The commands that load a YAML block, by a key at its top. The last is for any other.
LOADERS = {
    "tasks": 'toolkiln evaluate "$SPEC" "$BLOCK" --overlay overlay.json',
    "mounts": 'toolkiln serve --config "$BLOCK" --mock',
    "spec": 'toolkiln inspect --config "$BLOCK"',
    "": 'toolkiln inspect "$SPEC" --config "$BLOCK"',
}


@dataclass(frozen=True)
class Scene:
    """What a page or one of its sections takes for granted. scenes.toml explains the fields."""

    before: str = ""
    stands_for: dict[str, str] = field(default_factory=dict)
    exits: dict[str, int] = field(default_factory=dict)
    load: dict[str, str] = field(default_factory=dict)
    not_checked: dict[str, str] = field(default_factory=dict)

    def within(self, outer: "Scene") -> "Scene":
        return Scene(
            self.before,
            outer.stands_for | self.stands_for,
            outer.exits | self.exits,
            outer.load | self.load,
            outer.not_checked | self.not_checked,
        )


def commands(script: str) -> Iterator[str]:
    """Takes lines until the shell finds them complete."""
    command = ""
    for line in script.splitlines(keepends=True):
        if command or line.strip()[:1] not in ("", "#"):
            command += line
            syntax = subprocess.run(["bash", "-n"], input=command.encode(), capture_output=True)
            if not syntax.stderr and not line.endswith("\\\n"):
                yield command.strip()
                command = ""
    if command:
        yield command.strip()


def exchanges(transcript: str) -> Iterator[tuple[str, str]]:
    """Each command after a `$`, with what it shows."""
    preamble, *parts = re.split(r"^\$ ", transcript, flags=re.M)
    if preamble or not parts:
        raise ValueError("a console block starts with `$ `")
    for part in parts:
        command = next(commands(part))
        yield command, part.removeprefix(command)


def shows(output: str, shown: str) -> bool:
    """`…` stands for any text. A page may stop early, and gaps and blank lines do not count."""

    def lines(text: str) -> list[str]:
        return [" ".join(line.split()) for line in text.splitlines() if line.strip()]

    pattern = "".join(
        r"(?:.*\n)*" if line == "…" else ".*".join(map(re.escape, line.split("…"))) + "\n"
        for line in lines(shown)
    )
    return bool(re.match(pattern, "".join(f"{line}\n" for line in lines(output))))


@dataclass
class Reader:
    terminal: Terminal
    passed: int = 0
    faults: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    def follow(self, page: Page, scenes: dict[str, Scene]) -> None:
        whole = scenes.get(page.name, Scene()).within(scenes["*"])
        self.prepare(scenes["*"].before + whole.before, whole, "the page's scene")
        for section, blocks in groupby(page.blocks, lambda block: block.section):
            scene = scenes.get(f"{page.name}#{section}", Scene()).within(whole)
            self.prepare(scene.before, scene, f"the scene of #{section}")
            for block in blocks:
                try:
                    self.read(block, scene)
                except ValueError as error:
                    self.faults.append(f"line {block.line}: {error}")

    def prepare(self, script: str, scene: Scene, place: str) -> None:
        for command in commands(self.terminal.outside.redirect(script)):
            self.run(command, scene, place)

    def read(self, block: Block, scene: Scene) -> None:
        text, place = block.text, f"line {block.line}"
        for shown, meant in scene.stands_for.items():
            text = text.replace(shown, meant)
        text = re.sub("sha256:…", lambda it: f"sha256:{it.start():064}", text)
        text = self.terminal.outside.redirect(text)
        load = scene.load.get(block.language)
        if block.language == "yaml" and not load:
            load = next(it for key, it in LOADERS.items() if re.search(f"^{key}", text, re.M))
        if reason := scene.not_checked.get(block.language):
            self.left_out.append(f"{place}: {block.language}: {reason}")
        elif load:
            self.terminal.show(text)
            self.passed += self.run(load, scene, place)
        elif block.language == "sh":
            self.passed += sum(self.run(command, scene, place) for command in commands(text))
        elif block.language == "console":
            self.passed += sum(self.run(it, scene, place, shown) for it, shown in exchanges(text))
        elif block.language == "json":
            json.loads(text)
            self.left_out.append(f"{place}: json: only its syntax was checked")
        else:
            raise ValueError(f"nothing checks a block of {block.language!r}; see scenes.toml")

    def run(self, command: str, scene: Scene, place: str, shown: str = "") -> bool:
        """Tells whether it ran in full, and as the page says."""
        ran = self.terminal.run(command, shown)
        title = f"{place}: `{command.splitlines()[0].partition('  #')[0].strip()}`"
        expected = next((code for part, code in scene.exits.items() if part in command), 0)
        services = {
            next((name for part, name in NOT_PLAYED.items() if part in path), None)
            for path in ran.unanswered
        }
        if None in services:
            self.faults.append(f"{title} asked for {ran.unanswered}, which nothing serves")
        elif services:
            self.left_out.append(f"{title}: ran as far as its request to {services.pop()}")
        elif ran.code != expected:
            self.faults.append(f"{title} exited with {ran.code}, not {expected}:\n{ran.output}")
        elif shown.strip() and not shows(self.terminal.outside.redirect(ran.output), shown):
            self.faults.append(f"{title} does not print what the page shows:\n{ran.output}")
        elif ran.left_out:
            self.left_out.append(f"{title}: {ran.left_out[0]}")
        else:
            return True
        return False
