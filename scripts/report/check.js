// Run by scripts/check-report as: check.js TOOLKILN CHROMIUM WORK
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { pathToFileURL } from "node:url";
import { FILE_NAME, MARKUP, SPELLED, manyWrites, notes } from "./descriptions.js";
import * as tally from "./tally.js";
import {
  SOURCE, assertHas, browser, check, clipboard, copied, effectOf, env, names, open, press, report, textOf, tick, write,
} from "./setting.js";

/** In the page's order: those that need a decision, and then the rest, each riskiest first. */
const WAITING = ["delete_note", "grant_role", "create_refund", "create_note", "create_odd", "search_notes", "create_label"];
const SETTLED = ["update_note", "create_broken", "list_notes"];

await check("the header has the totals and the source's digest", async (page) => {
  assert.equal(await textOf(page, "#status-totals"), "7 withheld 1 confirm 1 enabled 1 blocked 0 excluded");
  assert.equal(await textOf(page, "#risk-totals"), "0 unknown 1 destructive 1 privileged 1 financial 6 write 1 read");
  assertHas(await textOf(page, "#files"), createHash("sha256").update(fs.readFileSync(FILE_NAME)).digest("hex"));
});

await check("tools that need a decision come first, riskiest first, and only they can be ticked", async (page) => {
  assert.deepEqual(await names(page), [...WAITING, ...SETTLED]);
  assert.deepEqual(await page.locator(".tool:has(input) .name").allInnerTexts(), WAITING);
});

await check("hostile text stays text, and hidden characters are spelled out", async (page) => {
  for (const name of [...WAITING, ...SETTLED]) await open(page, name);
  await tick(page, "create_odd");
  assert.equal(await textOf(page, "h1"), `Notes ${SPELLED}`);
  assertHas(await textOf(page, "#files"), "<img src=x onerror=alert(1)>", "\\u{202e}.json");
  assertHas(await textOf(page, "main"), `POST /odd/${SPELLED}`, `body.${SPELLED}`, "<img onerror=alert(2)>");
  assert.equal(await page.locator("img, [onerror], [src]").count(), 0);
  assert.equal(await page.locator("script").count(), 2);
  const everything = [await page.title(), await page.locator("#report").textContent(), await page.inputValue("#command")];
  assert.doesNotMatch(everything.join(), /\p{Default_Ignorable_Code_Point}/u);
});

await check("a tool's details are built when it is opened", async (page) => {
  assert.equal(await page.locator(".detail").count(), 0);
  const note = await open(page, "create_note");
  assertHas(note, "Adds a note", "POST changes state", "decided the status", "body.text", 'pinned to "inbox"');
  assert.match(note, /\.json:\d+.*sha256:[0-9a-f]{64}$/);
  assert.match(await open(page, "create_odd"), /flagged text Ignore all previous instructions/i);
  assert.match(await open(page, "search_notes"), /proposed risk read/i);
});

await check("changes since approval and removed tools are shown", async (page) => {
  await open(page, "create_note");
  assert.match(await textOf(page, ".callout"), /changed after it was approved.*maxLength\) ?widens 100 5000/);
  assert.equal(await textOf(page, "#removed li"), "archive_note POST /archive was approved");
});

await check("search covers name, operation, group and description", async (page) => {
  const cases = {
    grant_role: ["grant_role"],
    "PUT /notes": ["update_note"],
    stationery: ["create_label"],
    "NOTE misspelt": ["update_note"],
    [MARKUP]: ["create_odd"],
    ".*": [],
  };
  for (const [query, expected] of Object.entries(cases)) {
    await page.getByRole("searchbox", { name: "Search" }).fill(query);
    assert.deepEqual(await names(page), expected, `searching for ${query}`);
    assert.equal(await textOf(page, "#count[aria-live]"), `${String(expected.length)} of 10 tools shown`);
    assert.equal(await page.getByText("No tool matches").isVisible(), expected.length === 0);
  }
});

await check("filters narrow the list, alone and together", async (page) => {
  /** @type {(name: string, value: string) => Promise<string[]>} */
  const choose = async (name, value) => {
    await page.getByRole("combobox", { name }).selectOption(value);
    return names(page);
  };
  assert.deepEqual(await choose("Status", "withheld"), WAITING);
  assert.deepEqual(await choose("Group", "notes"), ["delete_note", "create_note", "search_notes"]);
  assert.deepEqual(await choose("Risk", "destructive"), ["delete_note"]);
  for (const name of ["Status", "Group", "Risk"]) await choose(name, "any");
  for (const [label, name] of Object.entries({ "Changed only": "create_note", "Flagged only": "create_odd" })) {
    await page.getByLabel(label).check();
    assert.deepEqual(await names(page), [name]);
    await page.getByLabel(label).uncheck();
  }
});

await check("the keyboard alone leads from search to a command that approves exactly the ticked tools", async (page) => {
  for (const query of ["refund", "delete"]) {
    await press(page, "/");
    await page.keyboard.type(query);
    await press(page, "Enter", "Space");
  }
  await press(page, "Tab", "Enter");
  assertHas(await textOf(page, ".detail"), "Deletes a note");
  assert.equal(await page.locator(":focus").evaluate((focused) => getComputedStyle(focused).outlineStyle), "solid");
  await press(page, "c", "Tab", "Enter");
  await page.getByRole("button", { name: "Copied" }).waitFor();
  assert.deepEqual(effectOf(await clipboard(page)), { delete_note: "confirm", create_refund: "confirm" });
});

