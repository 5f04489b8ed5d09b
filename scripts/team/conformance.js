// The scenarios of MCP's own conformance suite that fit any set of tools.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { check, parse, serve } from "./setting.js";

const BOTH = ["tools-list", "resources-list", "server-sse-multiple-streams", "dns-rebinding-protection"];
const SCENARIOS = {
  "2025-11-25": ["server-initialize", "server-session-lifecycle", "ping", ...BOTH],
  "2026-07-28": ["sep-2164-resource-not-found", "caching", "http-header-validation", "server-stateless", ...BOTH],
};
/** The checks that cannot apply, and so must be the only ones that fail. @type {Record<string, string[]>} */
const EXCUSED = {
  // The server has no prompts.
  caching: ["sep-2549-prompts-list-caching-hints"],
  // No tool requires a capability: a client that lacks elicitation has its call queued.
  "server-stateless": ["sep-2575-server-rejects-undeclared-capability", "sep-2575-missing-capability-http-400"],
};
const suite = path.join(import.meta.dirname, "node_modules/.bin/conformance");

export async function checkConformance() {
  const url = `${await serve({})}/mcp`;
  for (const [version, scenarios] of Object.entries(SCENARIOS)) {
    for (const scenario of scenarios) {
      await check(`conformance ${version} ${scenario}`, async () => {
        const folder = fs.mkdtempSync("conformance-");
        const flags = ["--url", url, "--scenario", scenario, "--spec-version", version, "--output-dir", folder];
        await once(spawn(process.execPath, [suite, "server", ...flags], { stdio: "ignore" }), "exit");
        const file = path.join(folder, fs.readdirSync(folder)[0] ?? "", "checks.json");
        const checks = /** @type {{id: string, status: string}[]} */ (parse(fs.readFileSync(file, "utf8")));
        assert(checks.some(({ status }) => status === "SUCCESS"), "nothing was checked");
        const unmet = checks.filter(({ status }) => status === "FAILURE" || status === "WARNING");
        assert.deepEqual(unmet.map(({ id }) => id), EXCUSED[scenario] ?? []);
      });
    }
  }
}
