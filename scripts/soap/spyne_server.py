"""Serves a kiln's log with spyne, which writes the WSDL and validates each request against it.

Takes the SOAP version, and prints the service's URL once it listens.
"""

import os
import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any
from wsgiref.simple_server import make_server

import spyne
from spyne.protocol.soap import Soap11, Soap12
from spyne.server.wsgi import WsgiApplication

NAMESPACE = "urn:example:kiln"
started: list[str] = []


def record(name: str, base: type = spyne.ComplexModel, /, **fields: object) -> Any:  # noqa: ANN401
    members = {"__namespace__": NAMESPACE, "_type_info": list(fields.items())}
    return type(base)(name, (base,), members)


Atmosphere = spyne.Enum("oxidation", "reduction", type_name="Atmosphere")
Pot = record("Pot", label=spyne.Unicode)
Teapot = record("Teapot", Pot, cups=spyne.Integer32)
Firing = record(
    "Firing",
    batch=spyne.Unicode,
    serial=spyne.Integer,
    cost=spyne.Decimal,
    glazed=spyne.Boolean,
    atmosphere=Atmosphere,
    day=spyne.Date,
    lit=spyne.DateTime,
    photo=spyne.ByteArray,
    note=spyne.Unicode,
    remark=spyne.Unicode(min_occurs=1, nillable=True),
    cones=spyne.Integer32(max_occurs="unbounded"),
    shelves=spyne.Array(spyne.Unicode),
    pot=Pot,
    kiln=spyne.XmlAttribute(spyne.Unicode),
)
Session = record("Session", user=spyne.Unicode, password=spyne.Unicode, bay=spyne.Integer32)
Locale = record("Locale", language=spyne.Unicode)
Quota = record("Quota", left=spyne.Unicode)


def get_firing(batch: str) -> object:
    if batch != "00420":
        raise spyne.Fault("Client.NoSuchBatch", f"No batch {batch}", detail={"batch": batch})
    return Firing(
        batch=batch,
        serial=2**70 + 1,
        cost=Decimal("12345678901234567890.123456789"),
        glazed=True,
        atmosphere=Atmosphere.reduction,
        day=date(2024, 2, 29),
        lit=datetime(2024, 2, 29, 6, 30, tzinfo=UTC),
        photo=[b"\x00\xff\xfekiln"],
        note='1200 °C <hot> & "窯"',
        remark=None,
        cones=[6],
        shelves=["007"],
        pot=Teapot(label="true", cups=4),
        kiln="01",
    )


def describe_firing(firing: Any) -> str:  # noqa: ANN401
    """Says what spyne parsed, so that a mistake in writing is not undone by one in reading."""
    values = firing.as_dict() | {
        "atmosphere": str(firing.atmosphere),
        "lit": firing.lit.isoformat(),
        "photo": b"".join(firing.photo),
        "remark": firing.remark,
        "pot": (type(firing.pot).__name__, firing.pot.as_dict()),
    }
    return "\n".join(f"{name}={value!r}" for name, value in values.items())


def describe_call(context: Any) -> list[str]:  # noqa: ANN401
    """Says how the request was packed, and what spyne found in its headers."""
    session, locale = context.in_header
    if (session.user, session.password) != (os.environ["SHOP_USER"], os.environ["SHOP_PASSWORD"]):
        raise spyne.Fault("Client.NotSignedIn", "Not signed in")
    context.out_header = Quota(left="007")
    media_type = context.transport.get_request_content_type().partition(";")[0]
    return [media_type, repr(session.bay), repr(locale.language)]


def start_firing(batch: str) -> int:
    started.append(batch)
    return len(started)


def list_firings() -> list[str]:
    return started


def purge_firings() -> None:
    started.clear()


def main() -> None:
    protocol = {"1.1": Soap11, "1.2": Soap12}[sys.argv[1]]
    operations = {
        "GetFiring": (get_firing, [spyne.Unicode], Firing),
        "DescribeFiring": (describe_firing, [Firing], spyne.Unicode),
        "StartFiring": (start_firing, [spyne.Unicode], spyne.Integer32),
        "ListFirings": (list_firings, [], spyne.Array(spyne.Unicode)),
        "PurgeFirings": (purge_firings, [], None),
    }
    methods = {
        name: spyne.srpc(*parameters, _returns=result)(function)
        for name, (function, parameters, result) in operations.items()
    }
    methods["DescribeCall"] = spyne.rpc(
        _in_header=(Session, Locale), _out_header=Quota, _returns=spyne.Array(spyne.Unicode)
    )(describe_call)
    application = spyne.Application(
        [type(spyne.Service)("Kiln", (spyne.Service,), methods)],
        NAMESPACE,
        name="Kiln",
        in_protocol=protocol(validator="lxml"),
        out_protocol=protocol(polymorphic=True),
    )
    with make_server("127.0.0.1", 0, WsgiApplication(application)) as server:
        print(f"http://127.0.0.1:{server.server_port}/", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
