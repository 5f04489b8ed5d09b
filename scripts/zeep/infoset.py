"""Compares two elements, ignoring prefixes and the whitespace between elements."""

from collections.abc import Iterator

from lxml.etree import QName, _Element

from validate import resolve

XSI = "{http://www.w3.org/2001/XMLSchema-instance}"
HOLD_NAMES = (f"{XSI}type", "{http://schemas.xmlsoap.org/soap/encoding/}arrayType")


def attributes(node: _Element) -> dict[str, str]:
    found = dict(node.items())
    for name in found.keys() & HOLD_NAMES:
        kind, bracket, size = found[name].partition("[")
        found[name] = resolve(node, kind) + bracket + size
    return found


def text(node: _Element) -> str:
    pieces = [node.text or "", *(child.tail or "" for child in node)]
    return "".join(piece for piece in pieces if piece.strip() or not len(node))


def differences(ours: _Element, theirs: _Element) -> Iterator[tuple[str, str]]:
    """Yields each difference between toolkiln's element and zeep's, as its cause and place."""
    place = QName(ours).localname
    mine, other = attributes(ours), attributes(theirs)
    for name in sorted(mine.keys() | other.keys()):
        if mine.get(name) != other.get(name):
            side = "toolkiln" if name in mine else "zeep"
            who = "differs" if name in mine and name in other else f"only from {side}"
            yield (
                f"attribute {QName(name).localname} {who}",
                f"{place}: {mine.get(name)}, {other.get(name)}",
            )
    if text(ours) != text(theirs):
        yield "text differs", f"{place}: {text(ours)!r}, {text(theirs)!r}"

    tags, other_tags = [child.tag for child in ours], [child.tag for child in theirs]
    for side, parent, rest in (("toolkiln", ours, other_tags), ("zeep", theirs, tags)):
        for child in parent:
            if child.tag not in rest:
                is_empty = not (len(child) or child.text)
                sort = "nil " if child.get(f"{XSI}nil") else "empty " if is_empty else ""
                yield f"{sort}element only from {side}", f"{place}: {child.tag!s}"
    shared = [child for child in ours if child.tag in other_tags]
    other_shared = [child for child in theirs if child.tag in tags]
    if [child.tag for child in shared] != [child.tag for child in other_shared]:
        yield "order or number of elements differs", place
        return
    for pair in zip(shared, other_shared, strict=True):
        yield from differences(*pair)
