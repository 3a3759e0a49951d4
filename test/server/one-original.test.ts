// Copies made with Postgres's own tools.

import { execFile } from "node:child_process";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test } from "vitest";
import { FakeClock } from "../../src/doors/testing/clock.js";
import { claim } from "../../src/outbox/claim/claim.js";
import { FeedError } from "../../src/providers/contract.js";
import { cli, projectWith, scratchFolder } from "../support/cli.js";
import { startCluster } from "../support/cluster.js";
import { query } from "../support/database.js";
import { harness, receipt } from "../support/harness.js";

const run = promisify(execFile);

const STAGING = { environment: "staging", keys: [Buffer.alloc(32, 9).toString("base64")] };

async function started(starting) {
  const cluster = await starting;
  onTestFinished(() => cluster.remove());
  return cluster;
}

async function onOwnServer(config = {}) {
  const cluster = await started(startCluster({ fsync: "off" }));
  return { ...(await harness({ config: { database: cluster.url, ...config } })), cluster };
}

/** A mail with a cc waits, for a provider that takes both recipients in one call, on a stream that resends for lack of a trace. */
async function withCopies() {
  const [calls, readings] = [[], []];
  const main = {
    type: "custom",
    limits: { audience: { total: 50 } },
    send: async (message) => calls.push(message) && { status: "accepted", providerId: "shared" },
    lookUp: async ({ tag }) => (calls.some((call) => call.tag === tag) ? { providerId: "shared" } : undefined),
    feeds: [
      { name: "events", read: async () => ({ body: Buffer.from(JSON.stringify(readings)), cursor: 1, more: false }) },
    ],
    parse: (body) => JSON.parse(body),
  };
  const receipts = { class: "transactional", provider: "main", from: "billing@shop.test", onUnknown: "resend" };
  const h = await onOwnServer({ providers: { main }, streams: { receipts } });
  const { messages } = await h.postern.enqueue(receipt({ cc: "bob@example.com" }));
  const delivery = (name) => ({
    id: name,
    kind: "delivered",
    recipient: `${name}@example.com`,
    tag: calls[0].tag,
    providerId: "shared",
  });
  return {
    ...h,
    calls,
    reportDelivered: (...names) => readings.push(...names.map(delivery)),
    statesIn: (postern) => Promise.all(messages.map(async ({ id }) => (await postern.message(id)).state)),
  };
}

const alertsOf = async (postern) => (await postern.status()).alerts.map(({ name }) => name);
const mailed = (h) => h.remote.mail.map(({ id }) => id);

