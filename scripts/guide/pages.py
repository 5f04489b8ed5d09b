"""A Markdown page, as its blocks, links and spans of code."""

import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Block:
    line: int
    # The anchor of the heading above it.
    section: str
    language: str
    text: str


class Page:
    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.anchors: list[str] = []
        self.blocks: list[Block] = []
        # Each with its line.
        self.links: list[tuple[int, str]] = []
        self.spans: list[tuple[int, str]] = []
        line, is_heading = 0, False
        for token in MarkdownIt().enable("table").parse(text):
            line = token.map[0] + 1 if token.map else line
            if is_heading:
                self.anchors.append(
                    re.sub(r"[^\w\- ]", "", token.content.lower()).replace(" ", "-")
                )
            is_heading = token.type == "heading_open"
            if token.type in ("fence", "code_block"):
                section = self.anchors[-1] if self.anchors else ""
                self.blocks.append(Block(line, section, token.info.strip(), token.content))
            for child in token.children or []:
                if child.type == "code_inline":
                    self.spans.append((line, child.content))
                elif target := child.attrGet("href") or child.attrGet("src"):
                    self.links.append((line, str(target)))

    @staticmethod
    def read(name: str) -> "Page":
        return Page(name, (ROOT / name).read_text(encoding="utf-8"))
