// An agent on the official client, and its approver in Chromium.
import assert from "node:assert/strict";
import path from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { chromium } from "playwright-core";
import { browser as executablePath, check, newKey, parse, serve, writes } from "./setting.js";

/** @typedef {{error?: string, id?: string, next?: string, reason?: string, status?: number}} Outcome */

const MARKUP = `</pre><img src=x onerror="document.title='ran'"><script>document.title='ran'</script>`;
const bot = newKey("support-bot", "--role", "unattended", "--owner", "bot-owner");
const attended = newKey("desktop", "--role", "agent");
const approver = newKey("duty-manager", "--role", "approver");
const owner = newKey("bot-owner", "--role", "approver");
const api_keys = [bot, attended, approver, owner].map(({ entry }) => entry);

/** Its person says yes to everything. @type {(url: string, key: string, mode: "legacy" | "auto") => Promise<Client>} */
async function connect(url, key, mode) {
  const options = { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode } };
  const client = new Client({ name: "check-team", version: "1" }, options);
  client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { confirm: true } }));
  const requestInit = { headers: { authorization: `Bearer ${key}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit }));
  return client;
}

/** @type {(client: Client, name: string, given: Record<string, unknown>) => Promise<Outcome>} */
async function call(client, name, given) {
  const [block] = (await client.callTool({ name, arguments: given })).content;
  return /** @type {Outcome} */ (parse(block?.type === "text" ? block.text : ""));
}

export async function checkApprovals() {
  const url = await serve({ api_keys, roles: { unattended: { tools: ["*"], four_eyes: true } } });
  for (const [mode, version] of /** @type {const} */ ([["legacy", "2025-11-25"], ["auto", "2026-07-28"]])) {
    await check(`the official client confirms a write in ${version}`, async () => {
      const client = await connect(url, attended.key, mode);
      assert.equal(client.getNegotiatedProtocolVersion(), version);
      assert.equal((await call(client, "delete_note", { id: "1" })).status, 200);
      assert.deepEqual(writes.splice(0), ["DELETE /notes/1 "]);
      await client.close();
    });
  }

  const agent = await connect(url, bot.key, "auto");
  const create = () => call(agent, "create_note", { body: { text: MARKUP } });
  const remove = () => call(agent, "delete_note", { id: "7".repeat(150) });
  const [created, removed] = [await create(), await remove()];
  const browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ viewport: { width: 1000, height: 800 } });
  page.setDefaultTimeout(10_000);
  /** @type {string[]} */
  const violations = [];
  page.on("console", (message) => message.text().includes("Content Security") && violations.push(message.text()));
  /** @type {(name: string) => Promise<unknown>} */
  const picture = (name) => page.screenshot({ path: path.join(import.meta.dirname, `${name}.png`), fullPage: true });
  /** @type {(key: string) => Promise<void>} */
  const signIn = async (key) => {
    await page.getByLabel("API key").fill(key);
    await page.getByRole("button", { name: "Sign in" }).click();
  };
  /** @type {(call: Outcome) => import("playwright-core").Locator} */
  const card = ({ id }) => page.locator(`#call-${id ?? ""}`);

  await check("the link that the agent is given asks for a sign-in, and an agent's key is refused", async () => {
    const link = /http\S+#call-\w+/.exec(created.next ?? "")?.[0] ?? "";
    await page.goto(link);
    assert.equal(await page.locator("article").count(), 0);
    await picture("sign-in");
    await signIn(bot.key);
    assert.match(await page.getByRole("alert").innerText(), /lacks the role/);
    await page.getByRole("link", { name: "Back" }).click();
    await page.goto(link);
  });

  await check("the agent's owner cannot approve its call", async () => {
    await signIn(owner.key);
    await card(created).getByText("your own").waitFor();
    assert.match(await page.locator("article:target").innerText(), /create_note/);
    assert.equal(await page.getByRole("button", { name: "Approve" }).count(), 0);
    await page.getByRole("button", { name: "Sign out" }).click();
  });

  await check("an approver sees who asked, the risk and the exact request, as text", async () => {
    await signIn(approver.key);
    const shown = await card(created).innerText();
    for (const part of ["support-bot", "write", "POST http://127.0.0.1", JSON.stringify(MARKUP)]) assert(shown.includes(part), part);
    assert.equal(await page.locator("img, script").count(), 0);
    assert.equal(await page.evaluate(() => document.cookie), "");
    assert.deepEqual(violations, []);
    await picture("waiting");
  });

  await check("a phone needs no sideways scrolling", async () => {
    await page.setViewportSize({ width: 360, height: 640 });
    await page.emulateMedia({ colorScheme: "dark" });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
    await picture("phone");
    await page.setViewportSize({ width: 1000, height: 800 });
    await page.emulateMedia({ colorScheme: "light" });
  });

  await check("the policy stops a script that got into the page", async () => {
    await assert.rejects(page.addScriptTag({ content: "document.title = 'ran'" }));
    assert.notEqual(await page.title(), "ran");
  });

  await check("another page's form changes nothing, even with the session's token", async () => {
    const token = await card(created).locator("[name=token]").inputValue();
    const other = await page.context().browser()?.newPage({ storageState: await page.context().storageState() });
    assert(other);
    const fields = Object.entries({ token, id: created.id ?? "", verdict: "confirm" });
    const inputs = fields.map(([name, value]) => `<input name="${name}" value="${value}">`).join("");
    const body = `<form method="post" action="${url}/approvals/decide">${inputs}<button>Go</button></form>`;
    // The browser answers this address itself. Cookies do not tell it from the server's, as only the port differs.
    await other.route("http://127.0.0.1:8/", (route) => route.fulfill({ contentType: "text/html", body }));
    await other.goto("http://127.0.0.1:8/");
    const [answer] = await Promise.all([other.waitForResponse("**/decide"), other.getByRole("button").click()]);
    assert.equal(answer.status(), 403);
    assert.equal((await create()).error, "confirmation_pending");
  });

  await check("an approved call runs once", async () => {
    await card(created).getByRole("button", { name: "Approve" }).click();
    await page.getByText("approved", { exact: true }).waitFor();
    assert.deepEqual([(await create()).status, (await create()).error], [200, "confirmation_pending"]);
    assert.deepEqual(writes.splice(0), [`POST /notes ${JSON.stringify({ text: MARKUP })}`]);
  });

  await check("a denial needs a reason, which the agent and the history show", async () => {
    await page.getByRole("link", { name: "Waiting" }).click();
    await card(removed).getByRole("button", { name: "Deny" }).click();
    assert.equal((await remove()).error, "confirmation_pending");
    await card(removed).getByLabel("Reason").fill("<b>wrong</b> note");
    await page.keyboard.press("Enter");
    await page.getByText("denied", { exact: true }).waitFor();
    assert.equal((await remove()).reason, "<b>wrong</b> note");
    assert.match(await page.locator("main").innerText(), /denied[^]*duty-manager.*<b>wrong<\/b> note[^]*approved/);
    assert.deepEqual(writes, []);
    await picture("history");
  });

  await Promise.all([browser.close(), agent.close()]);
}
