// toolkiln as an OAuth client of the API's provider.
import assert from "node:assert/strict";
import { readFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startApi } from "./api.js";
import { browse } from "./browser.js";
import { Project, type Check } from "./project.js";
import { API, Issuer } from "./provider.js";

function stored(project: Project) {
  const folder = join(project.folder, "state/tokens");
  const path = join(folder, readdirSync(folder).find((name) => name.endsWith(".json")) ?? "none");
  return { mode: statSync(path).mode & 0o777, ...(JSON.parse(readFileSync(path, "utf8")) as { refresh: string }) };
}

export async function outbound(check: Check) {
  const issuer = await Issuer.start();
  const api = await startApi(issuer);
  const provider = { type: "oauth2", issuer: issuer.url, parameters: { resource: API } };
  const person = { auth: { ...provider, grant: "login", client_id: "desktop" } };
  const machine = new Project(api.url, {
    auth: { ...provider, grant: "client_credentials", client_id: "machine", client_secret_env: "CLIENT_SECRET" },
  });
  const reuse = (refresh_token: string) => issuer.post("desktop", { grant_type: "refresh_token", refresh_token });

  await check("a mock and a dry run fetch no token", async () => {
    await machine.ok("call", "list_notes", "--mock");
    await machine.ok("call", "list_notes", "--dry-run");
    assert.deepEqual(issuer.grants, []);
  });
  await check("client credentials get a token, which the reply does not show", async () => {
    assert.deepEqual((await machine.call("list_notes")).body, { sub: "machine", scope: "notes:read", echo: "Bearer [redacted]" });
  });
  await check("an approval adds its tool's scope, and no other", async () => {
    const overlay = ["--overlay", "overlay.json"];
    await machine.ok("approve", ...overlay, "--name", "create_note", "--unattended");
    assert.equal((await machine.call("create_note", ...overlay)).body?.scope, "notes:read notes:write");
  });
  await check("a wrong client secret is named, and the API is not called", async () => {
    const before = api.seen.length;
    machine.env.CLIENT_SECRET = "not-the-secret";
    assert.match((await machine.call("list_notes")).message ?? "", /invalid_client/);
    assert.equal(api.seen.length, before);
  });

  const desk = new Project(api.url, person);
  await check("login by authorization code with PKCE", async () => {
    assert.equal((await desk.call("list_notes")).error, "missing_credential");
    const login = desk.start("login");
    const [, url = ""] = await login.says(/Sign in at (\S+)\n/);
    assert.equal(new URL(url).searchParams.get("scope"), "notes:read offline_access");
    assert.match(await browse(url, { login: "user-1", password: "any" }), /You are logged in/);
    assert.equal((await login.ended).code, 0);
    assert.equal((await desk.call("list_notes")).body?.sub, "user-1");
  });
  await check("only its owner can read the token file", () => {
    assert.equal(stored(desk).mode, 0o600);
  });
  await check("logout revokes the refresh token", async () => {
    const { refresh } = stored(desk);
    assert.match(await desk.ok("logout"), /the provider revoked/);
    assert.equal((await reuse(refresh)).error, "invalid_grant");
    assert.equal((await desk.call("list_notes")).error, "missing_credential");
  });

  const remote = new Project(api.url, person);
  await check("login by the device flow", async () => {
    issuer.life = 2;
    const login = remote.start("login", "--device");
    const [, url = "", user_code = ""] = await login.says(/Open (\S+) and enter the code (\S+)\n/);
    await browse(url, { user_code, login: "user-2", password: "any" });
    assert.equal((await login.ended).code, 0, login.said.err);
    issuer.life = 600;
  });
  let first = "";
  await check("eight processes share one refresh of an expired token, which rotates", async () => {
    first = stored(remote).refresh;
    await sleep(2000);
    issuer.grants = [];
    const results = await Promise.all(Array.from({ length: 8 }, () => remote.call("list_notes")));
    assert.deepEqual(results.map((result) => result.body?.sub), Array(8).fill("user-2"));
    assert.deepEqual(issuer.grants, ["refresh_token"]);
    assert.notEqual(stored(remote).refresh, first);
  });
  await check("a refresh token from a variable works", async () => {
    const seeded = new Project(api.url, { auth: { ...person.auth, grant: "refresh_token", refresh_token_env: "SEED" } });
    seeded.env.SEED = stored(remote).refresh;
    issuer.life = 2;
    assert.equal((await seeded.call("list_notes")).body?.sub, "user-2");
    await sleep(2000);
    assert.equal((await seeded.call("list_notes")).body?.sub, "user-2");
    assert.deepEqual(issuer.grants, Array(3).fill("refresh_token"));
  });
}
