"""Plays the plan on stdin with the official Python client and prints what it saw.

check.py writes the plan and judges the transcript, so both clients meet the same checks.
"""

import asyncio
import json
import sys
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.client import ClientRequestContext
from mcp.types import ElicitRequestParams, ElicitResult
from pydantic import BaseModel


def wire_form(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


async def play(plan: dict[str, Any]) -> dict[str, Any]:
    calls: dict[str, Any] = {}

    async def elicit(context: ClientRequestContext, params: ElicitRequestParams) -> ElicitResult:
        calls[step]["prompts"].append(params)
        return ElicitResult.model_validate(call["answer"])

    server = StdioServerParameters(**plan["server"])
    async with Client(server, mode=plan["mode"], elicitation_callback=elicit) as client:
        page = await client.list_tools()
        tools = list(page.tools)
        while page.next_cursor:
            page = await client.list_tools(cursor=page.next_cursor)
            tools += page.tools
        resource = await client.read_resource(plan["resource"])
        for step, call in plan["calls"].items():
            calls[step] = {"prompts": []}
            calls[step]["result"] = await client.call_tool(call["name"], call["arguments"])
        version = client.protocol_version
    return {"version": version, "tools": tools, "resource": resource, "calls": calls}


if __name__ == "__main__":
    json.dump(asyncio.run(play(json.load(sys.stdin))), sys.stdout, default=wire_form)
