// An API that takes only the issuer's tokens for itself, and its description.
import type { ServerOptions } from "node:https";
import { listen } from "./listen.js";
import { API, type Issuer } from "./provider.js";

const operation = (operationId: string, scope: string) => ({ operationId, security: [{ oauth: [scope] }] });

export const description = {
  openapi: "3.1.0",
  info: { title: "Notes", version: "1" },
  paths: {
    "/notes": {
      get: operation("listNotes", "notes:read"),
      post: operation("createNote", "notes:write"),
      delete: operation("deleteNotes", "notes:delete"),
    },
  },
  components: { securitySchemes: { oauth: { type: "oauth2", flows: {} } } },
};

export interface Result {
  error?: string;
  message?: string;
  status?: number;
  body?: { sub?: string; scope?: string; echo?: string };
}

export async function startApi(issuer: Issuer, tls?: ServerOptions) {
  /** The URL and the headers of each request. */
  const seen: string[] = [];
  const { url } = await listen((request, response) => {
    seen.push([request.url, ...request.rawHeaders].join("\n"));
    const echo = request.headers.authorization ?? "";
    response.setHeader("content-type", "application/json");
    issuer.verify(echo.replace("Bearer ", ""), API).then(
      ({ sub, scope }) => response.end(JSON.stringify({ sub, scope, echo })),
      () => response.writeHead(401).end("{}"),
    );
  }, tls);
  return { url, seen };
}
