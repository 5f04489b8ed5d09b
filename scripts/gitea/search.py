"""An agent's errand through the search surface alone: find, page, select, close.

It knows no tool's name beforehand, and makes only the calls that results suggest.
"""

import json
from collections.abc import AsyncIterator
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.client import ClientRequestContext
from mcp.types import ElicitRequestParams, ElicitResult, TextContent

from api import Gitea
from tally import Check

REPO = "backlog"
ISSUES = 120
WANTED = "Task 37"
OWN_TOOLS = ["search_tools", "describe_tool", "call_read_tool", "call_write_tool", "read_result"]


def prepare(gitea: Gitea) -> None:
    gitea.request("/user/repos", {"name": REPO, "private": True})
    for number in range(1, ISSUES + 1):
        gitea.request(f"/repos/{gitea.user}/{REPO}/issues", {"title": f"Task {number}"})


async def call(client: Client, tool: str, arguments: dict[str, Any]) -> Any:  # noqa: ANN401
    result = await client.call_tool(tool, arguments)
    block = result.content[0]
    if result.is_error or not isinstance(block, TextContent):
        raise RuntimeError(f"{tool} failed: {block}")
    return json.loads(block.text)


async def best(client: Client, task: str) -> str:
    return str((await call(client, "search_tools", {"query": task}))["tools"][0]["name"])


async def observe(gitea: Gitea, server: dict[str, Any]) -> AsyncIterator[Check]:
    prompts: list[str] = []

    async def confirm(context: ClientRequestContext, params: ElicitRequestParams) -> ElicitResult:
        prompts.append(params.message)
        return ElicitResult(action="accept", content={"confirm": True})

    where = {"owner": gitea.user, "repo": REPO}
    async with Client(StdioServerParameters(**server), elicitation_callback=confirm) as client:
        yield "listed tools", [tool.name for tool in (await client.list_tools()).tools], OWN_TOOLS
        lister = await best(client, "list the issues of a repository")

        select = "[].{number: number, title: title}"
        page = await call(
            client, "call_read_tool", {"name": lister, "arguments": where, "select": select}
        )
        issues, pages = page["body"], 1
        while following := page.get("next_page"):
            page = await call(client, following["tool"], following["arguments"])
            issues, pages = issues + page["body"], pages + 1
        every = [{"number": n, "title": f"Task {n}"} for n in range(1, ISSUES + 1)]
        yield "issues", sorted(issues, key=lambda issue: issue["number"]), every
        yield "pages of 30", pages, 4

        part = await call(client, "call_read_tool", {"name": lister, "arguments": where})
        records, parts = part["body"], part["truncated"]["parts"]
        while following := part["truncated"].get("next_part"):
            part = await call(client, following["tool"], following["arguments"])
            records += part["body"]
        yield "a page with every field, in parts", (len(records), parts > 1), (30, True)

        number = next(issue["number"] for issue in issues if issue["title"] == WANTED)
        closer = await best(client, "close an issue")
        described = await call(client, "describe_tool", {"name": closer})
        arguments = {**where, "index": number, "body": {"state": "closed"}}
        request = {"name": closer, "arguments": arguments, "select": "state"}
        yield "reply", (await call(client, described["call_with"], request))["body"], "closed"

    yield "prompts that show the issue", [f"/issues/{number}" in it for it in prompts], [True]
    closed = gitea.request(f"/repos/{gitea.user}/{REPO}/issues?state=closed")
    yield "closed in Gitea", [issue["title"] for issue in closed], [WANTED]
