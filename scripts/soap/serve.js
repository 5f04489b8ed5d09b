import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { listen } from "soap";

/**
 * Serves `name`.wsdl with node-soap on loopback, and prints the service's URL once it listens.
 * @param {string} name
 * @param {import("soap").IServices} services
 */
export async function serve(name, services) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  const wsdl = readFileSync(new URL(`${name}.wsdl`, import.meta.url), "utf8");
  return listen(server, `/${name}`, services, wsdl, (error) => {
    if (error) throw new Error(`${name}.wsdl is unusable`, { cause: error });
    console.log(`http://127.0.0.1:${String(port)}/${name}`);
  });
}
