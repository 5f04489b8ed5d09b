"""Checks a request's Body against the WSDL's own schemas, with libxml2."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from lxml import etree
from lxml.etree import QName, _Element

XSD = "http://www.w3.org/2001/XMLSchema"
XML = "http://www.w3.org/XML/1998/namespace"
WSDL = "{http://schemas.xmlsoap.org/wsdl/}"
PARTS = "urn:compare-zeep:parts"
XML_SCHEMA = Path(__file__).resolve().with_name("xml.xsd")
BINDINGS = {
    "http://schemas.xmlsoap.org/soap/envelope/": "{http://schemas.xmlsoap.org/wsdl/soap/}",
    "http://www.w3.org/2003/05/soap-envelope": "{http://schemas.xmlsoap.org/wsdl/soap12/}",
}


def parser() -> etree.XMLParser:
    return etree.XMLParser(no_network=True, resolve_entities=False, remove_comments=True)


def resolve(node: _Element, name: str) -> str:
    """Turns a prefixed name into `{namespace}local`."""
    prefix, _, local = name.strip().rpartition(":")
    return QName(node.nsmap.get(prefix or None) or None, local).text


def is_remote(location: str) -> bool:
    return "://" in location


def neighbour(source: Path, namespace: str) -> str:
    """Names the file beside `source` that defines a namespace imported with no location."""
    for file in sorted(source.parent.glob("*.xsd")):
        if etree.parse(file, parser()).getroot().get("targetNamespace") == namespace:
            return file.name
    return ""


@dataclass
class Request:
    """What a binding says of an operation's input."""

    binding: str
    operation: str
    is_literal: bool
    wrapper: str | None
    parts: list[_Element]


