// Plays the plan on stdin with the official TypeScript client and prints what it saw.
// check.py writes the plan and judges the transcript, so both clients meet the same checks.
import { json } from "node:stream/consumers";
import { Client, type ElicitResult } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

interface Plan {
  server: { command: string; args: string[]; env: Record<string, string> };
  mode: "legacy" | "auto";
  resource: string;
  calls: Record<string, { name: string; arguments: Record<string, unknown>; answer: ElicitResult }>;
}

const plan = (await json(process.stdin)) as Plan;
const client = new Client(
  { name: "check-gitea", version: "1" },
  { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: plan.mode } },
);
client.onerror = (error) => {
  console.error(error);
  process.exitCode = 1;
};

await client.connect(new StdioClientTransport(plan.server));
try {
  const { tools } = await client.listTools();
  const resource = await client.readResource({ uri: plan.resource });
  const calls: Record<string, unknown> = {};
  for (const [step, { answer, ...request }] of Object.entries(plan.calls)) {
    const prompts: unknown[] = [];
    client.setRequestHandler("elicitation/create", ({ params }) => {
      prompts.push(params);
      return answer;
    });
    calls[step] = { prompts, result: await client.callTool(request) };
  }
  console.log(JSON.stringify({ version: client.getNegotiatedProtocolVersion(), tools, resource, calls }));
} finally {
  await client.close();
}
