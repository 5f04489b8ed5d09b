// A provider and an API under a private CA, both of which demand a client certificate.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { startApi } from "./api.js";
import { Project, scratch, type Check } from "./project.js";
import { API, Issuer } from "./provider.js";

const path = (name: string) => join(scratch, name);
const read = (name: string) => readFileSync(path(name), "utf8");

function certify(name: string, more: string) {
  const words = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=${name} -keyout ${name}.key -out ${name}.pem ${more}`;
  execFileSync("openssl", words.trim().split(" "), { cwd: scratch, stdio: "pipe" });
}

export async function certificates(check: Check) {
  const leaf = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE";
  certify("ca", "");
  certify("other", "");
  certify("server", `${leaf} -addext subjectAltName=IP:127.0.0.1`);
  certify("client", leaf);
  const server = { ca: read("ca.pem"), cert: read("server.pem"), key: read("server.key") };
  const issuer = await Issuer.start(server);
  const api = await startApi(issuer, server);
  const client = { client_id: "machine", client_secret_env: "CLIENT_SECRET" };
  const auth = { type: "oauth2", grant: "client_credentials", issuer: issuer.url, parameters: { resource: API }, ...client };
  const tls = { ca: "../ca.pem", client_cert: "../client.pem", client_key: "../client.key" };
  const project = new Project(api.url, { auth, tls });
  const call = (changed: object) => {
    project.configure({ auth, tls: { ...tls, ...changed } });
    return project.call("list_notes");
  };

  await check("another CA, or no client certificate, gets no token", async () => {
    assert.match((await call({ ca: "../other.pem" })).message ?? "", /UnknownIssuer/);
    assert.match((await call({ client_cert: undefined, client_key: undefined })).message ?? "", /provider failed/);
    assert.deepEqual([issuer.grants, api.seen], [[], []]);
  });
  await check("a key of another certificate is named", async () => {
    assert.equal((await call({ client_key: "../other.key" })).error, "not_configured");
  });
  await check("PEM files work with a byte-order mark and CRLF, and in UTF-16", async () => {
    const saved = (name: string) => `\ufeff${read(name).replaceAll("\n", "\r\n")}`;
    writeFileSync(path("saved-ca.pem"), saved("ca.pem"));
    writeFileSync(path("saved.key"), saved("client.key"), "utf16le");
    assert.equal((await call({ ca: "../saved-ca.pem", client_key: "../saved.key" })).body?.sub, "machine");
  });
  await check("a private CA and a client certificate reach the provider and the API", async () => {
    assert.equal((await call({})).body?.sub, "machine");
  });
  await check("an emitted project reads them from variables", async () => {
    await project.ok("serve", "--out", "out");
    const env = {
      ...project.env,
      TOOLKILN_NOTES_TLS_CA: path("ca.pem"),
      TOOLKILN_NOTES_TLS_CLIENT_CERT: read("client.pem"),
      TOOLKILN_NOTES_TLS_CLIENT_KEY: read("client.key").replaceAll("\n", "\\n"),
    };
    const mcp = new Client({ name: "check-oauth", version: "1" });
    const command = { command: process.argv[2] ?? "toolkiln", args: ["serve", "out"], cwd: project.folder };
    await mcp.connect(new StdioClientTransport({ ...command, env, stderr: "ignore" }));
    const result = await mcp.callTool({ name: "list_notes" }).finally(() => mcp.close());
    assert.match(JSON.stringify(result), /sub\\?":\\?"machine/);
  });
}
