import { once } from "node:events";
import { createServer } from "node:http";
import { post, rawPost, signedWebhook } from "./support/load.js";
import { perSecond, sideBySide } from "./support/measure.js";
import { fill, mailOf, onStage, range, SECRET, sealAll, TOKEN } from "./support/stage.js";

const EVENTS = 40_000;
/** Sent first and not timed, so that both sides run compiled code on warm connections. */
const WARM_UP = 4000;
const PAGE = 500;

/** One event in ten is a bounce. */
export const eventOf = (index, messageId) => ({
  id: `event-${index}`,
  recipient: mailOf(index).to,
  messageId,
  occurredAt: new Date().toISOString(),
  ...(index % 10
    ? { kind: "delivered" }
    : { kind: "bounce-permanent", diagnostic: "550 5.1.1 The email account that you tried to reach does not exist" }),
});

export const generic = (feedUrl?) => ({
  type: "generic",
  sendUrl: "http://127.0.0.1:1/",
  webhookSecret: SECRET,
  ...(feedUrl && { feedUrl, poll: { every: "1h" } }),
});

async function feedServer(stage) {
  const feed = { pages: [], url: "" };
  const server = createServer((request, response) => {
    const cursor = Number(new URL(request.url, feed.url).searchParams.get("cursor"));
    response.end(feed.pages[cursor] ?? JSON.stringify({ events: [], cursor: String(cursor), more: false }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  stage.atEnd(() => server.close().closeAllConnections());
  feed.url = `http://127.0.0.1:${server.address().port}/`;
  return feed;
}

const inPages = (events) => range(events.length / PAGE).map((page) => events.slice(page * PAGE, (page + 1) * PAGE));

/** Each prepares its load, and returns the function that delivers it. */
const LANES = {
  single(url, events) {
    const requests = events.map((event) => signedWebhook(event, event.id));
    return () => post(url, requests, 64);
  },
  batched(url, events) {
    const requests = inPages(events).map((page) => signedWebhook(page, page[0].id));
    return () => post(url, requests, 4);
  },
  polled(url, events, feed) {
    feed.pages = inPages(events).map((page, index, all) =>
      JSON.stringify({ events: page, cursor: String(index + 1), more: index + 1 < all.length }),
    );
    return () => post(url, [rawPost("/v1/poll", "{}", { authorization: `Bearer ${TOKEN}` })], 1);
  },
};

async function measure(stage, lane, server, feed, ids, finish?) {
  const events = ids.map((id, index) => eventOf(index, id));
  await LANES[lane === "single" ? lane : "batched"](server.url, events.slice(0, WARM_UP))();
  await finish?.();
  await stage.pool.query("CHECKPOINT");
  const deliver = LANES[lane](server.url, events.slice(WARM_UP), feed);
  return perSecond(EVENTS, () => deliver().then(finish));
}

/** Postern also joins each event to a message that it has sent, and is not done until all is sealed. */
const postern = (serverUrl, lane) => () =>
  onStage(serverUrl, async (stage) => {
    const library = await stage.open();
    const ids = await fill(library, WARM_UP + EVENTS);
    await library.run({ for: "10m" });
    await stage.pool.query("VACUUM ANALYZE postern.messages, postern.outbox, postern.transitions");
    const feed = await feedServer(stage);
    return measure(stage, lane, await stage.serve(generic(feed.url)), feed, ids, () => sealAll(library, stage.pool));
  });

const fastify = (serverUrl, lane) => () =>
  onStage(serverUrl, async (stage) => {
    const feed = await feedServer(stage);
    const server = await stage.launch("bench/peers/intake.mjs", stage.url, SECRET, feed.url);
    return measure(
      stage,
      lane,
      server,
      feed,
      range(WARM_UP + EVENTS).map(() => crypto.randomUUID()),
    );
  });

const scenario = (lane, what) => (serverUrl, withPeers) =>
  sideBySide(what, "events", postern(serverUrl, lane), withPeers ? { "Fastify and pg": fastify(serverUrl, lane) } : {});

export const webhooks = scenario("single", "Signed single-event webhooks, 64 connections");
export const batches = scenario("batched", "Webhooks of 500 events, 4 connections");
export const polling = scenario("polled", "Poll catch-up, pages of 500");
