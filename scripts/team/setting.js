// A small API on loopback, its description, and a toolkiln in front of it.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import readline from "node:readline";
import { text } from "node:stream/consumers";

export const [binary = "", browser = "", work = ""] = process.argv.slice(2).map((word) => path.resolve(word));
process.chdir(work);
const env = { HOME: work, TOOLKILN_STATE_DIR: path.join(work, "state") };

/** @type {(text: string) => unknown} */
export const parse = JSON.parse;
/** @type {(...words: string[]) => string} */
export const toolkiln = (...words) => execFileSync(binary, words, { env, encoding: "utf8", stdio: "pipe" });

/** Every request that changes something, as `METHOD path body`. @type {string[]} */
export const writes = [];
const api = http.createServer((request, response) => {
  void text(request).then((body) => {
    if (request.method !== "GET") writes.push(`${request.method ?? ""} ${request.url ?? ""} ${body}`);
    if (request.url === "/change") fs.writeFileSync("overlay.json", overlays.reverse()[0] ?? "");
    response.setHeader("content-type", "application/json").end("{}");
  });
});
await once(api.listen(0, "127.0.0.1").unref(), "listening");
const { port } = /** @type {import("node:net").AddressInfo} */ (api.address());

const note = { type: "object", properties: { text: { type: "string" } } };
const requestBody = { required: true, content: { "application/json": { schema: note } } };
const id = { name: "id", in: "path", required: true, schema: { type: "string" } };
const paths = {
  "/notes": { get: { operationId: "listNotes" }, post: { operationId: "createNote", requestBody } },
  "/notes/{id}": { delete: { operationId: "deleteNote", parameters: [id] } },
  "/labels": { get: { operationId: "listLabels" } },
  // The conformance suite calls these by name.
  "/quiet": { get: { operationId: "test_logging_tool" } },
  "/asking": { post: { operationId: "test_streaming_elicitation" } },
  "/change": { get: { operationId: "test_trigger_tool_change" } },
};
const servers = [{ url: `http://127.0.0.1:${String(port)}` }];
fs.writeFileSync("api.json", JSON.stringify({ openapi: "3.1.0", info: { title: "Notes", version: "1" }, servers, paths }));
const SOURCE = ["api.json", "--overlay", "overlay.json"];
toolkiln("approve", ...SOURCE, "--risk", "write", "--risk", "destructive", "--anonymous");
toolkiln("approve", ...SOURCE, "--name", "test_trigger_tool_change", "--as", "read", "--reason", "a fixture");

/** With and without one tool. @type {string[]} */
const overlays = [fs.readFileSync("overlay.json", "utf8")];
toolkiln("reject", ...SOURCE, "--name", "list_labels", "--reason", "a fixture");
overlays.unshift(fs.readFileSync("overlay.json", "utf8"));

/** Starts a server for `team`, and gives its URL with no path. @param {object} team */
export async function serve(team) {
  const file = path.join(fs.mkdtempSync("team-"), "team.json");
  fs.writeFileSync(file, JSON.stringify(team));
  const server = spawn(binary, ["serve", ...SOURCE, "--team", file, "--listen", "0"], { env, stdio: "pipe" });
  process.on("exit", () => server.kill());
  for await (const line of readline.createInterface(server.stderr)) {
    const url = /"url":"(.*?)\/mcp"/.exec(line)?.[1];
    if (url === undefined) continue;
    setImmediate(() => server.stderr.resume());
    return url;
  }
  assert.fail("the server did not start");
}

/** @type {(name: string, ...flags: string[]) => {key: string, entry: object}} */
export const newKey = (name, ...flags) =>
  /** @type {{key: string, entry: object}} */ (parse(toolkiln("key", name, "--json", ...flags)));

export { check } from "./tally.js";
