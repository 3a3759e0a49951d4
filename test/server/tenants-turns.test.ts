// The worker's background work for one tenant, while that of other tenants fails or hangs.

import pg from "pg";
import { expect, test, vi } from "vitest";
import { claim } from "../../src/outbox/claim/claim.js";
import { moveSubmissions } from "../../src/outbox/enqueue/submissions.js";
import { listRow } from "../../src/providers/shared/meaning.js";
import { genericProvider } from "../support/generic.js";
import { receipt } from "../support/harness.js";
import { ingestReading } from "../support/readings.js";
import { skipOtherCells, withNeighbours, withTenants } from "../tenants/support.js";

test("Tenants apart: held mail is released and sent although many other tenants' releases fail", async () => {
  const h = await withTenants();
  const troubled = ["acme", "bolt", "t3", "t4", "t5", "t6", "t7", "t8", "t9"];
  for (const id of [...troubled, "last"]) await h.postern.putTenant({ id });
  await h.postern.pause({ allTenants: true });
  const held = await h.postern.enqueueMany([...troubled, "last"].map((tenant) => receipt({ tenant })));
  await h.postern.resume({ allTenants: true });
  await h.clock.advance("1s");
  await h.postern.poll();
  for (const id of troubled)
    vi.spyOn((await h.core.tenants.named(id)).db, "transaction").mockRejectedValue(new Error("broken"));

  await expect(h.postern.run()).rejects.toThrow("broken");
  vi.restoreAllMocks();
  expect(await Promise.all(held.map(h.stateOf))).toEqual([...troubled.map(() => "held"), "accepted"]);
});

test("Tenants apart: a wrong bounce row at a tenant's own provider is corrected for that tenant alone", async () => {
  const h = await withTenants();
  const recipient = "ann@example.com";
  const diagnostic = "550 5.7.1 Service unavailable; client host blocked using Spamhaus";
  const unlist = { acme: async () => "removed", bolt: () => Promise.reject(new Error("down")) };
  for (const tenant of ["acme", "bolt"]) {
    const { webhook } = await h.giveProvider(tenant);
    await h.later("1s");
    const { id: messageId } = await h.send({ tenant });
    await webhook(h.event("bounce-permanent", { recipient, diagnostic, messageId }));
    const core = await h.core.tenants.named(tenant);
    await ingestReading({ core }, listRow("bounce-permanent", recipient, h.clock.now()), `${tenant}/own`);
    expect(await h.verdictOf(tenant)).toBe("block");
    core.providers.get(`${tenant}/own`).adapter.unlist = unlist[tenant];
  }
  await h.later("2m");
  expect([await h.verdictOf("acme"), await h.verdictOf("bolt")]).toEqual(["send", "block"]);
});

test("Tenants apart: mail leaves a provider that is gone although another cell's claims fail", async () => {
  const h = await withTenants();
  const queued = await h.postern.enqueueMany(["acme", "bolt"].map((tenant) => receipt({ tenant })));
  const streams = Object.entries(h.settings.streams).map(([name, stream]) => [name, { ...stream, provider: "next" }]);
  const { core, postern } = await h.open({
    providers: { next: (await genericProvider()).settings },
    streams: Object.fromEntries(streams),
  });
  const within = core.db.within.bind(core.db);
  vi.spyOn(core.db, "within").mockImplementation((scope) => {
    const db = within(scope);
    if (scope.cell === 1) vi.spyOn(db, "transaction").mockRejectedValue(new Error("broken"));
    return db;
  });
  await h.clock.advance("2m");
  await postern.poll();

  await expect(postern.run()).rejects.toThrow("broken");
  expect(await Promise.all(queued.map(h.stateOf))).toEqual(["ready", "accepted"]);
});

test("Tenants apart: a submitted message is in the next batch although another tenant has submitted many before it", async () => {
  const h = await withTenants();
  const submit = (tenant, count) =>
    h.sql("SELECT postern.submit($1) AS id FROM generate_series(1, $2::integer)", [receipt({ tenant }), count]);
  await submit("acme", 120);
  const [last] = await submit("bolt", 1);
  await moveSubmissions(h.core);
  expect(await h.stateOf(last)).toBe("ready");
  await h.postern.run();
  expect(h.remote.mail).toHaveLength(121);
});

test("Keeps moving: mail is sent while every cell's sealing waits for a lock", async () => {
  const h = await withNeighbours();
  const { tenants } = await h.postern.tenants();
  await h.postern.enqueueMany(tenants.map(({ id }) => receipt({ tenant: id })));
  const blocker = new pg.Client(h.url);
  await blocker.connect();
  try {
    await blocker.query("SELECT pg_advisory_lock(hashtext('postern.ledger'), cell) FROM generate_series(1, 31) cell");
    await h.clock.advance("10s");
    await h.postern.start();
    const blockedSeals = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";
    await expect.poll(async () => (await blocker.query(blockedSeals)).rowCount).toBeGreaterThan(0);

    await h.postern.enqueue(receipt({ tenant: "acme" }));
    const accepted = "SELECT FROM postern.transitions WHERE state = 'accepted'";
    await expect.poll(async () => (await blocker.query(accepted)).rowCount).toBe(tenants.length + 1);
  } finally {
    await blocker.end();
  }
});

test("Tenants apart: when many tenants follow one tenant's backlog, each has a turn before less urgent mail goes", async () => {
  const h = await withTenants({ inOneCell: true });
  const many = Array.from({ length: 10 }, (_, n) => `shop-${n}`);
  for (const id of many) {
    await skipOtherCells(h);
    await h.postern.putTenant({ id });
  }
  await h.postern.poll();
  const request = { provider: h.core.providers.get("main"), cell: 1, room: { messages: 8, bytes: 1e6 } };
  await h.queue("acme", 8);
  let claimed = await claim(h.core, request);
  expect(claimed.claims).toHaveLength(8);

  await h.queue("bolt", 8, { stream: "news" });
  for (const id of many) await h.queue(id, 1);
  const streams = [];
  while (claimed.more) {
    claimed = await claim(h.core, { ...request, pages: claimed.pages });
    streams.push(...claimed.claims.map(({ stream }) => stream.name));
  }
  expect(streams).toEqual([...Array(10).fill("receipts"), ...Array(8).fill("news")]);
});
