// A folder with a description, a config and a state folder, and toolkiln run in it.
import assert from "node:assert/strict";
import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { description, type Result } from "./api.js";
import { SECRET } from "./provider.js";

export type Check = (name: string, test: () => Promise<void> | void) => Promise<void>;

export const scratch = mkdtempSync(join(tmpdir(), "check-oauth-"));
const children: ChildProcess[] = [];
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
});

export async function until<T>(what: () => string, look: () => Promise<T | undefined> | T | undefined) {
  for (let tries = 0; tries < 600; tries++) {
    const found = await look();
    if (found) return found;
    await sleep(50);
  }
  throw new Error(`gave up waiting for ${what()}`);
}

export class Project {
  readonly folder = mkdtempSync(join(scratch, "project-"));
  readonly env: Record<string, string> = { TOOLKILN_STATE_DIR: join(this.folder, "state"), CLIENT_SECRET: SECRET };

  constructor(
    readonly api: string,
    config: object,
  ) {
    writeFileSync(join(this.folder, "notes.json"), JSON.stringify(description));
    this.configure(config);
  }

  configure(config: object) {
    writeFileSync(join(this.folder, "config.json"), JSON.stringify({ spec: "notes.json", ...config }));
  }

  /** `toolkiln` with exactly these words. */
  bare(...words: string[]) {
    const child = spawn(process.argv[2] ?? "toolkiln", words, { cwd: this.folder, env: this.env, stdio: ["ignore", "pipe", "pipe"] });
    children.push(child);
    const said = { out: "", err: "" };
    child.stdout.on("data", (text) => (said.out += String(text)));
    child.stderr.on("data", (text) => (said.err += String(text)));
    const ended = once(child, "close").then(() => ({ code: child.exitCode, ...said }));
    const says = (pattern: RegExp) => until(() => `${String(pattern)} in: ${said.err}`, () => pattern.exec(said.err) ?? undefined);
    return { ended, says, said };
  }

  start(...words: string[]) {
    return this.bare(...words, "--config", "config.json", "--base-url", this.api);
  }

  async ok(...words: string[]) {
    const { code, out, err } = await this.start(...words).ended;
    assert.equal(code, 0, out + err);
    return err;
  }

  async call(tool: string, ...flags: string[]) {
    const { out, err } = await this.start("call", tool, ...flags).ended;
    assert.ok(out, err);
    return JSON.parse(out) as Result;
  }
}
