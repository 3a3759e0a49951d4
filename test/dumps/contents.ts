// What the dumps are made with and opened with.
import { WEBHOOK_SECRET } from "../support/generic.js";
import { configFor, receipt } from "../support/harness.js";

export const REPEATED = receipt({ idempotencyKey: "receipt:1", ref: "order:1", account: "u1" });

export function dumpConfig(database) {
  const main = {
    type: "generic",
    sendUrl: "http://127.0.0.1:9/",
    token: "unused",
    webhookSecret: WEBHOOK_SECRET,
    poll: false,
  };
  const own = { type: "custom", send: async () => ({ status: "accepted", providerId: "p1" }) };
  const config = configFor(database, main);
  const streams = Object.entries(config.streams).map(([name, stream]) => [name, { ...stream, provider: "own" }]);
  return { ...config, providers: { main, own }, streams: Object.fromEntries(streams) };
}

/** Nothing here depends on today's date. */
export async function readBack(postern) {
  const { messages } = await postern.explain({ ref: "order:1" });
  const events = [];
  for (const name of ["ann", "bob", "cy"])
    events.push((await postern.explain({ address: `${name}@example.com` })).events);
  return JSON.parse(
    JSON.stringify({
      snapshot: (await postern.snapshot()).hash,
      messages,
      events,
      content: await postern.content({ id: messages.find(({ stream }) => stream === "reports").id }),
    }),
  );
}
