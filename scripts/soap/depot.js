// Serves depot.wsdl, which is rpc/encoded, to whoever sends SHOP_USER and SHOP_PASSWORD in its header.
// node-soap does not act on WS-Addressing. It parses those headers, and the handlers here do the rest.

import { serve } from "./serve.js";

/**
 * @typedef {{ Action?: string, To?: string, MessageID?: string }} Addressing
 * @typedef {Addressing & { Session?: { user: string, password: string } }} Headers
 */

/** @type {unknown[]} */
const closed = [];

/** @param {Headers} headers */
function signIn({ Session }) {
  if (Session && Session.user === process.env.SHOP_USER && Session.password === process.env.SHOP_PASSWORD) return;
  const Fault = { faultcode: "soap:Client", faultstring: "Not signed in", statusCode: 500 };
  throw Object.assign(new Error(Fault.faultstring), { Fault });
}

const DepotPort = {
  /**
   * Says what node-soap parsed, so that a mistake in writing is not undone by one in reading.
   * @param {unknown} request
   * @param {unknown} _callback
   * @param {Headers} headers
   */
  DescribeLoad(request, _callback, headers) {
    signIn(headers);
    const { Action, To, MessageID } = headers;
    return {
      parsed: JSON.stringify({ request, Action, To, MessageID, closed }),
      crates: { item: [{ label: "007", kilos: 12, fragile: true }] },
      total: 12,
    };
  },
  /**
   * @param {{ dock: unknown }} request
   * @param {unknown} _callback
   * @param {Headers} headers
   */
  CloseDock({ dock }, _callback, headers) {
    signIn(headers);
    closed.push(dock);
  },
};

const service = await serve("depot", { Depot: { DepotPort } });
service.addSoapHeader(
  /** @type {(method: string, request: unknown, headers: Headers) => string} */
  (_method, _request, { MessageID = "" }) =>
    `<RelatesTo xmlns="http://www.w3.org/2005/08/addressing">${MessageID}</RelatesTo><Shift>night</Shift>`,
);
