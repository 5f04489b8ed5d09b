// Run by scripts/check-team as: check.js TOOLKILN CHROMIUM WORK
import { checkApprovals } from "./approvals.js";
import { checkConformance } from "./conformance.js";
import { finish } from "./tally.js";

await checkApprovals();
await checkConformance();
finish("team");
