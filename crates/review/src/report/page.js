// The data comes from an untrusted description, so it enters the page only as text nodes.
// The types mirror data.rs.
/**
 * @typedef {{path: string, part: string, required: boolean, schema: string, description: string,
 *   guard: string | null}} Input
 * @typedef {{field: string, value: string, grounds: [string, string | null][]}} Value
 * @typedef {{field: string, before: string | null, after: string | null, widens: boolean}} Field
 * @typedef {{headline: string, widens: boolean, fields: Field[]}} Changed
 * @typedef {{name: string, operation: string, group: string, risk: string,
 *   proposed_risk: string | null, status: string, approvable: boolean, description: string,
 *   digest: string, reasons: string[], flags: string[], inputs: Input[], has_more_inputs: boolean,
 *   provenance: Value[], change: Changed | null}} Tool
 * @typedef {{name: string, operation: string, was_approved: boolean}} Removed
 * @typedef {{title: string, format: string, files: [string, string][], approve: string,
 *   tools: Tool[], removed: Removed[]}} Report
 * @typedef {Node | string | false | null} Child
 */

const RISKS = ["unknown", "destructive", "privileged", "financial", "write", "read"];
const STATUSES = ["withheld", "confirm", "enabled", "blocked", "excluded"];
/** Rows are added this many at a time as the reader scrolls, so typing costs the same at any size. */
const BATCH = 60;

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 */
function find(selector, type) {
  const found = document.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`the page has no ${selector}`);
  return found;
}

/** @param {string} selector */
const part = (selector) => find(selector, HTMLElement);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children) if (child) element.append(child);
  return element;
}

