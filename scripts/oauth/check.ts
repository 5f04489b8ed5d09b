// Usage: node check.js TOOLKILN
import { setTimeout as sleep } from "node:timers/promises";
import { inbound } from "./inbound.js";
import { outbound } from "./outbound.js";
import type { Check } from "./project.js";
import { certificates } from "./tls.js";

// oidc-provider's notices about its development defaults.
console.info = console.warn = () => undefined;

let [passed, failed] = [0, 0];

function fail(name: string, error: unknown) {
  failed++;
  console.log(`FAIL ${name}\n     ${String(error).replaceAll("\n", "\n     ")}`);
}

const check: Check = async (name, test) => {
  try {
    await Promise.race([test(), sleep(60_000).then(() => Promise.reject(new Error("it hangs")))]);
    passed++;
    console.log(`ok   ${name}`);
  } catch (error) {
    fail(name, error);
  }
};

for (const part of [outbound, certificates, inbound]) {
  await part(check).catch((error: unknown) => {
    fail(`setting up ${part.name}`, error);
  });
}
console.log(`oauth: ${String(passed)} passed, ${String(failed)} failed`);
process.exit(failed ? 1 : 0);