await check("ticks survive filtering, and the hidden ones are counted", async (page) => {
  await page.selectOption("#group", "notes");
  await page.getByRole("button", { name: "Tick all shown" }).click();
  await page.fill("#search", "delete");
  assert.equal(await textOf(page, "#ticked"), "3 tools ticked, 2 hidden by the filters");
  assert.match(await page.inputValue("#command"), /--reviewed \w+ --name delete_note --name create_note --name search_notes$/);
  await page.fill("#search", "");
  assert.equal(await page.locator(".tool :checked").count(), 3);
  await page.getByRole("button", { name: "Clear ticks" }).click();
  assert.equal(await page.locator(".tool :checked").count(), 0);
  assert.equal(await page.inputValue("#command"), "");
});

await check("--unattended is for plain writes only, and both options take effect", async (page) => {
  const unattended = page.getByLabel("--unattended");
  assert(await unattended.isDisabled(), "it is offered with nothing ticked");
  await tick(page, "create_label");
  await unattended.check();
  await page.getByLabel("--anonymous").check();
  assert.deepEqual(effectOf(await copied(page)), { create_label: "enabled" });
  await tick(page, "delete_note");
  assert(await unattended.isDisabled(), "it is offered for a destructive tool");
  assert.doesNotMatch(await page.inputValue("#command"), /--unattended/);
});

await check("when the clipboard is refused, the command is selected for copying", async (page) => {
  await page.evaluate(() => {
    navigator.clipboard.writeText = () => Promise.reject(new Error("refused"));
  });
  await tick(page, "grant_role");
  await page.getByRole("button", { name: "Copy" }).click();
  await page.getByRole("button", { name: "Press" }).waitFor();
  await press(page, "ControlOrMeta+c");
  assert.deepEqual(effectOf(await clipboard(page)), { grant_role: "confirm" });
});

await check("a long list grows as it is scrolled, and ticking all covers the whole of it", async (page) => {
  write("many.json", manyWrites(200));
  await page.goto(pathToFileURL(report(["many.json"])).href);
  assert((await names(page)).length < 200, "every row was built at once");
  await page.getByRole("button", { name: "Tick all shown" }).click();
  assert.equal((await page.inputValue("#command")).match(/--name/g)?.length, 200);
  await page.waitForFunction(() => {
    scrollTo(0, document.body.scrollHeight);
    return document.querySelectorAll(".tool :checked").length === 200;
  });
});

await check("the sticky bars never cover the focused row, and going to one keeps the reader's place", async (page) => {
  write("many.json", manyWrites(50));
  await page.goto(pathToFileURL(report(["many.json"])).href);
  await press(page, "/", "Enter");
  const isUncovered = (/** @type {Element} */ focused) => {
    const { x, y, width, height } = focused.getBoundingClientRect();
    return focused.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  };
  for (const key of [...Array.from({ length: 70 }, () => "Tab"), ...Array.from({ length: 36 }, () => "Shift+Tab")]) {
    await press(page, key);
    assert(await page.locator(":focus").evaluate(isUncovered), `a bar covers the focus after ${key}`);
  }
  const place = await page.evaluate(() => scrollY);
  for (const key of ["c", "/"]) {
    await press(page, key);
    assert.equal(await page.evaluate(() => scrollY), place, `${key} moved the page`);
  }
});

await check("light and dark differ, and all text has a contrast of 4.5 in both", async (page) => {
  await open(page, "create_note");
  await tick(page, "create_note");
  /** @type {(colour: string) => number} */
  const luminance = (colour) =>
    [0.2126, 0.7152, 0.0722].reduce((sum, weight, index) => {
      const channel = Number(colour.match(/\d+/g)?.[index]) / 255;
      return sum + weight * (channel <= 0.04045 ? channel / 12.92 : ((channel + 0.055) / 1.055) ** 2.4);
    }, 0);
  for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
    await page.emulateMedia({ colorScheme });
    const pairs = await page.locator("#report :visible:not(input, :disabled)").evaluateAll((elements) =>
      elements.map((element) => {
        /** @type {(inner: Element | null) => string} */
        const behind = (inner) => {
          const colour = inner ? getComputedStyle(inner).backgroundColor : "";
          return inner && colour.startsWith("rgba") ? behind(inner.parentElement) : colour;
        };
        return { text: getComputedStyle(element).color, ground: behind(element) };
      }),
    );
    assert.equal(luminance(pairs[0]?.ground ?? "") > 0.5, colorScheme === "light");
    for (const { text, ground } of pairs) {
      const ratio = (luminance(text) + 0.05) / (luminance(ground) + 0.05);
      assert(Math.max(ratio, 1 / ratio) >= 4.5, `${text} on ${ground}`);
    }
  }
});

await check(
  "a narrow window needs no sideways scrolling, and keeps the command in view",
  async (page) => {
    for (const name of ["create_odd", "create_note"]) await open(page, name);
    const overflowing = await page
      .locator("html, .tool details")
      .evaluateAll((elements) => elements.filter((element) => element.scrollWidth > element.clientWidth).length);
    assert.equal(overflowing, 0);
    const box = await page.locator("#command").boundingBox();
    assert(box && box.y >= 0 && box.y + box.height <= 640, "the command is out of view");
  },
  { viewport: { width: 360, height: 640 } },
);

await check(
  "without JavaScript the page says so",
  async (page) => {
    assert(await page.locator("noscript p").isVisible(), "there is no note");
    assert(await page.locator("#report").isHidden(), "controls that cannot work are shown");
  },
  { javaScriptEnabled: false },
);

await check("the same input gives the same file name, and an existing file is not overwritten", () => {
  const file = report();
  assert.equal(report(), file);
  fs.writeFileSync(file, "edited");
  assert.equal(spawnSync("toolkiln", ["report", ...SOURCE], { env }).status, 2);
  assert.equal(fs.readFileSync(file, "utf8"), "edited");
  write(FILE_NAME, notes("first"));
  assert.notEqual(report(), file);
});

await browser.close();
tally.finish("report");