describe("One original", () => {
  test("a TEMPLATE clone mails nobody, with no setting, and a renamed database is no copy", async () => {
    const h = await onOwnServer();
    const at = (name) => h.cluster.url.replace(/postgres$/, name);
    const waiting = await h.postern.enqueue(receipt());
    await h.postern.stop();
    await query(at("template1"), "CREATE DATABASE clone TEMPLATE postgres");
    await query(at("template1"), "ALTER DATABASE postgres RENAME TO shop");

    const clone = (await h.open({ database: at("clone") })).postern;
    const own = await clone.enqueue(receipt());
    await clone.run();
    expect([mailed(h), await alertsOf(clone)]).toEqual([[], ["restored"]]);
    await (await h.open({ database: at("shop") })).postern.run();
    expect(await clone.reconcile({ note: "the clone takes over" })).toEqual({ sent: 0, unknown: 1, released: 0 });
    await clone.run();
    expect(mailed(h)).toEqual([waiting.id, own.id]);
  });

  test.each([[["--single-transaction"]], [[]]])("pg_restore --clean %j under a running process", async (flags) => {
    const h = await harness();
    const waiting = await h.postern.enqueue(receipt());
    const file = join(scratchFolder(), "dump");
    await run("pg_dump", ["--format=custom", `--file=${file}`, h.url]);
    await h.postern.start();
    await expect.poll(() => h.stateOf(waiting)).toBe("accepted");

    // The restore takes its locks in another order than the worker, and may lose a deadlock.
    const restore = () => run("pg_restore", ["--clean", "--if-exists", ...flags, `--dbname=${h.url}`, file]);
    await expect.poll(restore).toBeDefined();
    // The claim itself must notice, whatever its worker believed a moment before.
    const request = { provider: h.core.providers.get("main"), room: { messages: 10, bytes: 1e6 } };
    expect((await claim(h.core, request)).claims).toEqual([]);
    await h.postern.run();
    expect([mailed(h), await alertsOf(h.postern)]).toEqual([[waiting.id], ["restored"]]);

    h.remote.feed.push(h.event("delivered", { messageId: waiting.id }));
    expect(await h.postern.reconcile({ note: "restored" })).toMatchObject({ sent: 1 });
  });

  test("a disk snapshot is noticed by its environment, and one command makes it staging", async () => {
    const h = await onOwnServer({ environment: "production" });
    await h.postern.enqueue(receipt());
    const snapshot = await started(h.cluster.copy().then((copy) => copy.start().then(() => copy)));
    const { postern } = await h.open({ database: snapshot.url, environment: "staging" });
    await postern.run();
    expect([mailed(h), await alertsOf(postern)]).toEqual([[], ["restored"]]);

    const stage = (database) =>
      cli(["make-staging", "--yes"], { cwd: projectWith({ ...h.settings, ...STAGING, database }) });
    expect(await stage(h.cluster.url)).toMatchObject({ stderr: expect.stringContaining("is the original") });
    expect(await stage(snapshot.url)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("Cancelled 1 waiting"),
    });
    const staging = (await h.open({ ...STAGING, database: snapshot.url })).postern;
    await staging.run();
    expect([mailed(h), await alertsOf(staging), (await staging.verify()).unsealed.records]).toEqual([[], [], 0]);
  });

  test("after a point-in-time recovery, waiting mail is checked against the feeds before it is sent", async () => {
    const h = await onOwnServer();
    const [gone, reset, unsent] = await h.postern.enqueueMany([
      receipt(),
      receipt({ stream: "resets" }),
      receipt({ stream: "reports" }),
    ]);
    const brief = await h.postern.enqueue(receipt({ expiresAt: new Date(Date.now() + 60_000) }));
    const recovered = await started(h.cluster.copy("recovery"));
    await h.postern.pause({ stream: "reports" });
    await h.postern.run();
    expect(mailed(h).sort()).toEqual([gone.id, reset.id, brief.id].sort());
    h.remote.feed.push(...[gone, reset].map(({ id }) => h.event("delivered", { messageId: id })));
    h.remote.mail.length = 0;

    await recovered.start();
    await expect.poll(() => query(recovered.url, "SELECT WHERE NOT pg_is_in_recovery()")).toHaveLength(1);
    await query(recovered.url, `UPDATE postern.outbox SET expires_at = now() WHERE id = '${brief.id}'`);
    h.remote.onFeed = () => ({ status: 503, body: "" });
    const { postern } = await h.open({ database: recovered.url });
    const fresh = await postern.enqueue(receipt());
    await postern.run();
    expect(mailed(h)).toEqual([fresh.id]);
    expect(await postern.message(gone.id)).toMatchObject({ state: "held", reason: "recovered" });
    expect(await postern.message(brief.id)).toMatchObject({ state: "expired", reason: "unknown" });

    h.remote.onFeed = () => undefined;
    await postern.poll();
    await postern.start();
    const states = () => Promise.all([gone, reset, unsent].map(async ({ id }) => (await postern.message(id)).state));
    await expect.poll(states).toEqual(Array(3).fill("accepted"));
    expect(mailed(h)).toEqual([fresh.id, unsent.id]);
  });

  test("after a point-in-time recovery, nobody gets a mail with cc again that the feed shows as sent", async () => {
    const h = await withCopies();
    const recovered = await started(h.cluster.copy("recovery"));
    await h.postern.run();
    h.reportDelivered("ann", "bob");

    await recovered.start();
    await expect.poll(() => query(recovered.url, "SELECT WHERE NOT pg_is_in_recovery()")).toHaveLength(1);
    const { postern } = await h.open({ database: recovered.url });
    await postern.run();
    await postern.poll();
    await postern.start();
    await expect.poll(() => h.statesIn(postern)).toEqual(["accepted", "accepted"]);
    expect(h.calls).toHaveLength(1);
  });

  test("after a point-in-time recovery, mail waits for the look-up's rate limit, and a password reset does not", async () => {
    const calls = [];
    let allowed = 1;
    const main = {
      type: "custom",
      concurrency: 1,
      send: async ({ id }) => calls.push(id) && { status: "accepted" },
      async lookUp({ id }) {
        if (allowed-- <= 0) throw new FeedError("rate-limited", "too many calls");
        return calls.includes(id) ? {} : undefined;
      },
    };
    const h = await onOwnServer({ providers: { main } });
    const gone = await h.postern.enqueueMany([receipt(), receipt(), receipt()]);
    const unsent = await h.postern.enqueueMany([receipt({ stream: "reports" }), receipt({ stream: "resets" })]);
    const recovered = await started(h.cluster.copy("recovery"));
    for (const { id } of unsent) await h.postern.cancel({ id, note: "not in the lost history" });
    await h.postern.run();

    await recovered.start();
    await expect.poll(() => query(recovered.url, "SELECT WHERE NOT pg_is_in_recovery()")).toHaveLength(1);
    const { postern } = await h.open({ database: recovered.url });
    allowed = 0;
    await postern.run();
    expect(calls.slice(3)).toEqual([unsent[1].id]);
    expect(await postern.message(gone[0].id)).toMatchObject({ state: "held", reason: "recovered" });

    for (const _ of Array(4)) {
      allowed = 1;
      await query(recovered.url, "UPDATE postern.outbox SET due_at = now() - interval '1 second'");
      await postern.run();
    }
    expect(calls.slice(3)).toEqual([unsent[1].id, unsent[0].id]);
    for (const { id } of gone) expect((await postern.message(id)).state).toBe("accepted");
  });

  test.each([
    ["is down", () => Promise.reject(new FeedError("unavailable", "HTTP 503")), "held"],
    ["hangs", () => new Promise(() => {}), "held"],
    ["is not allowed", () => Promise.reject(new FeedError("credentials", "HTTP 403")), "accepted"],
  ])(
    "after a point-in-time recovery, a look-up that %s holds mail for five minutes at most",
    async (_, lookUp, state) => {
      const calls = [];
      const main = {
        type: "custom",
        timeout: "1s",
        send: async ({ id }) => calls.push(id) && { status: "accepted" },
        lookUp,
      };
      const h = await onOwnServer({ providers: { main } });
      const { id } = await h.postern.enqueue(receipt());
      const recovered = await started(h.cluster.copy("recovery"));
      await recovered.start();
      await expect.poll(() => query(recovered.url, "SELECT WHERE NOT pg_is_in_recovery()")).toHaveLength(1);
      const opened = await h.open({ database: recovered.url });
      await opened.postern.run();
      expect((await opened.postern.message(id)).state).toBe(state);

      await new FakeClock().advance({ query: ({ text }) => query(recovered.url, text) }, "5m");
      await opened.postern.run();
      expect(calls).toEqual([id]);
    },
  );

  test("after a restore, a look-up that cannot name the shared call does not send a mail with cc again", async () => {
    const h = await withCopies();
    const snapshot = await started(h.cluster.copy().then((copy) => copy.start().then(() => copy)));
    await h.postern.run();

    const { postern } = await h.open({ database: snapshot.url });
    expect(await postern.reconcile({ restored: true, note: "restored" })).toMatchObject({ unknown: 2 });
    await query(
      snapshot.url,
      "UPDATE postern.outbox SET due_at = now(), unconfirmed_since = now() - interval '1 hour'",
    );
    await postern.run();
    expect([h.calls.length, await h.statesIn(postern)]).toEqual([1, ["unknown", "unknown"]]);

    h.reportDelivered("ann", "bob");
    await postern.poll();
    await query(snapshot.url, "UPDATE postern.outbox SET due_at = now()");
    await postern.run();
    expect([h.calls.length, await h.statesIn(postern)]).toEqual([1, ["accepted", "accepted"]]);
  });

  test("a snapshot that is put back under the same environment doubles nothing that a feed or a look-up shows", async () => {
    const [calls, lookUps, readings] = [[], [], []];
    const feedOf = (items) => async () => ({ body: Buffer.from(JSON.stringify(items)), cursor: 1, more: false });
    const main = {
      type: "custom",
      concurrency: 1,
      send: async ({ id }) => calls.push(id) && { status: "accepted" },
      lookUp: async ({ id }) => (lookUps.push(id) && calls.includes(id) ? {} : undefined),
      feeds: [{ name: "failures", read: feedOf(readings) }],
      parse: (body) => JSON.parse(body),
    };
    const h = await onOwnServer({ environment: "production", providers: { main } });
    const [bounced, arrived] = await h.postern.enqueueMany([receipt({ to: "bob@example.com" }), receipt()]);
    const backlog = await h.postern.enqueueMany(Array(30).fill(receipt({ stream: "reports" })));
    const snapshot = await started(h.cluster.copy());
    await h.postern.pause({ stream: "reports" });
    await h.postern.run();
    readings.push({ id: "1", kind: "bounce-transient", recipient: "bob@example.com", messageId: bounced.id });

    await snapshot.start();
    const { postern } = await h.open({ database: snapshot.url });
    await postern.run();
    expect(calls.toSorted()).toEqual([bounced, arrived, ...backlog].map(({ id }) => id).sort());
    for (const { id } of [bounced, arrived]) expect((await postern.message(id)).state).toBe("accepted");
    // A backlog that shows no trace is not looked up to its end.
    expect(lookUps).toHaveLength(21);
  });

  test("after a restart, earlier mail waits for a poll, but not security mail, and not for a dead feed of its failover", async () => {
    const feed = { name: "events", read: () => Promise.reject(new Error("down")) };
    const h = await onOwnServer();
    const waiting = await h.postern.enqueueMany([receipt(), receipt({ stream: "resets" })]);
    await h.cluster.crash();
    await h.cluster.start();
    const backup = { type: "custom", send: async () => ({ status: "retry" }), feeds: [feed] };
    const receipts = { ...h.settings.streams.receipts, provider: ["main", "backup"] };
    const { postern } = await h.open({
      providers: { ...h.settings.providers, backup },
      streams: { ...h.settings.streams, receipts },
    });
    h.remote.onFeed = () => ({ status: 503, body: "" });
    await postern.run();
    expect(mailed(h)).toEqual([waiting[1].id]);
    expect(await postern.message(waiting[0].id)).toMatchObject({ state: "held", reason: "recovered" });

    h.remote.onFeed = () => undefined;
    await postern.poll();
    await postern.run();
    expect(mailed(h)).toEqual([waiting[1].id, waiting[0].id]);
  });

  test("a process that ran before a snapshot was put back takes it for a copy, and a crash for none", async () => {
    const h = await onOwnServer({ environment: "production" });
    const answers = () => expect.poll(() => h.postern.status()).toBeDefined();
    await h.send();
    await h.cluster.crash();
    await h.cluster.start();
    await answers();
    await h.postern.run();
    const waiting = await h.postern.enqueue(receipt());
    const snapshot = await started(h.cluster.copy());
    await h.postern.run();
    expect(mailed(h)).toHaveLength(2);

    await h.cluster.crash();
    await snapshot.start();
    await snapshot.moveTo(h.cluster.port);
    await answers();
    await h.postern.run();
    expect([mailed(h).length, await h.stateOf(waiting), await alertsOf(h.postern)]).toEqual([2, "ready", ["restored"]]);
    expect(await h.postern.reconcile({ note: "rolled back" })).toMatchObject({ unknown: 1 });
    expect(await h.send()).toMatchObject({ state: "accepted" });
  });

  test("a failover under a running process needs no operator", async () => {
    const h = await onOwnServer({ environment: "production" });
    const standby = await started(h.cluster.copy("standby"));
    await standby.start();
    await h.postern.start();
    const scheduledAt = new Date(Date.now() + 3_600_000);
    const waiting = await h.postern.enqueueMany([receipt({ scheduledAt }), receipt({ stream: "resets", scheduledAt })]);
    await expect.poll(() => query(standby.url, "SELECT FROM postern.outbox")).toHaveLength(2);

    await h.cluster.crash();
    // The feed is slow, so that the mail is claimed while the first poll is under way.
    h.remote.onFeed = () => setTimeout(500);
    await standby.promote();
    await query(standby.url, "UPDATE postern.outbox SET due_at = now()");
    await standby.moveTo(h.cluster.port);
    await expect.poll(() => mailed(h).sort()).toEqual(waiting.map(({ id }) => id).sort());
    expect(await alertsOf(h.postern)).toEqual([]);
    expect(await query(h.cluster.url, "SELECT FROM postern.audit WHERE action = 'recovery'")).toHaveLength(1);
  });
});
