// Run by scripts/picture-report as: picture.js CHROMIUM REPORT PICTURE
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const [executablePath = "", report = "", path = ""] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", "--disable-lcd-text"] });
const page = await browser.newPage({ viewport: { width: 1060, height: 700 } });
await page.goto(pathToFileURL(report).href);
await page.getByLabel("Approve delete_note", { exact: true }).check();
await page.mouse.move(0, 0);
await page.screenshot({ path });
await browser.close();