const number = new Intl.NumberFormat("en");
/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${number.format(count)} ${noun}${count === 1 ? "" : "s"}`;
/** @type {(text: string, className?: string) => HTMLElement} */
const code = (text, className = "") => make("code", className, text);
/** @type {(tone: string, text: string) => HTMLElement} */
const mark = (tone, text) => make("span", `mark ${tone}`, text);
/** @type {(tool: Tool) => boolean} */
const isWaiting = (tool) => tool.status === "withheld";

/** @type {unknown} */
const parsed = JSON.parse(part("#data").textContent);
const data = /** @type {Report} */ (parsed);

/** @type {(tool: Tool) => number} */
const concern = (tool) => Number(tool.flags.length > 0) + Number(tool.change !== null);
const tools = data.tools.sort(
  (a, b) =>
    Number(isWaiting(b)) - Number(isWaiting(a)) ||
    RISKS.indexOf(a.risk) - RISKS.indexOf(b.risk) ||
    concern(b) - concern(a),
);
const searchable = tools.map((tool) => `${tool.name} ${tool.operation} ${tool.group} ${tool.description}`.toLowerCase());

const search = find("#search", HTMLInputElement);
const statusFilter = find("#status", HTMLSelectElement);
const riskFilter = find("#risk", HTMLSelectElement);
const groupFilter = find("#group", HTMLSelectElement);
const changedOnly = find("#changed", HTMLInputElement);
const flaggedOnly = find("#flagged", HTMLInputElement);
const anonymous = find("#anonymous", HTMLInputElement);
const unattended = find("#unattended", HTMLInputElement);
const commandField = find("#command", HTMLTextAreaElement);
const copy = find("#copy", HTMLButtonElement);
const more = part("#more");

/** @type {Set<Tool>} */
const ticked = new Set();
/** Rows outlive a filter, so an opened tool stays open. @type {Map<Tool, HTMLElement>} */
const rows = new Map();
/** The tools that pass the filters; the first `listed` of them have a row on the page. */
let shown = tools;
let listed = 0;
let command = "";

/** @type {(title: string, className: string, ...content: Child[]) => HTMLElement} */
const section = (title, className, ...content) => make("div", className, make("h3", "", title), ...content);

/** @type {(headings: string[], lines: Child[][][]) => HTMLElement} */
function table(headings, lines) {
  const head = make("tr", "", ...headings.map((heading) => make("th", "", heading)));
  const body = lines.map((cells) => make("tr", "", ...cells.map((cell) => make("td", "", ...cell))));
  return make("table", "", make("thead", "", head), make("tbody", "", ...body));
}

/** @param {Changed} change */
function changeSection({ headline, widens, fields }) {
  const lines = fields.map((field) => [
    [code(field.field), field.widens && mark("alert", "widens")],
    [field.before === null ? make("span", "quiet", "absent") : make("del", "", field.before)],
    [field.after === null ? make("span", "quiet", "absent") : make("ins", "", field.after)],
  ]);
  return section(
    "Changes since review",
    `callout ${widens ? "alert" : "notice"}`,
    make("p", "", headline),
    lines.length > 0 && table(["Field", "Before", "After"], lines),
  );
}

/** @param {Tool} tool */
function inputSection({ inputs, has_more_inputs }) {
  /** @type {(input: Input) => string} */
  const notes = (input) => [input.part !== "body" && input.part, input.required && "required"].filter(Boolean).join(", ");
  const lines = inputs.map((input) => [
    [code(input.path), " ", make("span", "quiet", notes(input))],
    [code(input.schema), input.guard && make("div", "guard", input.guard)],
    [input.description],
  ]);
  return section(
    "Inputs",
    "",
    lines.length > 0 ? table(["Name", "Accepts", "Description"], lines) : make("p", "quiet", "None"),
    has_more_inputs && make("p", "quiet", "Further nested inputs are not listed."),
  );
}

/** @param {Tool} tool */
function detail(tool) {
  const reasons = tool.reasons.map((reason, index) =>
    index < tool.reasons.length - 1
      ? make("li", "", reason)
      : make("li", "", make("b", "", reason), make("span", "quiet", " — decided the status")),
  );
  const provenance = tool.provenance.map(({ field, value, grounds }) => [
    [field],
    [code(value)],
    grounds.map(([why, place]) => make("div", "", why, " ", place && code(place, "quiet"))),
  ]);
  const flags = tool.flags.map((quote) => make("p", "", make("q", "", quote)));
  const proposal = tool.proposed_risk && `${tool.proposed_risk}; it stays ${tool.risk} until a reviewer accepts that`;
  return make(
    "div",
    "detail",
    make("p", "", tool.description),
    tool.change && changeSection(tool.change),
    flags.length > 0 && section("Flagged text", "callout alert", ...flags),
    section("Reasons", "", make("ol", "", ...reasons)),
    proposal && section("Proposed risk", "", make("p", "", proposal)),
    inputSection(tool),
    section("Provenance", "", table(["Field", "Value", "Why"], provenance)),
    section("Digest", "", code(tool.digest)),
  );
}

/** @param {Tool} tool */
function tickBox(tool) {
  const box = make("input", "");
  box.type = "checkbox";
  box.checked = ticked.has(tool);
  box.setAttribute("aria-label", `Approve ${tool.name}`);
  box.addEventListener("change", () => {
    if (box.checked) ticked.add(tool);
    else ticked.delete(tool);
    showCommand();
  });
  return make("label", "", box);
}

/** @param {Tool} tool */
function newRow(tool) {
  const { change } = tool;
  const name = make(
    "span",
    "",
    code(tool.name, "name"),
    change && (change.widens ? mark("alert", "changed, widens") : mark("notice", "changed")),
    tool.flags.length > 0 && mark("alert", "flagged"),
    tool.proposed_risk && mark("read", `proposed: ${tool.proposed_risk}`),
  );
  const summary = make(
    "summary",
    "",
    make("span", `risk ${tool.risk}`, tool.risk),
    name,
    code(tool.operation, "operation"),
    make("span", `status ${tool.status}`, tool.status),
  );
  const details = make("details", "", summary);
  details.addEventListener("toggle", () => { details.append(detail(tool)); }, { once: true });
  const row = make("li", "tool", tool.approvable && tickBox(tool), details);
  rows.set(tool, row);
  return row;
}

/** Adds the next batch of rows, and returns them. */
function listMore() {
  const [waiting, settled] = [part("#waiting ul"), part("#settled ul")];
  const added = shown
    .slice(listed, listed + BATCH)
    .map((tool) => (isWaiting(tool) ? waiting : settled).appendChild(rows.get(tool) ?? newRow(tool)));
  listed += added.length;
  part("#waiting").hidden = !waiting.firstChild;
  part("#settled").hidden = !settled.firstChild;
  // Observing anew reports again if the end is still in view, as it can be in a tall window.
  nearEnd.disconnect();
  more.hidden = listed === shown.length;
  if (!more.hidden) nearEnd.observe(more);
  return added;
}

const nearEnd = new IntersectionObserver(
  (entries) => { if (entries.some((entry) => entry.isIntersecting)) listMore(); },
  { rootMargin: "800px" },
);

function applyFilters() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const [status, risk, group] = [statusFilter.value, riskFilter.value, groupFilter.value];
  const [changed, flagged] = [changedOnly.checked, flaggedOnly.checked];
  shown = tools.filter(
    (tool, index) =>
      (!status || tool.status === status) &&
      (!risk || tool.risk === risk) &&
      (!group || tool.group === group) &&
      (!changed || tool.change) &&
      (!flagged || tool.flags.length > 0) &&
      words.every((word) => searchable[index]?.includes(word)),
  );
  const waiting = shown.filter(isWaiting).length;
  part("#waiting h2 span").textContent = number.format(waiting);
  part("#settled h2 span").textContent = number.format(shown.length - waiting);
  part("#count").textContent = `${number.format(shown.length)} of ${counted(tools.length, "tool")} shown`;
  part("#empty").hidden = shown.length > 0;
  find("#tick-all", HTMLButtonElement).disabled = !shown.some((tool) => tool.approvable);
  part("#waiting ul").replaceChildren();
  part("#settled ul").replaceChildren();
  listed = 0;
  listMore();
  showTickCount();
}

function showTickCount() {
  const hidden = ticked.size - shown.filter((tool) => ticked.has(tool)).length;
  const aside = hidden > 0 ? `, ${number.format(hidden)} hidden by the filters` : "";
  const text = `${counted(ticked.size, "tool")} ticked${aside}`;
  // A screen reader would announce the same text again.
  if (part("#ticked").textContent !== text) part("#ticked").textContent = text;
}

function showCommand() {
  const chosen = tools.filter((tool) => ticked.has(tool));
  unattended.disabled = chosen.length === 0 || chosen.some((tool) => tool.risk !== "write");
  // It must not come back by itself when the ticks change again.
  if (unattended.disabled) unattended.checked = false;
  const options = [anonymous, unattended].filter((box) => box.checked).map((box) => `--${box.id}`);
  const names = chosen.map((tool) => `--name ${tool.name}`);
  command = chosen.length > 0 ? [data.approve, ...options, ...names].join(" ") : "";
  // A file's name could reorder or hide what follows it. The clipboard gets the exact command.
  commandField.value = command.replace(
    /[\p{Cc}\p{Default_Ignorable_Code_Point}\u2028\u2029]/gu,
    (hidden) => `\\u{${(hidden.codePointAt(0) ?? 0).toString(16)}}`,
  );
  copy.disabled = !command;
  copy.textContent = "Copy";
  showTickCount();
}

function showTicks() {
  for (const [tool, row] of rows) {
    const box = row.querySelector("input");
    if (box) box.checked = ticked.has(tool);
  }
  showCommand();
}

async function copyCommand() {
  try {
    await navigator.clipboard.writeText(command);
    copy.textContent = "Copied";
  } catch {
    // The clipboard is missing or refused, but the reader can still copy a selection.
    commandField.focus();
    commandField.select();
    copy.textContent = navigator.userAgent.includes("Mac") ? "Press ⌘C" : "Press Ctrl+C";
  }
}

/** @type {(key: "status" | "risk", values: string[], filter: HTMLSelectElement) => void} */
function showTotals(key, values, filter) {
  for (const value of values) {
    const total = tools.filter((tool) => tool[key] === value).length;
    part(`#${key}-totals`).append(make("li", total > 0 ? value : "none", make("b", "", number.format(total)), " ", value));
    filter.add(new Option(value));
  }
}

