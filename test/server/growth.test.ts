// Each operation is measured at one size and at ten times that, by the rows that its statements read.
import { describe, expect, test } from "vitest";
import { createConsole } from "../../src/doors/console/app.js";
import { watchReputation } from "../../src/health/breaker.js";
import { metrics } from "../../src/health/metrics.js";
import { announceAlerts } from "../../src/health/notify/alerts.js";
import { everythingStored } from "../evidence/support.js";
import { leastCpuMs } from "../support/cost.js";
import { enqueueReceipts, rowsRead, rowsReadBy } from "../support/growth.js";
import { harness, receipt } from "../support/harness.js";

describe("erase", () => {
  test("reads about as much among ten times the mail", async () => {
    const h = await harness();
    const readToErase = async (others, address) => {
      await enqueueReceipts(h, others);
      await h.postern.enqueue(receipt({ to: address }));
      return rowsReadBy(h, async () =>
        expect(await h.postern.erase({ address })).toMatchObject({ state: "searching", cancelled: 1, contents: 1 }),
      );
    };
    const few = await readToErase(1200, "ann@example.com");
    const many = await readToErase(10_800, "bob@example.com");
    expect(many).toBeLessThan(1.5 * few);
  });

  test("leaves a search that survives a failure, waits for a legal hold, spares new mail, and forgets the address", async () => {
    const h = await harness();
    const { postern } = h;
    await enqueueReceipts(h, 1200);
    await h.send({ account: "u1" });
    await h.send({ to: "dee@example.com", text: "Write to ann@example.com.", tags: { for: "ann@example.com" } });
    await h.webhook(h.event("deferred", { recipient: "fwd@example.net", diagnostic: "451 <ann@example.com> is busy" }));
    const { id, ...begun } = await postern.erase({ address: "ann@example.com" });
    expect(begun).toMatchObject({ state: "searching", place: "contents", contents: 1 });
    expect(JSON.stringify(await h.sql("SELECT encode(address, 'escape'), * FROM postern.erasures"))).not.toContain(
      "ann@",
    );

    await postern.placeHold({ account: "u1", note: "dispute" });
    await postern.run();
    expect((await postern.erasures()).erasures).toMatchObject([{ id, state: "on-legal-hold", contents: 1 }]);
    await expect(postern.erasure({ id, wait: true })).rejects.toMatchObject({ code: "wrong_state" });
    await postern.releaseHold({ account: "u1", note: "settled" });

    await h.sql(`CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                   PERFORM pg_terminate_backend(pg_backend_pid()); RETURN NULL; END $$`);
    await h.sql("CREATE TRIGGER fail AFTER UPDATE ON postern.payloads FOR EACH ROW EXECUTE FUNCTION fail()");
    await expect(postern.erasure({ id, wait: true })).rejects.toMatchObject({ code: "database_unavailable" });
    await h.sql("DROP FUNCTION fail CASCADE");
    expect(await postern.erasure({ id })).toMatchObject({ state: "searching", place: "payloads", contents: 2 });

    await h.clock.advance("2m");
    await (await h.open()).postern.run();
    expect(await postern.erasure({ id })).toMatchObject({ state: "done", contents: 2, payloads: 1, values: 3 });
    expect(await everythingStored(h)).not.toContain("ann@");
    expect([
      await h.count("messages WHERE tags IS NOT NULL"),
      await h.count("erasures WHERE address IS NOT NULL"),
    ]).toEqual([0, 0]);

    const second = await postern.erase({ address: "ann@example.com" });
    await postern.enqueue(receipt({ to: "eve@example.com", cc: "ann@example.com" }));
    expect(await postern.erasure({ id: second.id, wait: true })).toMatchObject({ state: "done", contents: 0, kept: 0 });
    expect((await postern.verify()).ok).toBe(true);
  });

  test("reaches submitted mail, whose other recipients still get it", async () => {
    const h = await harness();
    const submit = (fields) => h.sql("SELECT postern.submit($1)", [receipt(fields)]);
    await submit({ cc: "dee@example.com" });
    await submit({ stream: "no-such-stream" });
    await submit({ to: "eve@example.com" });
    const erased = await h.postern.erase({ address: "ann@example.com" });
    expect(erased).toMatchObject({ state: "done", cancelled: 1, quarantined: 1, kept: 1 });
    expect(await h.count("submissions WHERE message LIKE '%ann@%'")).toBe(0);
    expect(await everythingStored(h)).not.toContain("ann@");
    await h.postern.run();
    expect(h.remote.mail.map(({ to }) => to).sort()).toEqual(["dee@example.com", "eve@example.com"]);
  });
});

test.each([
  ["scheduled mail, from the first run on", {}, 0],
  [
    "paused mail, once it has been moved aside",
    { scheduledAt: undefined, expiresAt: new Date(Date.now() + 90 * 86_400_000) },
    1,
  ],
])("prune reads about as much beside ten times the %s", async (_name, fields, earlierRuns) => {
  const readToPrune = async (waiting) => {
    const h = await harness();
    await enqueueReceipts(h, waiting, fields);
    await h.clock.advance("8d");
    await h.postern.checkpoint();
    for (let run = 0; run < earlierRuns; run++) await h.postern.prune();
    return rowsReadBy(h, async () => expect((await h.postern.prune()).pruned).toEqual({}));
  };
  const [few, many] = [await readToPrune(500), await readToPrune(5000)];
  expect(many).toBeLessThan(1.5 * few);
});

