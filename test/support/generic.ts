// A remote provider that speaks the generic protocol.
import { randomUUID } from "node:crypto";
import { Webhook } from "standardwebhooks";
import { serve } from "./http.js";

export const WEBHOOK_SECRET = `whsec_${Buffer.from("a secret for the tests' webhooks").toString("base64")}`;

/** Signed by the reference library, not by the code under test. */
export function signedRequest(
  payload,
  { at = Date.now(), secret = WEBHOOK_SECRET, base = "http://localhost", provider = "main" } = {},
) {
  const body = typeof payload === "string" ? payload : JSON.stringify(payload);
  const id = randomUUID();
  const headers = {
    "webhook-id": id,
    "webhook-timestamp": String(Math.floor(at / 1000)),
    "webhook-signature": new Webhook(secret).sign(id, new Date(at), body),
  };
  return new Request(`${base}/webhooks/${provider}`, { method: "POST", headers, body });
}

export async function genericProvider() {
  const remote = {
    /** Every send call, and those that were answered with an id. */
    calls: [],
    mail: [],
    feed: [],
    feedCalls: [],
    pageSize: 500,
    /** Return an answer to override the usual one. */
    onSend: (_mail): unknown => undefined,
    onFeed: (_cursor): unknown => undefined,
    settings: {},
  };
  const url = await serve(async ({ url, headers, body }) => {
    if (url.pathname === "/send") {
      const mail = {
        ...JSON.parse(body),
        idempotencyKey: headers["idempotency-key"],
        authorization: headers.authorization,
      };
      remote.calls.push(mail);
      const answer = await remote.onSend(mail);
      if (!answer) remote.mail.push(mail);
      return answer ?? { json: { id: `remote-${mail.id}` } };
    }
    const cursor = url.searchParams.get("cursor");
    remote.feedCalls.push(cursor);
    const answer = await remote.onFeed(cursor);
    const events = remote.feed.slice(Number(cursor), Number(cursor) + remote.pageSize);
    const end = Number(cursor) + events.length;
    return answer ?? { json: { events, cursor: String(end), more: end < remote.feed.length } };
  });
  remote.settings = {
    type: "generic",
    sendUrl: `${url}/send`,
    feedUrl: `${url}/feed`,
    token: "remote-token",
    webhookSecret: WEBHOOK_SECRET,
  };
  return remote;
}
