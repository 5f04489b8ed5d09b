"""What a page says outside its blocks: links, commands, flags and paths."""

import re
import subprocess
from collections.abc import Iterator
from urllib.parse import unquote, urlsplit

from pages import ROOT, Page

FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
OWN_FLAG = re.compile(r"^ {2,6}(?:-\w, )?(--[a-z-]+)", re.M)
OUR_PATH = re.compile(r"(?:scripts|examples|crates|schemas|golden|guide|\.ci)/[\w./-]*(?= |$)")


def help_by_command(toolkiln: str) -> dict[str, str]:
    def help_of(*words: str) -> str:
        return subprocess.check_output([toolkiln, *words, "-h"], encoding="utf-8")

    names = re.findall(r"^  ([a-z-]+)  ", help_of(), re.M)
    return {name: help_of(name) for name in names if name != "help"}


def unexplained(helps: dict[str, str]) -> Iterator[str]:
    """Arguments whose help has nothing but their values."""
    argument = r"^ +((?:-\w, )?--[a-z-]+(?: <.*?>)?|[<\[][A-Z_]+[>\]])"
    no_text = r"(?:(?: {2,}|\n {10})\[(?:default|possible)| *\n(?! {10}))"
    for name, text in helps.items():
        for found in re.findall(argument + no_text, text, re.M):
            yield f"`toolkiln {name} --help` says nothing of {found}"


def broken_links(page: Page) -> Iterator[str]:
    for line, link in page.links:
        parts = urlsplit(link)
        if parts.scheme:
            continue
        here = ROOT / page.name
        target = here.parent / unquote(parts.path) if parts.path else here
        if parts.path and not target.exists():
            yield f"line {line}: no such file: {link}"
        elif parts.fragment:
            other = Page.read(str(target)) if parts.path else page
            if unquote(parts.fragment) not in other.anchors:
                yield f"line {line}: no such heading: {link}"


def unknown_names(page: Page, helps: dict[str, str]) -> Iterator[str]:
    commands = {name: set(OWN_FLAG.findall(text)) for name, text in helps.items()}
    commands["help"] = set()
    # A flag alone may be a script's, or that of another program which the page shows.
    others = [it.text for it in page.blocks] + [it for _, it in page.spans if it[:1] != "-"]
    others += [it.read_text(encoding="utf-8") for it in ROOT.glob("scripts/*") if it.is_file()]
    any_flag = set(FLAG.findall(" ".join(others))).union(*commands.values())
    for line, span in page.spans:
        if (path := OUR_PATH.match(span)) and not (ROOT / path[0]).exists():
            yield f"line {line}: no such file: {path[0]}"
        command = span.removeprefix("toolkiln ").partition(" ")[0]
        if command in commands:
            known = commands[command]
        elif command.startswith("--"):
            known = any_flag
        else:
            if span.startswith("toolkiln ") and command.islower():
                yield f"line {line}: no such command: {span}"
            continue
        for flag in set(FLAG.findall(span)) - known:
            yield f"line {line}: no such flag: {flag} in `{span}`, unless you name its program"
