"""Starts each SOAP server, calls it through toolkiln and judges what the client saw."""

import argparse
import json
import signal
import sys
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from functools import partial
from pathlib import Path

from gateway import WRONG_PASSWORD, Gateway, Json, gateway_to
from tally import Checks, Tally

HERE = Path(__file__).parent
CONFIRM = {"action": "accept", "content": {"confirm": True}}
DECLINE = {"action": "decline"}
SESSION = {"user": {"env": "SHOP_USER"}, "password": {"env": "SHOP_PASSWORD"}}
SOAP_ENCODING = "http://schemas.xmlsoap.org/soap/encoding/"
MTOM = "multipart/related"
COST = "12345678901234567890.123456789"
FIRING = {
    "kiln": "01",
    "batch": "00420",
    "serial": 2**70 + 1,
    "cost": Decimal(COST),
    "glazed": True,
    "atmosphere": "reduction",
    "day": "2024-02-29",
    "lit": "2024-02-29T06:30:00+00:00",
    "photo": {"base64": "AP/+a2lsbg=="},
    "note": '1200 °C <hot> & "窯"',
    "remark": None,
    "cones": [6],
    "shelves": {"string": ["007"]},
    "pot": {"_type": "Teapot", "label": "true", "cups": 4},
}
# Numbers that JSON would round are sent as text.
SENT = FIRING | {"serial": str(FIRING["serial"]), "cost": COST}
# What spyne makes of that.
PARSED = FIRING | {
    "cost": Decimal(COST),
    "day": date(2024, 2, 29),
    "photo": b"\x00\xff\xfekiln",
    "shelves": ["007"],
    "pot": ("Teapot", {"label": "true", "cups": 4}),
}
STOCK = {
    "sku": "00420",
    "grams": 2**53 + 1,
    "price": {"currency": "EUR", "_text": Decimal("19.90")},
    "bins": [7],
    "due": "2024-02-29",
}


def call(name: str, answer: object = DECLINE, /, **arguments: object) -> Json:
    return {"name": name, "arguments": arguments, "answer": answer}


def check_spyne(fault_code: str, media_type: str, gateway: Gateway) -> Checks:
    reads = ["get_firing", "describe_firing", "describe_call", "list_firings"]
    headers = {"Session": SESSION | {"bay": 3}}
    gateway.configure(soap={"mtom": media_type == MTOM, "headers": headers})
    gateway.review(reads, "start_firing", "--anonymous")
    # Reversed, so that only the schema can give the order that spyne demands.
    firing = dict(reversed(SENT.items()))
    seen = gateway.play(
        {
            "read": call("get_firing", batch="00420"),
            "sent": call("describe_firing", firing=firing),
            "headers": call("describe_call", Locale={"language": "fi"}),
            "number": call("describe_firing", firing=firing | {"cost": 1e-7}),
            "overlong": call("describe_firing", firing=firing | {"serial": 2**70 + 1}),
            "enum": call("describe_firing", firing=firing | {"atmosphere": "smoke"}),
            "fault": call("get_firing", batch="007"),
            "declined": call("start_firing", batch="00001"),
            "confirmed": call("start_firing", CONFIRM, batch="00002"),
            "after": call("list_firings"),
        }
    )
    yield from seen.offers([*reads, "start_firing"], "purge_firings")
    yield from seen.outcomes(
        read=(None, 0),
        sent=(None, 0),
        overlong=("invalid_arguments", 0),
        enum=("invalid_arguments", 0),
        fault=("upstream_error", 0),
        declined=("confirmation_declined", 1),
        confirmed=(None, 1),
    )
    yield "enum: the error names it", "atmosphere" in seen.reply("enum")["message"], True
    for name, value in FIRING.items():
        yield f"read: {name}", seen.at("read", "GetFiringResult", name), value

    def parsed(step: str, name: str) -> str:
        text = str(seen.at(step, "DescribeFiringResult"))
        lines = (line.partition("=") for line in text.splitlines())
        return next((value for key, _, value in lines if key == name), text)

    for name, value in PARSED.items():
        yield f"sent: {name}", parsed("sent", name), repr(value)
    # xs:decimal has no exponent, so spyne refuses this one if it is sent as JSON spells it.
    yield "number: cost", parsed("number", "cost"), repr(Decimal("0.0000001"))

    found = seen.at("headers", "DescribeCallResult", "string")
    yield "headers: sent", found, [media_type, "3", "'fi'"]
    yield "headers: read", seen.reply("headers").get("soap_headers"), {"Quota": {"left": "007"}}
    yield "a password is shown", "-glaze" in seen.everything, False

    fault = {"code": fault_code, "reason": "No batch 007", "detail": {"batch": "007"}}
    for name, value in fault.items():
        yield f"fault: {name}", seen.at("fault", name), value
    yield "what the prompt omits", seen.prompt_omits("confirmed", gateway.url, "00002"), []
    yield "firings in spyne", seen.at("after", "ListFiringsResult", "string"), ["00002"]