class Description:
    def __init__(self, path: Path, scratch: Path) -> None:
        self.scratch = scratch
        self.documents: dict[Path, _Element] = {}
        self.read(path)
        self.named = {
            (str(child.tag), QName(root.get("targetNamespace"), name).text): child
            for root in self.documents.values()
            for child in root.iterfind(f"{WSDL}*")
            if (name := child.get("name"))
        }
        self.part_types = sorted(
            {
                resolve(part, name)
                for root in self.documents.values()
                for part in root.iter(f"{WSDL}part")
                if (name := part.get("type"))
            }
        )
        self.copies: dict[Path, str] = {}
        self.files = 0

    def read(self, path: Path) -> None:
        if path in self.documents:
            return
        root = self.documents[path] = etree.parse(path, parser()).getroot()
        for link in root.iterfind(f"{WSDL}import"):
            if not is_remote(location := link.attrib["location"]):
                self.read((path.parent / location).resolve())

    def find(self, kind: str, node: _Element, attribute: str) -> _Element:
        return self.named[WSDL + kind, resolve(node, node.attrib[attribute])]

    def request(self, key: str, envelope: _Element) -> Request:
        port_type, operation = key.split("/")[:2]
        soap = BINDINGS[QName(envelope).namespace or ""]
        selector = f"{WSDL}operation[@name='{operation}']"
        for (kind, name), binding in self.named.items():
            if kind != f"{WSDL}binding" or binding.attrib["type"].split(":")[-1] != port_type:
                continue
            body = binding.find(f"{selector}/{WSDL}input//{soap}body")
            if body is None:
                continue
            abstract = self.find("portType", binding, "type").findall(f"{selector}/{WSDL}input")
            parts = self.find("message", abstract[0], "message").findall(f"{WSDL}part")
            if (chosen := body.get("parts")) is not None:
                parts = [part for part in parts if part.get("name") in chosen.split()]
            styled = binding.findall(f"{selector}/{soap}operation[@style]")
            styled += binding.findall(f"{soap}binding[@style]")
            is_rpc = bool(styled) and styled[0].get("style") == "rpc"
            # WSDL 1.1 leaves an absent namespace open. toolkiln takes the binding's.
            namespace = body.get("namespace", QName(name).namespace)
            wrapper = QName(namespace or None, operation).text if is_rpc else None
            return Request(name, operation, body.get("use") != "encoded", wrapper, parts)
        raise LookupError(f"no binding of {key} has the envelope's SOAP version")

    def new_file(self) -> Path:
        self.files += 1
        return self.scratch / f"{self.files}.xsd"

    def localise(
        self, schema: _Element, source: Path, target: Path, inline: dict[str, Path]
    ) -> None:
        """Writes a schema with its links pointed at local copies, and remote ones dropped."""
        for link in schema.iterchildren(*(f"{{{XSD}}}{n}" for n in ("import", "include"))):
            location = link.attrib.pop("schemaLocation", "")
            namespace = link.get("namespace", "")
            if not location and namespace not in inline:
                location = neighbour(source, namespace)
            is_import = QName(link).localname == "import"
            if is_import and namespace == schema.get("targetNamespace"):
                # XSD forbids importing one's own namespace; the authors mean an include.
                link.tag, is_import = f"{{{XSD}}}include", False
                del link.attrib["namespace"]
            if is_import and namespace in inline:
                link.set("schemaLocation", inline[namespace].as_uri())
            elif location and not is_remote(location):
                path = (source.parent / location).resolve()
                if path not in self.copies:
                    file = self.new_file()
                    self.copies[path] = file.as_uri()
                    self.localise(etree.parse(path, parser()).getroot(), path, file, inline)
                link.set("schemaLocation", self.copies[path])
            elif namespace == XML:
                link.set("schemaLocation", XML_SCHEMA.as_uri())
        target.write_bytes(etree.tostring(schema, with_tail=False))

    def compile(self) -> etree.XMLSchema:
        """Joins the schemas, adding an element for each type that a message part names."""
        sources = defaultdict(list)
        for path, root in self.documents.items():
            for schema in root.iter(f"{{{XSD}}}schema"):
                sources[schema.get("targetNamespace", "")].append((path, schema))
        # libxml2 imports a namespace once, so one file includes all the schemas that share it.
        inline = {namespace: self.new_file() for namespace in sources}
        top = etree.Element(f"{{{XSD}}}schema", targetNamespace=PARTS)
        for namespace, schemas in sources.items():
            joined = etree.Element(top.tag, {"targetNamespace": namespace} if namespace else {})
            for path, schema in schemas:
                file = self.new_file()
                self.localise(schema, path, file, inline)
                etree.SubElement(joined, f"{{{XSD}}}include", schemaLocation=file.as_uri())
            inline[namespace].write_bytes(etree.tostring(joined))
            link = etree.SubElement(
                top, f"{{{XSD}}}import", schemaLocation=inline[namespace].as_uri()
            )
            if namespace:
                link.set("namespace", namespace)
        for index, name in enumerate(map(QName, self.part_types)):
            attributes = {"name": f"part{index}", "type": f"t:{name.localname}"}
            etree.SubElement(top, f"{{{XSD}}}element", attributes, {"t": name.namespace or PARTS})
        return etree.XMLSchema(etree.fromstring(etree.tostring(top), parser()))

    def fault(self, schema: etree.XMLSchema, request: Request, body: _Element) -> str | None:
        """Says why a Body is not valid, if it is not."""
        if request.wrapper:
            if [child.tag for child in body] != [request.wrapper]:
                return f"the Body does not hold just {request.wrapper}"
            body = body[0]
        if len(body) != len(request.parts):
            return f"{len(body)} elements for {len(request.parts)} parts"
        for part, sent in zip(request.parts, body, strict=True):
            # Parsed anew, it keeps the prefixes that only `xsi:type` values use.
            node = etree.fromstring(etree.tostring(sent, with_tail=False), parser())
            if element := part.get("element"):
                expected = resolve(part, element)
                if request.wrapper and node.tag == part.get("name") and len(node) == 1:
                    node = node[0]  # An RPC accessor around the element.
            else:
                expected = part.attrib["name"]
            if node.tag != expected:
                return f"{node.tag!s} stands where {expected} belongs"
            if not element:
                index = self.part_types.index(resolve(part, part.attrib["type"]))
                node.tag = f"{{{PARTS}}}part{index}"
            if not schema.validate(node):
                return schema.error_log[0].message
        return None
