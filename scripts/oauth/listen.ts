import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import type { AddressInfo } from "node:net";

/** A server on a free loopback port. With `tls`, it demands a client certificate. */
export async function listen(handle: http.RequestListener, tls?: https.ServerOptions) {
  const server = tls ? https.createServer({ ...tls, requestCert: true }, handle) : http.createServer(handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  return { server, url: `${tls ? "https" : "http"}://127.0.0.1:${String(port)}` };
}
