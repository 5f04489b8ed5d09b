// Counts a script's checks, and prints a line for each.
let [passed, failed] = [0, 0];

/** @type {(name: string, error: unknown) => void} */
export function fail(name, error) {
  failed += 1;
  console.log(`FAIL ${name}\n${String(error).replace(/^/gm, "       ")}`);
}

/** @type {(name: string, test: () => Promise<unknown>) => Promise<void>} */
export async function check(name, test) {
  try {
    await test();
    passed += 1;
    console.log(`ok   ${name}`);
  } catch (error) {
    fail(name, error);
  }
}

/** Prints the totals, and ends the process. @type {(title: string) => never} */
export function finish(title) {
  console.log(`${title}: ${String(passed)} passed, ${String(failed)} failed`);
  process.exit(failed > 0 ? 1 : 0);
}
