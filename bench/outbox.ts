import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import {
  figure,
  median,
  milliseconds,
  percentile,
  perSecond,
  ROUNDS,
  repeat,
  say,
  sideBySide,
} from "./support/measure.js";
import { fill, instant, mailOf, onStage, range, sealAll } from "./support/stage.js";

const BACKLOG = 51_200;
const TRANSACTIONS = 4000;

const peers = () => import("./peers/queues.mjs");

export function drain(serverUrl, withPeers) {
  const timed = (prepare) => () =>
    onStage(serverUrl, async (stage) => {
      const work = await prepare(stage);
      await stage.settle();
      return perSecond(BACKLOG, work);
    });
  const mails = range(BACKLOG).map(mailOf);
  const postern = timed(async (stage) => {
    const library = await stage.open();
    await fill(library, BACKLOG);
    await sealAll(library, stage.pool);
    // `run` returns when everything is sent and sealed.
    return () => library.run({ for: "10m" });
  });
  const others = {
    "pg-boss, 1 worker, batches of 256": timed(async (stage) =>
      (await peers()).pgBossDrain(stage, mails, instant.send, 1),
    ),
    "pg-boss, 2 workers, batches of 128": timed(async (stage) =>
      (await peers()).pgBossDrain(stage, mails, instant.send, 2),
    ),
    "graphile-worker, batched": timed(async (stage) => (await peers()).graphileDrain(stage, mails, instant.send)),
  };
  return sideBySide("Draining the outbox, 256 in flight, 1 kB bodies", "messages", postern, withPeers ? others : {});
}

async function inTransaction(client, work) {
  await client.query("BEGIN");
  const result = await work();
  await client.query("COMMIT");
  return result;
}

async function connected(stage) {
  const client = await stage.pool.connect();
  stage.atEnd(() => client.release());
  return client;
}

/** Times the call alone: BEGIN and COMMIT are the application's own. */
export function enqueue(serverUrl, withPeers) {
  const timed = (prepare) => () =>
    onStage(serverUrl, async (stage) => {
      const [add, client] = [await prepare(stage), await connected(stage)];
      const spent = await repeat(TRANSACTIONS * 1.5, (index) =>
        inTransaction(client, () => milliseconds(() => add(mailOf(index), client))),
      );
      return (TRANSACTIONS * 1000) / spent.slice(-TRANSACTIONS).reduce((sum, each) => sum + each);
    });
  const postern = timed(async (stage) => {
    const library = await stage.open();
    return (mail, tx) => library.enqueue(mail, { tx });
  });
  const others = {
    "pg-boss send and a suppression query": timed(async (stage) => (await peers()).pgBossEnqueue(stage)),
  };
  return sideBySide("enqueue in the caller's transaction", "calls", postern, withPeers ? others : {});
}

/** An instant provider that tells when the next message of a stream reaches it. */
function watched(stream) {
  let arrived = () => undefined;
  const send = async (message) => {
    if (message.stream === stream) arrived();
    return instant.send(message);
  };
  return {
    provider: { ...instant, send },
    next: () =>
      new Promise((resolve) => {
        arrived = resolve;
      }),
  };
}

/** From the application's COMMIT to the provider's call. */
async function commitToHandoff(client, postern, watch, mail) {
  await client.query("BEGIN");
  await postern.enqueue(mail, { tx: client });
  const arrival = watch.next();
  return milliseconds(() => Promise.all([client.query("COMMIT"), arrival]));
}

export const latency = (serverUrl) =>
  onStage(serverUrl, async (stage) => {
    const watch = watched("receipts");
    let queries = 0;
    const pool = new pg.Pool({ connectionString: stage.url }).on("connect", (client) => {
      const query = client.query.bind(client);
      client.query = (...args) => ++queries && query(...args);
    });
    stage.atEnd(() => pool.end());
    const [worker, elsewhere, client] = [
      await stage.open(watch.provider, { database: pool }),
      await stage.open(),
      await connected(stage),
    ];
    await worker.start();
    // Two instances share nothing but the database, as two processes do.
    for (const [what, postern, start] of [
      ["in one process", worker, 0],
      ["across processes", elsewhere, 1000],
    ]) {
      const spent = await repeat(100, async (index) => {
        await sleep(100 + Math.random() * 250);
        return commitToHandoff(client, postern, watch, mailOf(start + index));
      });
      say(`Commit to hand-off, ${what}`, `p50 ${figure(median(spent))} ms, p99 ${figure(percentile(spent, 0.98))} ms`);
    }
    await sleep(3000);
    queries = 0;
    await sleep(30_000);
    say("Queries of an idle process", `${figure(queries / 30)} a second`);
  });

export async function reset(serverUrl) {
  for (const state of ["queued", "held"]) {
    await onStage(serverUrl, async (stage) => {
      const watch = watched("resets");
      const postern = await stage.open(watch.provider);
      if (state === "held") await postern.pause({ stream: "receipts", note: "benchmark" });
      await fill(postern, 100_000);
      await postern.start();
      const client = await connected(stage);
      const spent = await repeat(ROUNDS * 5, (index) =>
        commitToHandoff(client, postern, watch, { ...mailOf(index), stream: "resets" }),
      );
      say(
        `A password reset behind 100,000 ${state} messages`,
        `p50 ${figure(median(spent))} ms, slowest ${figure(Math.max(...spent))} ms`,
      );
    });
  }
}
