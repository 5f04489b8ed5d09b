// Usage: node check.js TOOLKILN
import { setTimeout as sleep } from "node:timers/promises";
import { inbound } from "./inbound.js";
import { outbound } from "./outbound.js";
import type { Check } from "./project.js";
import * as tally from "./tally.js";
import { certificates } from "./tls.js";

// oidc-provider's notices about its development defaults.
console.info = console.warn = () => undefined;

const check: Check = (name, test) =>
  tally.check(name, () => Promise.race([test(), sleep(60_000).then(() => Promise.reject(new Error("it hangs")))]));

for (const part of [outbound, certificates, inbound]) {
  await part(check).catch((error: unknown) => {
    tally.fail(`setting up ${part.name}`, error);
  });
}
tally.finish("oauth");
