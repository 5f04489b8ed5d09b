"""Runs each client in each era through toolkiln, then asks Gitea itself what happened."""

import argparse
import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import search
from api import Gitea
from tally import Check, Checks, Tally

# Each era's negotiation mode, as both clients spell it, and the version it must reach.
ERAS = {"legacy": ("legacy", "2025-11-25"), "modern": ("auto", "2026-07-28")}
CREDENTIAL = "TOOLKILN_GITEA_API_AUTHORIZATION_HEADER_TOKEN"
HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")
READ, CREATE_REPO, OPEN_ISSUE = "repo_get", "create_current_user_repo", "issue_create_issue"
UNAPPROVED = {"repo_delete", "repo_edit", "admin_create_user"}
CONFIRM = {"action": "accept", "content": {"confirm": True}}
UNTICKED = {"action": "accept", "content": {"confirm": False}}
DECLINE = {"action": "decline"}
FIXTURE = "fixture"
ISSUE = {"title": "Glaze cracks at 1200 °C", "body": 'Two lines,\nwith "quotes" & 窯.'}


def calls_for(user: str, repo: str) -> dict[str, dict[str, Any]]:
    steps = {
        "read": (READ, {"owner": user, "repo": FIXTURE}, DECLINE),
        "declined": (CREATE_REPO, {"body": {"name": f"{repo}-declined"}}, DECLINE),
        "unticked": (CREATE_REPO, {"body": {"name": f"{repo}-unticked"}}, UNTICKED),
        "repo": (CREATE_REPO, {"body": {"name": repo, "private": True}}, CONFIRM),
        "issue": (OPEN_ISSUE, {"owner": user, "repo": repo, "body": ISSUE}, CONFIRM),
    }
    return {
        step: {"name": name, "arguments": arguments, "answer": answer}
        for step, (name, arguments, answer) in steps.items()
    }


def observe(gitea: Gitea, repo: str, version: str, seen: dict[str, Any]) -> Checks:
    yield "protocol version", seen["version"], version
    yield "token in the transcript", gitea.token in json.dumps(seen), False

    hints = {tool["name"]: tool.get("annotations", {}) for tool in seen["tools"]}
    unhinted = [name for name in hints if any(hint not in hints[name] for hint in HINTS)]
    yield "tools that lack a hint", unhinted, []
    writes = {name for name in hints if not hints[name].get("readOnlyHint")}
    yield "listed writes", writes, {CREATE_REPO, OPEN_ISSUE}
    withheld = {
        tool["name"] for tool in json.loads(seen["resource"]["contents"][0]["text"])["tools"]
    }
    yield "unapproved tools that the resource omits", UNAPPROVED - withheld, set()
    yield "withheld tools that are listed", withheld & hints.keys(), set()

    replies = {}
    for step, prompts, outcome in [
        ("read", 0, (False, 200)),
        ("declined", 1, (True, "confirmation_declined")),
        ("unticked", 1, (True, "confirmation_declined")),
        ("repo", 1, (False, 201)),
        ("issue", 1, (False, 201)),
    ]:
        result = seen["calls"][step]["result"]
        reply = replies[step] = json.loads(result["content"][0]["text"])
        code = reply.get("error", reply.get("status"))
        yield f"{step}: outcome", (result.get("isError", False), code), outcome
        yield f"{step}: prompts", len(seen["calls"][step]["prompts"]), prompts

    issues_path = f"/repos/{gitea.user}/{repo}/issues"
    for step, path, value in [
        ("repo", "/user/repos", repo),
        ("issue", issues_path, ISSUE["title"]),
    ]:
        message = seen["calls"][step]["prompts"][0]["message"]
        omitted = [part for part in (f"POST {gitea.api}{path}", value) if part not in message]
        yield f"{step}: what the prompt omits", omitted, []

    repos = {entry["name"]: entry for entry in gitea.request("/user/repos?limit=50")}
    yield "read: id", replies["read"]["body"]["id"], repos[FIXTURE]["id"]
    yield "repositories in Gitea", [name for name in repos if name.startswith(repo)], [repo]
    yield "repo: private in Gitea", repos[repo]["private"], True
    yield "repo: id", replies["repo"]["body"]["id"], repos[repo]["id"]
    issues = gitea.request(issues_path)
    yield "issues in Gitea", [{key: issue[key] for key in ISSUE} for issue in issues], [ISSUE]
    yield "issue: id", replies["issue"]["body"]["id"], issues[0]["id"]


def play(gitea: Gitea, client: list[str], server: dict[str, Any], repo: str, era: str) -> Checks:
    mode, version = ERAS[era]
    calls = calls_for(gitea.user, repo)
    plan = {"server": server, "mode": mode, "resource": "toolkiln://withheld", "calls": calls}
    run = subprocess.run(
        client, input=json.dumps(plan), capture_output=True, encoding="utf-8", timeout=120
    )
    yield "token on stderr", gitea.token in run.stderr, False
    if run.returncode:
        raise RuntimeError(f"the client exited with {run.returncode}:\n{run.stderr}")
    yield from observe(gitea, repo, version, json.loads(run.stdout))


async def errand(gitea: Gitea, server: dict[str, Any]) -> list[Check]:
    search.prepare(gitea)
    return [check async for check in search.observe(gitea, server)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--toolkiln", "--work", "--api", "--user", "--typescript-client"):
        parser.add_argument(flag, required=True)
    args = parser.parse_args()
    gitea = Gitea(args.api, args.user, os.environ.pop("GITEA_TOKEN"))
    # Only the token can read this repository, and Gitea's answer holds the token,
    # so one read shows both that it is sent and that it is redacted.
    gitea.request("/user/repos", {"name": FIXTURE, "private": True, "description": gitea.token})

    sources = [f"{args.work}/swagger.json", "--overlay", f"{args.work}/overlay.json"]
    env = {"TOOLKILN_STATE_DIR": f"{args.work}/state", CREDENTIAL: f"token {gitea.token}"}
    approve = [args.toolkiln, "approve", *sources, "--name", CREATE_REPO, "--name", OPEN_ISSUE]
    subprocess.run(approve, env=os.environ | env, stdout=sys.stderr, check=True)
    serve = ["serve", *sources, "--base-url", gitea.api, "--surface", "flat"]
    server = {"command": args.toolkiln, "args": serve, "env": env}

    clients = {
        "typescript": ["node", args.typescript_client],
        "python": [sys.executable, str(Path(__file__).with_name("client.py"))],
    }
    tally = Tally("gitea")
    for language, client in clients.items():
        for era, (_, version) in ERAS.items():
            checks = play(gitea, client, server, f"{language}-{era}", era)
            tally.judge(f"{language} {era} ({version})", checks)

    approve = [args.toolkiln, "approve", *sources, "--group", "issue", "--risk", "write"]
    subprocess.run(approve, env=os.environ | env, stdout=sys.stderr, check=True)
    tally.judge("search surface", asyncio.run(errand(gitea, server | {"args": serve[:-2]})))
    return tally.finish()


if __name__ == "__main__":
    sys.exit(main())
