// Run by scripts/check-team as: check.js TOOLKILN CHROMIUM WORK
import { checkApprovals } from "./approvals.js";
import { checkConformance } from "./conformance.js";
import { tally } from "./setting.js";

await checkApprovals();
await checkConformance();
console.log(`team: ${String(tally.passed)} passed, ${String(tally.failed)} failed`);
process.exit(tally.failed > 0 ? 1 : 0);