/** @type {(selector: string, noun: string, items: HTMLElement[]) => void} */
function showList(selector, noun, items) {
  const details = find(selector, HTMLDetailsElement);
  const list = make("ul", "");
  for (const item of items) list.append(item);
  details.append(make("summary", "", counted(items.length, noun)), list);
  details.hidden = items.length === 0;
  details.open = items.length <= 5;
}

function showHeader() {
  document.title = `${data.title} · toolkiln report`;
  part("#title").textContent = data.title;
  part("#format").textContent = data.format;
  showTotals("status", STATUSES, statusFilter);
  showTotals("risk", RISKS, riskFilter);
  for (const group of [...new Set(tools.map((tool) => tool.group))].sort()) groupFilter.add(new Option(group));
  const files = data.files.map(([path, digest]) => make("li", "", code(path), " ", code(digest, "quiet")));
  showList("#files", "source file", files);
  const removed = data.removed.map(({ name, operation, was_approved }) =>
    make("li", "", code(name, "name"), " ", code(operation, "quiet"), " ", was_approved && mark("notice", "was approved")),
  );
  showList("#removed", "removed tool", removed);
}

/** @param {Element | null | undefined} row */
function focusRow(row) {
  const control = row?.querySelector("input, summary");
  if (control instanceof HTMLElement) control.focus();
}

part("#filters").addEventListener("input", () => {
  // The new list starts at its top, just under the controls.
  const top = part("main").offsetTop;
  if (scrollY > top) scrollTo(0, top);
  applyFilters();
});
for (const form of document.forms) form.addEventListener("submit", (event) => { event.preventDefault(); });
search.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  // The same key press would open the row that it lands on.
  event.preventDefault();
  focusRow(document.querySelector(".tool"));
});
part("#tick-all").addEventListener("click", () => {
  for (const tool of shown) if (tool.approvable) ticked.add(tool);
  showTicks();
});
part("#clear").addEventListener("click", () => {
  ticked.clear();
  showTicks();
});
more.addEventListener("click", () => { focusRow(listMore()[0]); });
part("#terms").addEventListener("input", showCommand);
copy.addEventListener("click", () => void copyCommand());
commandField.addEventListener("copy", (event) => {
  if (commandField.selectionEnd - commandField.selectionStart < commandField.value.length) return;
  event.clipboardData?.setData("text/plain", command);
  event.preventDefault();
});
document.addEventListener("keydown", (event) => {
  if (event.target === search || event.ctrlKey || event.metaKey || event.altKey) return;
  // In a menu, letters pick an option.
  const isCommandKey = event.key === "c" && !(event.target instanceof HTMLSelectElement);
  const field = event.key === "/" ? search : isCommandKey && commandField;
  if (!field) return;
  event.preventDefault();
  field.focus();
  field.select();
});

showHeader();
applyFilters();
showCommand();
part("#report").hidden = false;
