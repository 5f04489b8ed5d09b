"""Gitea, asked directly and not through toolkiln."""

import json
import urllib.request
from dataclasses import dataclass
from typing import Any

from loopback import DIRECT


@dataclass(frozen=True)
class Gitea:
    api: str
    user: str
    token: str

    def request(self, path: str, body: object = None) -> Any:  # noqa: ANN401
        data = None if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"token {self.token}", "Content-Type": "application/json"}
        request = urllib.request.Request(self.api + path, data, headers)
        with DIRECT.open(request, timeout=30) as response:
            return json.load(response)
