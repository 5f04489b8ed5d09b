// oidc-provider, with JWT access tokens and a grant for RFC 8693.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import type { ServerOptions } from "node:https";
import { createLocalJWKSet, jwtVerify } from "jose";
import Provider, { errors, type ClientMetadata, type KoaContextWithOIDC, type ResourceServer } from "oidc-provider";
import { listen } from "./listen.js";

export const API = "urn:example:notes";
export const SECRET = "made-up secret/with+signs";
export const EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange";
const ACCESS_TOKEN = "urn:ietf:params:oauth:token-type:access_token";

const machine = { client_secret: SECRET, redirect_uris: [], response_types: [] };
const clients: ClientMetadata[] = [
  { ...machine, client_id: "machine", grant_types: ["client_credentials"] },
  { ...machine, client_id: "gateway", grant_types: [EXCHANGE] },
  ...["caller-1", "caller-2"].map((client_id) => ({ ...machine, client_id, grant_types: ["client_credentials"] })),
  { client_id: "page", client_secret: SECRET, application_type: "native", redirect_uris: ["http://127.0.0.1/approvals/callback"] },
  {
    client_id: "desktop",
    application_type: "native",
    token_endpoint_auth_method: "none",
    redirect_uris: ["http://127.0.0.1/callback"],
    grant_types: ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:device_code"],
  },
];

export function newKey() {
  const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const kid = randomUUID();
  return { own: { ...privateKey.export({ format: "jwk" }), kid }, published: { ...publicKey.export({ format: "jwk" }), kid } };
}

export class Issuer {
  url = "";
  /** How many seconds the next access token lasts. */
  life = 600;
  /** The type of each grant that it made. */
  grants: string[] = [];
  key = newKey();
  #handle?: ReturnType<Provider["callback"]>;

  static async start(tls?: ServerOptions) {
    const issuer = new Issuer();
    issuer.url = (await listen((request, response) => void issuer.#handle?.(request, response), tls)).url;
    issuer.signWith(issuer.key);
    return issuer;
  }

  /** Starts again with only this key. */
  signWith(key: ReturnType<typeof newKey>) {
    this.key = key;
    const life = () => this.life;
    const provider = new Provider(this.url, {
      clients,
      jwks: { keys: [key.own] },
      cookies: { keys: [randomUUID()] },
      findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
      ttl: { AccessToken: life, ClientCredentials: life, RefreshToken: 600, DeviceCode: 600, Grant: 600, Interaction: 600, Session: 600 },
      rotateRefreshToken: true,
      features: {
        clientCredentials: { enabled: true },
        deviceFlow: { enabled: true },
        revocation: { enabled: true },
        resourceIndicators: { getResourceServerInfo: (_, audience) => resource(audience) },
      },
    });
    provider.registerGrantType(EXCHANGE, (context) => this.#exchange(context), ["subject_token", "subject_token_type", "scope", "audience"]);
    provider.on("grant.success", (context) => this.grants.push(String(context.oidc.params?.grant_type)));
    this.#handle = provider.callback();
  }

  async verify(token: string, audience?: string) {
    const keys = createLocalJWKSet({ keys: [this.key.published] });
    return (await jwtVerify(token, keys, { issuer: this.url, audience })).payload;
  }

  /** A token by client credentials. */
  async token(client: string, audience: string, scope = "mcp") {
    const response = await this.post(client, { grant_type: "client_credentials", resource: audience, scope });
    if (!response.access_token) throw new Error(JSON.stringify(response));
    return response.access_token;
  }

  async post(client: string, form: Record<string, string>) {
    const secret: Record<string, string> = client === "desktop" ? {} : { client_secret: SECRET };
    const body = new URLSearchParams({ ...form, ...secret, client_id: client });
    const response = await fetch(`${this.url}/token`, { method: "POST", body });
    return (await response.json()) as Record<string, string | undefined>;
  }

  async #exchange(context: KoaContextWithOIDC) {
    const { client, provider } = context.oidc;
    const { subject_token, subject_token_type, scope, audience } = context.oidc.params as Record<string, string | undefined>;
    if (!client || !subject_token || subject_token_type !== ACCESS_TOKEN || audience !== API) {
      throw new errors.InvalidRequest("this is no exchange for the API");
    }
    const { sub } = await this.verify(subject_token);
    const token = new provider.AccessToken({
      client,
      accountId: String(sub),
      scope,
      gty: EXCHANGE,
      grantId: randomUUID(),
      resourceServer: new provider.ResourceServer(API, resource(API)),
    });
    context.body = { access_token: await token.save(), issued_token_type: ACCESS_TOKEN, token_type: "Bearer", expires_in: token.expiration };
  }
}

function resource(audience: string): ResourceServer {
  return { audience, scope: "mcp approve notes:read notes:write notes:delete", accessTokenFormat: "jwt" };
}
