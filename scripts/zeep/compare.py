"""Holds toolkiln's SOAP requests against libxml2's validator and against zeep's requests."""

import argparse
import csv
import json
import logging
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from lxml import etree
from lxml.etree import QName, _Element

from infoset import differences
from peer import Peer, Unmapped
from record import Call, Refused, record
from validate import Description, Request, parser

# SOAP encoding calls for these attributes, and zeep leaves them out.
ENCODING_MARKS = {
    f"attribute {name} only from toolkiln" for name in ("encodingStyle", "type", "arrayType")
}


class Tally:
    def __init__(self, is_verbose: bool) -> None:
        self.is_verbose = is_verbose
        self.counts: Counter[str] = Counter()
        self.notes: defaultdict[str, dict[str, str]] = defaultdict(dict)

    def note(self, cause: str, case: str, detail: object) -> None:
        self.notes[cause].setdefault(case, str(detail))

    def count(self, call: Call, *measures: str) -> None:
        self.counts.update(measures)
        if call.arguments:
            self.counts.update(f"{measure} with arguments" for measure in measures)

    def share(self, part: str, whole: str) -> str:
        def one(suffix: str) -> str:
            count, total = self.counts[part + suffix], self.counts[whole + suffix]
            return f"{count} of {total}" + (f" ({count / total:.1%})" if total else "")

        return f"{one('')}; of those with arguments, {one(' with arguments')}"

    def print(self) -> None:
        for cause, cases in sorted(self.notes.items()):
            print(f"{cause}: {len(cases)}")
            for case, detail in list(cases.items())[: None if self.is_verbose else 3]:
                print(f"    {case}: {detail[:300]}")
        print(f"\nSent: {self.counts['sent']} of {self.counts['operation']} operations")
        print(f"Literal: {self.counts['literal']}; encoded: {self.counts['encoded']}")
        print(f"Valid under libxml2: {self.share('valid', 'validated')}")
        for use in ("literal", "encoded"):
            print(f"Same Body as zeep, {use}: {self.share(f'same {use}', f'built {use}')}")
        print(
            f"  but for the encoding's attributes: {self.share('same unmarked', 'built encoded')}"
        )


def body_of(envelope: _Element) -> _Element:
    return envelope.findall(QName(QName(envelope).namespace, "Body").text)[0]


class Comparison:
    def __init__(self, wsdl: Path, scratch: Path, tally: Tally) -> None:
        self.name, self.tally = wsdl.name, tally
        self.description = Description(wsdl, scratch)
        self.schema: etree.XMLSchema | str
        self.peer: Peer | str
        try:
            self.schema = self.description.compile()
        except etree.XMLSchemaParseError as error:
            self.schema = str(error)
        try:
            self.peer = Peer(wsdl)
        except Exception as error:  # zeep's failures share no base class.
            self.peer = repr(error)

    def check(self, call: Call) -> None:
        case = f"{self.name} {call.operation}"
        self.tally.count(call, "operation")
        if call.envelope is None:
            self.tally.note("Not sent by toolkiln", case, call.answer)
            return
        envelope = etree.fromstring(call.envelope, parser())
        request = self.description.request(call.operation, envelope)
        self.tally.count(call, "sent", "literal" if request.is_literal else "encoded")
        body = body_of(envelope)
        is_valid = not request.is_literal or self.validate(case, call, request, body)
        theirs = self.compare(case, call, request, body)
        if self.tally.is_verbose and (not is_valid or theirs is not None):
            print(f"{case}\n  arguments: {json.dumps(call.arguments)}")
            print(f"  toolkiln: {etree.tostring(body, encoding='unicode')}")
            if theirs is not None:
                print(f"  zeep: {etree.tostring(theirs, encoding='unicode')}")

    def validate(self, case: str, call: Call, request: Request, body: _Element) -> bool:
        """Returns false for a Body that is known to be invalid."""
        if isinstance(self.schema, str):
            self.tally.note("Not validated: libxml2 refuses the schema", case, self.schema)
            return True
        self.tally.count(call, "validated")
        if fault := self.description.fault(self.schema, request, body):
            self.tally.note("Invalid", case, fault)
            return False
        self.tally.count(call, "valid")
        return True

    def compare(self, case: str, call: Call, request: Request, body: _Element) -> _Element | None:
        """Returns zeep's Body, if it has one that differs."""
        if isinstance(self.peer, str):
            self.tally.note("Not compared: zeep cannot load the WSDL", case, self.peer)
            return None
        try:
            theirs = body_of(self.peer.build(request, call.arguments))
        except Unmapped as error:
            self.tally.note("Not compared: an argument has no form in zeep", case, error)
            return None
        except Exception as error:
            self.tally.note("Not compared: zeep builds no request", case, repr(error))
            return None
        use = "literal" if request.is_literal else "encoded"
        self.tally.count(call, f"built {use}")
        found = list(differences(body, theirs))
        if not request.is_literal and all(cause in ENCODING_MARKS for cause, _ in found):
            self.tally.count(call, "same unmarked")
        if not found:
            self.tally.count(call, f"same {use}")
            return None
        verdict = ""
        if request.is_literal and not isinstance(self.schema, str):
            is_invalid = self.description.fault(self.schema, request, theirs)
            verdict = f" (zeep's is {'invalid' if is_invalid else 'valid'})"
        for cause, place in found:
            self.tally.note(f"Differs, {use}: {cause}{verdict}", case, place)
        return theirs


def descriptions(files: list[Path]) -> Iterator[tuple[Path, Path]]:
    """Yields each WSDL with the folder that its imports may come from."""
    for file in map(Path.resolve, files):
        if file.suffix != ".tsv":
            yield file, file.parent
            continue
        for row in csv.DictReader(file.read_text().splitlines(), delimiter="\t"):
            if row["format"] == "wsdl":
                yield file.parent / row["path"], file.parent


def main() -> int:
    options = argparse.ArgumentParser(prog="scripts/compare-zeep", description=__doc__)
    options.add_argument("--toolkiln", required=True)
    options.add_argument("--verbose", action="store_true")
    options.add_argument("--grow", action="store_true")
    options.add_argument("files", nargs="+", type=Path)
    given = options.parse_args()
    warnings.simplefilter("ignore")
    logging.getLogger("zeep").setLevel(logging.CRITICAL)

    tally = Tally(given.verbose)
    for wsdl, folder in descriptions(given.files):
        try:
            calls = record(given.toolkiln, wsdl, folder, given.grow)
        except Refused as error:
            tally.note("Refused by toolkiln", wsdl.name, error)
            continue
        if not calls:
            tally.note("No operations in toolkiln", wsdl.name, "see `toolkiln inspect`")
        with tempfile.TemporaryDirectory() as scratch:
            comparison = Comparison(wsdl, Path(scratch), tally)
            for call in calls:
                comparison.check(call)
    tally.print()
    has_failed = tally.notes.keys() & {"Invalid", "Refused by toolkiln"}
    return 1 if has_failed or not tally.counts["sent"] else 0


if __name__ == "__main__":
    sys.exit(main())
