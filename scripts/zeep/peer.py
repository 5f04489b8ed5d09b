"""Has zeep build a request from the values of toolkiln's arguments."""

import base64
import re
from pathlib import Path
from typing import Any

import zeep
from lxml import etree
from lxml.etree import QName, _Element
from zeep import xsd

from validate import XML_SCHEMA, Request, is_remote, parser

ENCODING_SCHEMA = "http://schemas.xmlsoap.org/soap/encoding/"


class Unmapped(Exception):
    """An argument has no counterpart in zeep's view of the schema."""


class Offline(zeep.Transport):
    """Reads files, and has stand-ins for two standard schemas; all else is refused."""

    def load(self, url: str) -> bytes:
        if not is_remote(url):
            return Path(url).read_bytes()
        if re.fullmatch(r"https?://www\.w3\.org/[\d/]+/xml\.xsd", url):
            return XML_SCHEMA.read_bytes()
        if url == ENCODING_SCHEMA:
            return XML_SCHEMA.with_name("encoding.xsd").read_bytes()
        raise OSError(f"{url} is remote")

    def post(self, address: str, message: object, headers: object) -> None:
        raise OSError(f"{address} is remote")


def load(path: Path) -> Any:
    settings = zeep.Settings(forbid_entities=False)  # The XML Signature schema declares some.
    return zeep.Client(str(path), transport=Offline(), settings=settings)  # type: ignore[no-untyped-call]


def loosely(name: str) -> str:
    return re.sub(r"[\W_]", "", name)


class Peer:
    def __init__(self, path: Path) -> None:
        self.client = load(path)

    def build(self, request: Request, arguments: dict[str, Any]) -> _Element:
        service = self.client.create_service(request.binding, "http://127.0.0.1/")
        self.client._default_service = service  # zeep asks for one, and a WSDL may have none.
        message = self.client.wsdl.bindings[request.binding].get(request.operation).input
        body = message.body
        members = dict(getattr(body.type, "elements", [])) if body else {}
        headers = message.header.type.elements if message.header else []
        in_header = {name for part, element in headers for name in (part, element.name)}
        given = {k: v for k, v in arguments.items() if k in members or k not in in_header}

        if not request.wrapper and len(request.parts) == 1 and len(given) == 1:
            [(key, whole)] = given.items()
            if key in ("body", request.parts[0].get("name")) and key not in members:
                if not isinstance(whole, dict):
                    return self.message(service, request, self.value(body.type, whole))
                given = whole
        return self.message(service, request, **(self.members(body.type, given) if body else {}))

    def message(self, service: Any, request: Request, /, *whole: Any, **members: Any) -> _Element:
        built = self.client.create_message(service, request.operation, *whole, **members)
        return etree.fromstring(etree.tostring(built), parser())

    def derived(self, declared: Any, name: str) -> Any:
        local = re.split("[:}]", name)[-1]
        found = [t for t in self.client.wsdl.types.types if t.qname and t.name == local]
        if not found:
            raise Unmapped(f"no type {name}")
        home = declared.qname and declared.qname.namespace
        return min(found, key=lambda candidate: candidate.qname.namespace != home)

    def members(self, kind: Any, given: dict[str, Any]) -> dict[str, Any]:
        known = dict(kind.elements) | dict(kind.attributes)
        members: dict[str, Any] = {}
        # zeep takes a repeating group as a list of rounds, under a name of its own making.
        groups = {
            name: dict(leaves(group))
            for name, group in [*kind.elements_nested, *kind.elements]
            if group.accepts_multiple and not isinstance(group, xsd.Element | xsd.Any)
        }
        homes = {key: name for name, inner in groups.items() for key in inner}
        wildcards = [name for name, member in kind.elements if isinstance(member, xsd.Any)]
        alike = {loosely(name): name for name in known if name}
        for key, value in given.items():
            if key == "_type":
                continue
            if key == "_text" and "_value_1" in known and not (wildcards or groups):
                members["_value_1"] = self.value(known["_value_1"].type, value)
            elif key == "_any" and wildcards:
                nodes = fragments(value)
                members[wildcards[0]] = nodes if known[wildcards[0]].accepts_multiple else nodes[0]
            elif key == "_items" and groups:
                name, inner = next(iter(groups.items()))
                members[name] = [{k: self.member(inner[k], v) for k, v in r.items()} for r in value]
            elif key in homes:
                leaf = groups[homes[key]][key]
                rounds = value if isinstance(value, list) and not leaf.accepts_multiple else [value]
                members.setdefault(homes[key], []).extend(
                    {key: self.member(leaf, r)} for r in rounds
                )
            elif name := key if key in known else alike.get(loosely(key), ""):
                members[name] = self.member(known[name], value)
            else:
                raise Unmapped(f"no member {key} in {kind.name}")
        return members

    def member(self, member: Any, value: Any) -> Any:
        if isinstance(member, xsd.Any):
            raise Unmapped("text beside a wildcard")
        if isinstance(value, list) and member.accepts_multiple:
            return [self.value(member.type, item) for item in value]
        return self.value(member.type, value)

    def value(self, kind: Any, value: Any) -> Any:
        is_complex = isinstance(kind, xsd.ComplexType)
        match value:
            case None:
                return xsd.Nil
            case {"base64": str(text)} if not is_complex:
                data = base64.b64decode(text)
                # zeep takes hexBinary already encoded.
                return data.hex().upper() if isinstance(kind, xsd.HexBinary) else data
            case {"_any": xml} if not is_complex:
                return fragments(xml)[0]
            case dict() if not is_complex and not value:
                return ""
            case {"_type": str(name)}:
                kind = self.derived(kind, name)
                return kind(**self.members(kind, value))
            case dict() if is_complex and "base64" not in value:
                return self.members(kind, value)
            case list() if is_complex and kind._array_type:
                item = kind._array_type.array_type
                items = [self.value(item, each) for each in value]
                return kind([item(**each) if isinstance(each, dict) else each for each in items])
            case _ if is_complex and len(kind.elements) == 1:
                [(name, only)] = kind.elements
                return {name: self.member(only, value)}
        return value


def leaves(group: Any) -> list[tuple[str, Any]]:
    if isinstance(group, xsd.Element):
        return [(QName(group.qname).localname, group)]
    return [] if isinstance(group, xsd.Any) else [leaf for part in group for leaf in leaves(part)]


def fragments(xml: str | list[str]) -> list[_Element]:
    return list(etree.fromstring(f"<all>{''.join(xml)}</all>", parser()))
