// toolkiln as a resource server, through the official client over HTTP.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { decodeJwt, UnsecuredJWT } from "jose";
import { startApi, type Result } from "./api.js";
import { browse } from "./browser.js";
import { listen } from "./listen.js";
import { Project, until, type Check } from "./project.js";
import { API, EXCHANGE, Issuer, newKey } from "./provider.js";

type Mode = "legacy" | "auto";
const AUDIENCE = "urn:example:mcp";
const MODES = ["legacy", "auto"] as const;

async function serve(api: string, issuer: Issuer, auth: object) {
  // The config must hold the server's URL, so a free port is found first.
  const { server, url } = await listen(() => undefined);
  await new Promise((resolve) => server.close(resolve));
  const sign_in = { client_id: "page", client_secret_env: "CLIENT_SECRET" };
  const team = { url, oauth: { issuer: issuer.url, audience: AUDIENCE, scopes: { mcp: ["agent"], approve: ["approver"] }, sign_in } };
  const { said } = new Project(api, { auth, team }).start("serve", "--listen", new URL(url).host);
  const metadata = `${url}/.well-known/oauth-protected-resource/mcp`;
  await until(() => `the server, which said: ${said.err}`, () => fetch(metadata).then((it) => it.ok, () => false));

  /** Each refusal's status and body. */
  const refusals: string[] = [];
  const watched: typeof fetch = async (...request) => {
    const response = await fetch(...request);
    if (!response.ok) refusals.push(`${String(response.status)} ${await response.clone().text()}`);
    return response;
  };
  /** With `later`, the session is opened by `token` and the call shows that one. */
  async function list(token: string, mode: Mode = "auto", more: Record<string, string> = {}, later = token) {
    const client = new Client({ name: "check-oauth", version: "1" }, { versionNegotiation: { mode } });
    const requestInit = { headers: { authorization: `Bearer ${token}`, ...more } };
    try {
      await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit, fetch: watched }));
      requestInit.headers.authorization = `Bearer ${later}`;
      const [first] = (await client.callTool({ name: "list_notes" })).content;
      return JSON.parse(first?.type === "text" ? first.text : "") as Result;
    } finally {
      await client.close();
    }
  }
  return { url, list, refusals, said };
}

export async function inbound(check: Check) {
  const issuer = await Issuer.start();
  const api = await startApi(issuer);
  issuer.life = 1;
  const short = await issuer.token("caller-1", AUDIENCE);
  issuer.life = 600;
  const [one, two] = [await issuer.token("caller-1", AUDIENCE), await issuer.token("caller-2", AUDIENCE)];
  const client = { type: "oauth2", issuer: issuer.url, client_secret_env: "CLIENT_SECRET" };
  const shared = await serve(api.url, issuer, { ...client, grant: "client_credentials", client_id: "machine", parameters: { resource: API } });
  const exchanging = await serve(api.url, issuer, { ...client, grant: "token_exchange", client_id: "gateway", parameters: { audience: API } });
  const passing = await serve(api.url, issuer, { type: "caller_header", header: "X-Upstream-Token" });

  async function refused(token: string, cause: RegExp) {
    const before = api.seen.length;
    for (const mode of MODES) {
      shared.refusals.length = 0;
      await assert.rejects(shared.list(token, mode));
      assert.match(shared.refusals[0] ?? "", /^401 /);
      assert.match(shared.refusals[0] ?? "", cause);
    }
    assert.equal(api.seen.length, before);
  }

  for (const mode of MODES) {
    await check(`a good token works (${mode})`, async () => {
      assert.equal((await shared.list(one, mode)).body?.sub, "machine");
    });
    await check(`token exchange gives each caller their own token (${mode})`, async () => {
      const results = await Promise.all([one, two, one, two].map((token) => exchanging.list(token, mode)));
      assert.deepEqual(results.map((result) => result.body?.sub), ["caller-1", "caller-2", "caller-1", "caller-2"]);
      assert.equal(results[0]?.body?.scope, "notes:read");
      assert.equal(issuer.grants.filter((grant) => grant === EXCHANGE).length, 2);
    });
    await check(`a caller's own header reaches the API, and a caller without one is refused (${mode})`, async () => {
      const own = { "x-upstream-token": await issuer.token("caller-2", API, "notes:read") };
      assert.equal((await passing.list(two, mode, own)).body?.sub, "caller-2");
      assert.equal((await passing.list(two, mode)).error, "missing_credential");
      assert.equal((await passing.list(two, mode, { "x-upstream-token": two })).error, "missing_credential");
    });
  }
  await check("a session that outlives its token exchanges the new one", async () => {
    const renewed = await issuer.token("caller-1", AUDIENCE);
    assert.equal((await exchanging.list(one, "legacy", {}, renewed)).body?.sub, "caller-1");
    assert.equal(issuer.grants.filter((grant) => grant === EXCHANGE).length, 3);
  });
  await check("an approver signs in to the page at the provider", async () => {
    const page = await browse(`${shared.url}/approvals/sign-in`, { login: "duty-manager", password: "any" }, "Sign out");
    assert.match(page, /oauth:duty-manager/);
  });
  await check("a sign-in that another browser started is refused", async () => {
    const started = await fetch(`${shared.url}/approvals/sign-in`, { redirect: "manual" });
    const page = await browse(started.headers.get("location") ?? "", { login: "duty-manager", password: "any" }, "Sign out");
    assert.match(page, /not started in this browser/);
  });
  await check("a wrong audience is refused", async () => {
    await refused(await issuer.token("caller-1", API), /another audience/);
  });
  await check("a wrong issuer is refused, though its key is the same", async () => {
    const other = await Issuer.start();
    other.signWith(issuer.key);
    await refused(await other.token("caller-1", AUDIENCE), /another issuer/);
  });
  await check("`alg: none` is refused", () => refused(new UnsecuredJWT(decodeJwt(one)).encode(), /not a signed JWT/));
  await check("an expired token is refused", async () => {
    // The server allows clocks to differ by five seconds.
    await sleep(Math.max(0, ((decodeJwt(short).exp ?? 0) + 7) * 1000 - Date.now()));
    await refused(short, /has expired/);
  });
  await check("after the keys rotate, a new token works and an old one does not", async () => {
    issuer.signWith(newKey());
    // The API now refuses the server's own token too, so this read is repeated with a new one.
    assert.equal((await shared.list(await issuer.token("caller-1", AUDIENCE))).body?.sub, "machine");
    await refused(one, /not signed by a key/);
  });
  await check("neither the API nor a log ever saw a caller's token", () => {
    const everything = [...api.seen, ...[shared, exchanging, passing].map(({ said }) => said.out + said.err)].join();
    assert.ok(api.seen.length >= 12);
    assert.ok(![one, two].some((token) => everything.includes(token)));
  });
}
