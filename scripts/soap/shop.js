// Serves shop.wsdl with node-soap to whoever sends SHOP_USER and SHOP_PASSWORD in a UsernameToken.

import { passwordDigest } from "soap";
import { serve } from "./serve.js";

/**
 * @typedef {string | { $value: string, attributes: Record<string, string> }} Text
 * @typedef {{ Username?: Text, Password?: Text, Nonce?: Text, Created?: Text }} Token
 * @typedef {{ UsernameToken?: Token }} Security
 */

const PROFILE = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-username-token-profile-1.0";
const FRESH_MS = 60_000;
const DUE = new Map([
  ["00420", "2024-02-29"],
  ["00421", null],
]);
const { SHOP_USER: user, SHOP_PASSWORD: password } = process.env;
if (!user || !password) throw new Error("SHOP_USER and SHOP_PASSWORD must be set");

/** @type {Set<string>} */
const nonces = new Set();
/** @type {string[]} */
const orders = [];

/** @param {Text} [element] */
const textOf = (element) => (typeof element === "object" ? element.$value : (element ?? ""));

/** @param {Token} [token] */
const typeOf = (token) => (typeof token?.Password === "object" ? token.Password.attributes.Type : undefined);

/** @param {Security} [security] */
const authenticate = (security) => {
  const token = security?.UsernameToken;
  if (!token || textOf(token.Username) !== user) return false;
  if (typeOf(token) === `${PROFILE}#PasswordText`) return textOf(token.Password) === password;
  if (typeOf(token) !== `${PROFILE}#PasswordDigest`) return false;

  const [nonce, created] = [textOf(token.Nonce), textOf(token.Created)];
  const fresh = nonce !== "" && !nonces.has(nonce) && Math.abs(Date.now() - Date.parse(created)) < FRESH_MS;
  nonces.add(nonce);
  return fresh && textOf(token.Password) === passwordDigest(nonce, created, password);
};

const ShopPort = {
  /**
   * @param {{ sku: string }} request
   * @param {unknown} _callback
   * @param {{ Security: Security }} headers
   */
  GetStock({ sku }, _callback, headers) {
    if (!DUE.has(sku)) {
      const detail = { UnknownSku: { attributes: { xmlns: "urn:example:shop" }, sku, similar: [420] } };
      const Fault = { faultcode: "soap:Client", faultstring: `No article ${sku}`, detail, statusCode: 500 };
      throw Object.assign(new Error(Fault.faultstring), { Fault });
    }
    return {
      sku,
      grams: "9007199254740993",
      price: { attributes: { currency: "EUR" }, $value: "19.90" },
      bins: [7],
      due: DUE.get(sku),
      signedIn: typeOf(headers.Security.UsernameToken)?.split("#")[1],
    };
  },
  /** @param {{ sku: string, price: { $value: string, attributes: { currency: string } } }} request */
  PlaceOrder: ({ sku, price }) => ({ number: orders.push(`${sku} at ${price.$value} ${price.attributes.currency}`) }),
  ListOrders: () => ({ orders }),
  PurgeOrders() {
    orders.length = 0;
    return {};
  },
};

const service = await serve("shop", { Shop: { ShopPort } });
service.authenticate = authenticate;
