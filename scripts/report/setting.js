// A project, its report in a browser, and ways to act on the page.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { FILE_NAME, notes } from "./descriptions.js";
import * as tally from "./tally.js";

/** @typedef {import("playwright-core").Page} Page */

const [binary = "", executablePath = "", work = ""] = process.argv.slice(2).map((word) => path.resolve(word));
export const SOURCE = [FILE_NAME, "--overlay", "overlay.json"];

// The page's command starts with a bare `toolkiln`.
fs.mkdirSync(path.join(work, "bin"));
fs.symlinkSync(binary, path.join(work, "bin", "toolkiln"));
export const env = { PATH: `${path.join(work, "bin")}:/usr/bin:/bin`, HOME: work, USER: "reviewer" };

/** @type {(program: string, ...words: string[]) => string} */
const run = (program, ...words) => execFileSync(program, words, { env, encoding: "utf8", stdio: "pipe" }).trim();
/** @type {(file: string, value: unknown) => void} */
export const write = (file, value) => { fs.writeFileSync(file, JSON.stringify(value, null, 1)); };
/** @type {(text: string) => unknown} */
const parse = JSON.parse;
export const report = (source = SOURCE) => path.resolve(run("toolkiln", "report", ...source));

/** Enters a new folder, where three tools were approved and the description then changed. */
function enterProject() {
  process.chdir(fs.mkdtempSync(path.join(work, "project-")));
  write(FILE_NAME, notes("first"));
  const edit = { pin: { "body.folder": "inbox" } };
  write("overlay.json", { version: 1, edits: { "POST /notes": edit } });
  run("toolkiln", "approve", ...SOURCE, "--name", "create_note", "--name", "update_note", "--name", "archive_note");
  write(FILE_NAME, notes("later"));
}

/** Runs `command` through a shell, and returns the new status of each tool whose status it changed. */
export function effectOf(/** @type {string} */ command) {
  const inspect = () =>
    /** @type {{tools: {name: string, status: string}[]}} */ (
      parse(run("toolkiln", "inspect", ...SOURCE, "--format", "json"))
    ).tools;
  const before = inspect();
  run("sh", "-c", command);
  assert(!fs.existsSync("injected"), "the shell ran part of the file's name");
  const changed = inspect().filter((tool, index) => tool.status !== before[index]?.status);
  return Object.fromEntries(changed.map((tool) => [tool.name, tool.status]));
}

/** @type {(page: Page) => Promise<string[]>} */
export const names = (page) => page.locator(".tool .name").allInnerTexts();
/** @type {(page: Page, selector: string) => Promise<string>} */
export const textOf = async (page, selector) => (await page.locator(selector).innerText()).replace(/\s+/g, " ");
/** @type {(page: Page, name: string) => Promise<void>} */
export const tick = (page, name) => page.getByLabel(`Approve ${name}`, { exact: true }).check();
/** @type {(page: Page) => Promise<string>} */
export const clipboard = (page) => page.evaluate(() => navigator.clipboard.readText());

/** @type {(text: string, ...parts: string[]) => void} */
export function assertHas(text, ...parts) {
  for (const part of parts) assert(text.includes(part), `${JSON.stringify(part)} is not in ${JSON.stringify(text)}`);
}

/** @type {(page: Page, ...keys: string[]) => Promise<void>} */
export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/** Opens a tool and returns its text. @type {(page: Page, name: string) => Promise<string>} */
export async function open(page, name) {
  const row = page.locator(".tool", { has: page.locator(`.name:text-is("${name}")`) });
  await row.locator("summary").click();
  return (await row.locator(".detail").innerText()).replace(/\s+/g, " ");
}

/** @param {Page} page */
export async function copied(page) {
  await page.getByRole("button", { name: "Copy" }).click();
  await page.getByRole("button", { name: "Copied" }).waitFor();
  return clipboard(page);
}

export const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });

/**
 * Runs `body` on a new project's report. A dialog, a console error or a request fails any check.
 * @param {string} title
 * @param {(page: Page) => Promise<void> | void} body
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
export async function check(title, body, options) {
  const context = await browser.newContext({ permissions: ["clipboard-read", "clipboard-write"], ...options });
  await tally.check(title, async () => {
    const page = await context.newPage();
    page.setDefaultTimeout(15_000);
    /** @type {string[]} */
    const incidents = [];
    page.on("dialog", (dialog) => {
      incidents.push(`dialog: ${dialog.message()}`);
      void dialog.dismiss();
    });
    page.on("pageerror", (error) => incidents.push(`error: ${error.message}`));
    page.on("console", (message) => message.type() === "error" && incidents.push(`console: ${message.text()}`));
    context.on("request", (request) => {
      if (!/^file:.*\/toolkiln-report-\w+\.html$/.test(request.url())) incidents.push(`request: ${request.url()}`);
    });
    enterProject();
    await page.goto(pathToFileURL(report()).href);
    await body(page);
    assert.deepEqual(incidents, []);
  });
  await context.close();
}