test("a tenant that is missing from Postgres's statistics costs a few reads for each of its records", async () => {
  const [tenant, count] = ["acme", 6000];
  const h = await harness({
    provider: { type: "custom", send: async () => ({ status: "accepted", detail: "queued" }) },
  });
  const { postern } = h;
  const list = `email,reason\n${Array.from({ length: count }, (_, n) => `gone${n}@example.org,bounce\n`).join("")}`;
  async function fill(fields) {
    await enqueueReceipts(h, count, { scheduledAt: undefined, ...fields });
    await postern.run();
    await postern.import({ text: list, ...fields });
  }
  await fill({});
  await h.sql("VACUUM ANALYZE");
  await postern.putTenant({ id: tenant, streams: { receipts: { from: "billing@acme.test" } } });
  await fill({ tenant });

  const work = {
    snapshot: async () => expect((await postern.snapshot({ tenant })).entries).toBeGreaterThanOrEqual(count),
    compare: async () => expect((await postern.compare({ tenant, text: list })).differences).toEqual([]),
    import: async () => expect(await postern.import({ tenant, text: list })).toMatchObject({ bad: 0 }),
    remove: async () => expect(await postern.removeTenant({ id: tenant, wait: true })).toMatchObject({ state: "done" }),
  };
  const readsPerRecord = {};
  for (const [name, run] of Object.entries(work)) readsPerRecord[name] = (await rowsRead(run)) / count;
  // Reading all of the tenant's rows for each page gives over 100, and for each record thousands.
  expect(Object.entries(readsPerRecord).filter(([, reads]) => reads > 80)).toEqual([]);
});

test("a scheduled message that is cancelled loses its content after the usual time, among much that is kept", async () => {
  const h = await harness();
  await enqueueReceipts(h, 300);
  const { id } = await h.postern.enqueue(receipt({ scheduledAt: new Date(h.clock.now() + 400 * 86_400_000) }));
  await h.postern.cancel({ id });
  const prunedAfter = (time) => h.clock.advance(time).then(async () => (await h.postern.prune()).pruned);
  expect([await prunedAfter("6d"), await prunedAfter("2d")]).toEqual([{}, { contents: 1 }]);
});

test("status and the quarantine's list read about as much of ten times the entries, and count them exactly", async () => {
  const h = await harness();
  const readAmong = async (added, total) => {
    await h.webhook(Array.from({ length: added }, () => h.event("never-heard-of")));
    await h.postern.status();
    return rowsReadBy(h, async () => {
      expect((await h.postern.status()).providers).toMatchObject([{ quarantined: total }]);
      expect(await h.postern.quarantine({})).toMatchObject({ total });
    });
  };
  const [few, many] = [await readAmong(400, 400), await readAmong(3600, 4000)];
  expect(many).toBeLessThan(1.5 * few);
  const [{ id }] = (await h.postern.quarantine({})).entries;
  await h.postern.resolveQuarantine({ id, note: "junk" });
  const totalOf = async (filter) => (await h.postern.quarantine(filter)).total;
  expect([await totalOf({}), await totalOf({ id }), await totalOf({ reason: "unjoined" })]).toEqual([3999, 0, 0]);
});

test("status, metrics, the jobs and the Overview take no more CPU time per stream among 1,000 than among 100", async () => {
  async function millisecondsAmong(count, enoughMs) {
    const names = Array.from({ length: count }, (_, n) => `s${n}`);
    const streams = Object.fromEntries(
      names.map((name) => [name, { class: "transactional", provider: "main", from: "a@shop.test" }]),
    );
    const { core, postern } = await harness({
      provider: { type: "custom", send: async () => ({ status: "accepted" }) },
      config: { streams },
    });
    await postern.enqueueMany(names.map((stream) => receipt({ stream, to: `${stream}@example.com` })));
    await postern.run();
    const app = createConsole(core, { identify: () => ({ name: "sam", role: "admin" }) });
    const stopping = new AbortController().signal;
    const work = {
      status: () => postern.status(),
      metrics: () => metrics(core),
      alerts: () => announceAlerts.run(core, null, stopping, 0),
      reputation: () => watchReputation.run(core, null, stopping, 0),
      overview: async () =>
        expect(await (await app.fetch(new Request("http://localhost/console"))).text()).toContain(names.at(-1)),
    };
    const least = {};
    for (const [name, run] of Object.entries(work)) least[name] = await leastCpuMs(run, enoughMs(name));
    return least;
  }
  const few = await millisecondsAmong(100, () => 0);
  // Each returns something for every stream, so ten times is expected. Comparing streams with each other gives 100 times.
  const allowedMs = (name) => 25 * few[name] + 50;
  const many = await millisecondsAmong(1000, allowedMs);
  expect(Object.keys(few).filter((name) => many[name] > allowedMs(name))).toEqual([]);
});
