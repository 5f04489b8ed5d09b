"""Usage: check.py TOOLKILN [PAGE...]"""

import sys
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import prose
from mistakes import MISTAKES
from outside import Outside
from pages import ROOT, Page
from reader import Reader, Scene
from tally import Checks, Tally
from terminal import HERE, Terminal, project_files


class Guide:
    def __init__(self, toolkiln: str) -> None:
        self.toolkiln, self.outside = toolkiln, Outside()
        self.helps = prose.help_by_command(toolkiln)
        scenes = tomllib.loads((HERE / "scenes.toml").read_text(encoding="utf-8"))
        self.scenes = {place: Scene(**fields) for place, fields in scenes.items()}
        self.pages = {
            name: Page.read(name)
            for name in sorted(project_files())
            if name.endswith(".md") and not name.startswith(("golden/", "crates/"))
        }

    def read(self, page: Page) -> Reader:
        with (
            tempfile.TemporaryDirectory() as folder,
            closing(Terminal(Path(folder), self.toolkiln, self.outside)) as terminal,
        ):
            reader = Reader(terminal)
            reader.follow(page, self.scenes)
        reader.faults += [*prose.broken_links(page), *prose.unknown_names(page, self.helps)]
        return reader

    def loose_ends(self) -> Iterator[str]:
        places = {"*", *self.pages}
        places |= {
            f"{name}#{it.section}" for name, page in self.pages.items() for it in page.blocks
        }
        for place in self.scenes.keys() - places:
            yield f"scenes.toml has {place}, where there is no block"
        listed = {link for _, link in self.pages["README.md"].links}
        for name in self.pages.keys() - listed:
            if name.startswith("guide/"):
                yield f"the README does not list {name}"

    def caught_mistakes(self) -> Checks:
        text, lines = "", []
        for markdown, _ in MISTAKES:
            lines.append(text.count("\n") + 1)
            text += f"{markdown}\n\n"
        faults = self.read(Page("wrong.md", text)).faults
        for line, (markdown, words) in zip(lines, MISTAKES, strict=True):
            found = [words in fault for fault in faults if fault.startswith(f"line {line}:")]
            yield markdown, found, [True]


def main(toolkiln: str, *chosen: str) -> int:
    guide, tally = Guide(toolkiln), Tally("guide")
    left_out = 0
    for name in [str(Path(it).resolve().relative_to(ROOT)) for it in chosen] or guide.pages:
        reader = guide.read(guide.pages[name])
        tally.passed += reader.passed
        tally.report(name, reader.faults)
        left_out += len(reader.left_out)
        for line in reader.left_out:
            print(f"     - {line}")
    tally.report("the README lists every page, and every scene has one", list(guide.loose_ends()))
    if not chosen:
        tally.report("--help explains every argument", list(prose.unexplained(guide.helps)))
        tally.judge("each mistake in a wrong page is caught", guide.caught_mistakes())
    print(f"guide: {left_out} not run in full, each marked with -")
    return tally.finish()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