def check_shop(password_type: str, gateway: Gateway) -> Checks:
    reads = ["get_stock", "list_orders"]
    variables = {"username_env": "SHOP_USER", "password_env": "SHOP_PASSWORD"}
    digest = password_type == "PasswordDigest"
    gateway.configure(auth={"type": "username_token", "digest": digest, **variables})
    gateway.review(reads, "place_order")
    price = {"_text": "19.95", "currency": "EUR"}

    refused = gateway.play(
        {"refused": call("place_order", CONFIRM, sku="00003", price=price)}, WRONG_PASSWORD
    )
    yield from refused.outcomes(refused=("upstream_error", 1))
    yield "refused: code", refused.at("refused", "code"), "Client/AuthenticationFailure"

    seen = gateway.play(
        {
            "read": call("get_stock", sku="00420"),
            "nil": call("get_stock", sku="00421"),
            "fault": call("get_stock", sku="007"),
            "declined": call("place_order", sku="00001", price=price),
            "confirmed": call("place_order", CONFIRM, sku="00002", price=price),
            "after": call("list_orders"),
        }
    )
    yield from seen.offers([*reads, "place_order"], "purge_orders")
    yield from seen.outcomes(
        read=(None, 0),
        fault=("upstream_error", 0),
        declined=("confirmation_declined", 1),
        confirmed=(None, 1),
    )
    for name, value in (STOCK | {"signedIn": password_type}).items():
        yield f"read: {name}", seen.at("read", name), value
    # node-soap writes xsi:nil without declaring the prefix.
    yield "nil: due", seen.at("nil", "due"), None

    detail = {"UnknownSku": {"sku": "007", "similar": [420]}}
    for name, value in {"code": "Client", "reason": "No article 007", "detail": detail}.items():
        yield f"fault: {name}", seen.at("fault", name), value
    yield "what the prompt omits", seen.prompt_omits("confirmed", gateway.url, "00002"), []
    yield "orders in node-soap", seen.at("after", "orders"), ["00002 at 19.95 EUR"]
    # The end of both passwords is the same however it is escaped.
    yield "a password is shown", "-glaze" in seen.everything + refused.everything, False


def local(name: str) -> str:
    return name.rpartition(":")[2]


def typed(element: Json) -> tuple[str, object]:
    """The type that an element named, and the value that node-soap made of it."""
    return local(element["attributes"]["xsi:type"]), element["$value"]


def check_depot(gateway: Gateway) -> Checks:
    gateway.configure(soap={"headers": {"Session": SESSION}})
    gateway.review(["describe_load"], "close_dock")
    crates = [
        {"fragile": False, "kilos": 5, "label": "00420"},
        {"label": "窯", "kilos": 7, "fragile": True},
    ]
    load = call("describe_load", crates=crates, dock="01")

    refused = gateway.play({"refused": load}, WRONG_PASSWORD)
    yield "refused: reason", refused.at("refused", "reason"), "Not signed in"

    seen = gateway.play(
        {"first": load, "one_way": call("close_dock", CONFIRM, dock="02"), "second": load}
    )
    yield from seen.outcomes(first=(None, 0), one_way=(None, 1), second=(None, 0))
    yield (
        "read: crates",
        seen.at("first", "crates"),
        [{"label": "007", "kilos": 12, "fragile": True}],
    )
    yield "read: total", seen.at("first", "total"), 12
    yield "read: headers", seen.reply("first").get("soap_headers"), {"Shift": "night"}

    first, second = (json.loads(str(seen.at(step, "parsed"))) for step in ("first", "second"))
    request = first["request"]
    yield "sent: encodingStyle", list(request["attributes"].values()), [SOAP_ENCODING]
    yield "sent: dock", typed(request["dock"]), ("string", "01")
    attributes = {
        local(name): local(value) for name, value in request["crates"]["attributes"].items()
    }
    yield "sent: the array", attributes, {"type": "Array", "arrayType": "Crate[2]"}
    types = {"label": "string", "kilos": "int", "fragile": "boolean"}
    for crate, item in zip(crates, request["crates"]["item"], strict=True):
        for name, builtin in types.items():
            yield f"sent: {name}", typed(item[name]), (builtin, crate[name])
    yield (
        "one way: docks in node-soap",
        [typed(dock) for dock in second["closed"]],
        [("string", "02")],
    )
    yield "addressing: Action", first["Action"], "urn:example:depot:DescribeLoad"
    yield "addressing: To", first["To"], gateway.url
    yield "addressing: a MessageID is used again", first["MessageID"] == second["MessageID"], False
    yield "a password is shown", "-glaze" in seen.everything + refused.everything, False


def exactly(value: object) -> str:
    """Tells apart what == does not: True from 1, and 19.9 from 19.90."""
    return json.dumps(value, sort_keys=True, default=repr, ensure_ascii=False)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--toolkiln", "--node-home"):
        parser.add_argument(flag, required=True)
    args = parser.parse_args()
    # Unwinding stops the server.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))

    old, new = (
        [sys.executable, str(HERE / "spyne_server.py"), version] for version in ("1.1", "1.2")
    )
    shop, depot = (["node", str(Path(args.node_home, name))] for name in ("shop.js", "depot.js"))
    client, sender = (
        partial(check_spyne, code) for code in ("Client.NoSuchBatch", "Sender/NoSuchBatch")
    )
    suites: dict[str, tuple[list[str], Callable[[Gateway], Checks]]] = {
        "spyne, SOAP 1.1": (old, partial(client, "text/xml")),
        "spyne, SOAP 1.2": (new, partial(sender, "application/soap+xml")),
        "spyne, SOAP 1.1, MTOM requests": (old, partial(client, MTOM)),
        "spyne, SOAP 1.2, MTOM requests": (new, partial(sender, MTOM)),
        "node-soap, text password": (shop, partial(check_shop, "PasswordText")),
        "node-soap, password digest": (shop, partial(check_shop, "PasswordDigest")),
        "node-soap, rpc/encoded with WS-Addressing": (depot, check_depot),
    }

    def against(server: list[str], checks: Callable[[Gateway], Checks]) -> Checks:
        with gateway_to(server, args.toolkiln) as gateway:
            yield from checks(gateway)

    tally = Tally("soap", same=lambda found, expected: exactly(found) == exactly(expected))
    for title, (server, checks) in suites.items():
        tally.judge(title, against(server, checks))
    return tally.finish()


if __name__ == "__main__":
    sys.exit(main())
