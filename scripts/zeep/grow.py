"""Adds optional members to an example, which holds little but the required ones."""

from collections import deque
from collections.abc import Callable
from typing import Any

ATTEMPTS = 60
DEPTH = 6
TEXT = {
    "date-time": "2024-02-29T12:30:00Z",
    "date": "2024-02-29",
    "time": "12:30:00Z",
    "duration": "PT1H",
    "uri": "urn:example",
    "uri-reference": "urn:example",
}

Schema = dict[str, Any]


class Grower:
    def __init__(self, root: Schema) -> None:
        self.root = root

    def settle(self, schema: Schema, value: object = None) -> Schema:
        """Follows references, and picks the branch that `value` has taken, or else the first."""
        if "$ref" in schema:
            return self.settle(self.root["$defs"][schema["$ref"].rpartition("/")[2]], value)
        branches = [self.settle(b) for b in schema.get("anyOf", []) + schema.get("oneOf", [])]
        if isinstance(value, dict) and "_type" in value:
            for branch in branches:
                tag = branch.get("properties", {}).get("_type", {})
                if value["_type"] in tag.get("enum", [tag.get("const")]):
                    return branch
        return branches[0] if branches and "type" not in schema else schema

    def least(self, schema: Schema, depth: int = 0) -> object:
        """Guesses a small value. toolkiln refuses a wrong guess, which is then dropped."""
        schema = self.settle(schema)
        if "const" in schema or "enum" in schema:
            return schema.get("const") or schema["enum"][0]
        kind = schema.get("type")
        properties = schema.get("properties", {})
        match kind[0] if isinstance(kind, list) else kind:
            case "object" if "base64" in properties:
                return {"base64": "AP8Q"}
            case "object" if depth < DEPTH:
                required = schema.get("required", [])
                return {key: self.least(properties.get(key, {}), depth + 1) for key in required}
            case "array" if depth < DEPTH:
                return [self.least(schema["items"], depth + 1)]
            case "boolean":
                return False
            case "integer":
                return 7
            case "number":
                return 2.5
        if schema.get("format") in TEXT:
            return TEXT[schema["format"]]
        text = "abc" if "pattern" in schema else "a<é&"
        return text.ljust(schema.get("minLength", 0), "x")[: schema.get("maxLength")]

    def grow(self, arguments: dict[str, Any], is_sent: Callable[[], bool]) -> None:
        """Adds members in place, breadth first, keeping each with which a request is sent."""
        waiting: deque[tuple[Schema, object]] = deque([(self.root, arguments)])
        attempts = 0
        while waiting:
            schema, value = waiting.popleft()
            schema = self.settle(schema, value)
            if isinstance(value, list):
                waiting.extend((schema.get("items", {}), item) for item in value)
            elif isinstance(value, dict):
                for key, member in schema.get("properties", {}).items():
                    if key not in value and key not in ("_any", "_type") and attempts < ATTEMPTS:
                        attempts += 1
                        value[key] = self.least(member)
                        if not is_sent():
                            del value[key]
                    if key in value:
                        waiting.append((member, value[key]))
