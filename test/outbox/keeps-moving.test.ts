// Trouble costs only the mail that it touches, and is never silent.
import { describe, expect, test } from "vitest";
import { genericProvider, WEBHOOK_SECRET } from "../support/generic.js";
import { configFor, harness, receipt } from "../support/harness.js";
import { serve } from "../support/http.js";
import { deferred, manualTimeout } from "../support/waiting.js";

const many = (count, fields = {}) =>
  Array.from({ length: count }, (_, index) => receipt({ to: `${index}@example.com`, ...fields }));
const alertNamed = async (postern, wanted) => (await postern.status()).alerts.find(({ name }) => name === wanted);
const quietFeed = { name: "events", read: async () => ({ body: Buffer.from("[]"), readings: [], more: false }) };
const withStreams = (changes) => ({
  streams: Object.fromEntries(
    Object.entries(configFor().streams).map(([name, stream]) => [name, { ...stream, ...changes[name] }]),
  ),
});

/** A provider in this process, whose `answer` the test replaces. */
async function scripted({ provider = {}, config = {} } = {}) {
  const script = { calls: [], answer: (_mail) => undefined };
  const send = async (mail) => {
    script.calls.push(mail);
    return (await script.answer(mail)) ?? { status: "accepted" };
  };
  const h = await harness({ provider: { type: "custom", send, ...provider }, config });
  const accepted = () => h.count("transitions WHERE state = 'accepted'");
  return { ...h, script, accepted };
}

describe("Keeps moving", () => {
  test.each([
    ["answers 502", { status: 502 }],
    ["hangs", "hang"],
  ])("while a provider %s, few messages become unknown and the rest fail over", async (_, answer) => {
    const [main, backup] = [await genericProvider(), await genericProvider()];
    const timeout = manualTimeout();
    const providers = { main: { ...main.settings, timeout: timeout.setting, concurrency: 4 }, backup: backup.settings };
    const config = { providers, ...withStreams({ receipts: { provider: ["main", "backup"] } }) };
    const { postern, count } = await harness({ config });
    main.onSend = () => answer;
    await postern.enqueueMany(many(60));
    const running = postern.run();
    // The calls that hang time out once every one of them has arrived. Those that begin during the count must wait.
    await expect
      .poll(async () => {
        const [arrived, begun] = [main.calls.length, timeout.countRunning()];
        if (answer === "hang" && arrived === (await count("waiting WHERE state IN ('sending', 'unknown')")))
          timeout.expire(begun);
        return count("waiting WHERE state <> 'unknown'");
      })
      .toBe(0);
    await running;
    const unknown = await count("outbox WHERE state = 'unknown'");
    expect(unknown).toBeLessThanOrEqual(8);
    expect([main.calls.length, backup.mail.length]).toEqual([unknown, 60 - unknown]);
    expect(await alertNamed(postern, "provider-outage")).toMatchObject({ subject: "main", stage: "hand-off" });
  });

  test.each([403, 429])("a reset that gets %i goes through a failover whose feed is stale", async (status) => {
    const [main, backup] = [await genericProvider(), await genericProvider()];
    const deadFeed = { ...backup.settings, feedUrl: await serve(() => ({ status: 500 })) };
    const providers = { main: main.settings, backup: deadFeed };
    const h = await harness({ config: { providers, ...withStreams({ resets: { provider: ["main", "backup"] } }) } });
    await h.later("1h");
    main.onSend = () => ({ status });
    expect(await h.send({ stream: "resets" })).toMatchObject({ state: "accepted" });
    expect([main.calls.length, backup.mail.length]).toEqual([1, 1]);
  });

  test("with no failover, two processes make one probe between them, and the rest go once it succeeds", async () => {
    const { postern, open, script, clock, count, accepted } = await scripted({ provider: { concurrency: 2 } });
    const other = (await open()).postern;
    const runBoth = () => Promise.all([postern.run(), other.run()]);
    script.answer = () => ({ status: "unknown" });
    await postern.enqueueMany(many(30));
    await postern.run();
    const lost = script.calls.length;
    expect([lost <= 4, await count("outbox WHERE reason = 'provider-outage'")]).toEqual([true, 30 - lost]);
    await clock.advance("6s");
    await runBoth();
    expect(script.calls).toHaveLength(lost + 1);
    script.answer = () => undefined;
    await clock.advance("6s");
    await runBoth();
    expect([await accepted(), await alertNamed(postern, "provider-outage")]).toEqual([29 - lost, undefined]);
  });

  test("a provider's call that sends nothing comes before any message is risked", async () => {
    const calls = { made: 0, answer: false };
    const probe = async () => ++calls.made > 0 && calls.answer;
    const { postern, script, later, accepted } = await scripted({ provider: { concurrency: 1, probe } });
    script.answer = () => ({ status: "unknown" });
    await postern.enqueueMany(many(6));
    await postern.run();
    for (const wait of ["6s", "10m"]) await later(wait);
    expect([script.calls.length, calls.made]).toEqual([2, 2]);
    [script.answer, calls.answer] = [() => undefined, true];
    await later("6s");
    expect(await accepted()).toBe(4);
  });

  test("one message that is always refused holds nothing else, and ends after its attempts", async () => {
    const config = withStreams({ receipts: { retry: { attempts: 3 } } });
    const { postern, remote, later, send } = await harness({ config });
    remote.onSend = ({ to }) => (to === "odd@example.com" ? { status: 403 } : undefined);
    const { id } = await send({ to: "odd@example.com" });
    await postern.enqueueMany([...many(10, { stream: "resets" }), ...many(10)]);
    await postern.run();
    expect(remote.mail).toHaveLength(20);
    for (const _ of [1, 2]) await later("10s");
    expect(await postern.message(id)).toMatchObject({
      state: "failed",
      reason: "retries-exhausted",
      attempts: [{}, {}, {}],
    });
  });

  test("a refused sender holds only its own mail, which goes once the sender is verified", async () => {
    const { postern, script, later, count, accepted } = await scripted();
    script.answer = ({ from }) =>
      from === "new@shop.test" ? { status: "fault", detail: "403 not verified" } : undefined;
    await postern.enqueueMany(many(40, { from: "new@shop.test" }));
    await postern.run();
    await postern.enqueueMany([...many(5), ...many(5, { stream: "resets" })]);
    await later("6s");
    expect([await accepted(), await count("outbox WHERE reason = 'sender-refused'")]).toEqual([10, 40]);
    expect(script.calls.length).toBeLessThan(25);
    expect(await alertNamed(postern, "sender-refused")).toMatchObject({ reply: "403 not verified" });
    script.answer = () => undefined;
    await later("1m");
    expect(await accepted()).toBe(50);
  });

  test("mail that is queued again is still its own sender's, and not held for its stream's", async () => {
    const { postern, script, send, stateOf } = await scripted();
    script.answer = () => ({ status: "failed" });
    const own = await send({ from: "orders@shop.test" });
    script.answer = ({ sender }) =>
      sender.address === "billing@shop.test" ? { status: "fault", about: "sender" } : undefined;
    await send();
    expect(await send()).toMatchObject({ state: "held", reason: "sender-refused" });
    await postern.retry({ id: own.id, note: "corrected" });
    await postern.run();
    expect(await stateOf(own)).toBe("accepted");
  });

  test("the message that caused a stop is not its probe and cannot cause another, and resets go meanwhile", async () => {
    const { postern, script, later, send, stateOf } = await scripted();
    script.answer = ({ to }) => (to === "odd@example.com" ? { status: "fault", about: "account" } : undefined);
    await send({ to: "odd@example.com" });
    const waiting = await send();
    expect(waiting).toMatchObject({ state: "held", reason: "provider-fault" });
    await later("6s");
    expect([script.calls[1].to, await stateOf(waiting), (await send()).state]).toEqual([
      "ann@example.com",
      "accepted",
      "accepted",
    ]);

    script.answer = ({ stream }) => (stream === "resets" ? undefined : { status: "fault", about: "account" });
    const refused = await send();
    script.answer = () => undefined;
    expect([refused.state, (await send({ stream: "resets" })).state, await stateOf(refused)]).toEqual([
      "held",
      "accepted",
      "accepted",
    ]);
    expect(await alertNamed(postern, "provider-fault")).toBeUndefined();
  });

  test("streams of one class take turns", async () => {
    const { postern, script } = await scripted({ provider: { concurrency: 1 } });
    await postern.enqueueMany(many(12, { stream: "reports" }));
    await postern.enqueueMany(many(2));
    await postern.run();
    expect(script.calls.slice(0, 5).map(({ stream }) => stream)).toEqual([
      "reports",
      "receipts",
      "reports",
      "receipts",
      "reports",
    ]);
  });

  test("a process leaves a stream that it does not know to one that does, and alerts if there is none", async () => {
    const { postern, open, settings, clock, stateOf } = await harness({ provider: { poll: false } });
    const links = { class: "security", provider: "main", from: "a@shop.test" };
    const newer = (await open({ streams: { ...settings.streams, links } })).postern;
    const link = await newer.enqueue(receipt({ stream: "links" }));
    await postern.run();
    expect([await stateOf(link), (await postern.status()).alerts]).toEqual(["ready", []]);
    await clock.advance("2m");
    await postern.run();
    expect(await postern.message(link.id)).toMatchObject({ state: "held", reason: "unconfigured" });
    const { alerts, streams } = await postern.status();
    expect([alerts, streams.at(-1)]).toMatchObject([
      [{ name: "stream-gone", subject: "links" }],
      { name: "links", held: 1 },
    ]);
    await newer.run();
    expect(await stateOf(link)).toBe("accepted");
  });

  test("under run, a hanging feed delays neither security mail nor another provider's mail", async () => {
    const [main, other] = [await genericProvider(), await genericProvider()];
    const providers = { main: main.settings, other: other.settings };
    const { postern, clock } = await harness({
      config: { providers, ...withStreams({ reports: { provider: "other" } }) },
    });
    const feed = deferred();
    main.onFeed = () => feed.promise;
    await clock.advance("2m");
    await postern.enqueueMany([
      receipt(),
      receipt({ stream: "resets", subject: "Sign in" }),
      receipt({ stream: "reports" }),
    ]);
    const running = postern.run({ for: "2m" });
    await expect.poll(() => [main.mail.map(({ subject }) => subject), other.mail.length]).toEqual([["Sign in"], 1]);
    feed.resolve(undefined);
    await running;
    expect(main.mail).toHaveLength(2);
  });

  test('onUnknown: "resend" goes again only once the feed has been read and shows no trace', async () => {
    const config = withStreams({ receipts: { onUnknown: "resend" } });
    const { remote, event, send, later, stateOf } = await harness({ config });
    remote.onSend = () => "reset";
    const [lost, taken] = [await send(), await send({ to: "bob@example.com" })];
    remote.onSend = () => undefined;
    remote.onFeed = () => ({ status: 401 });
    await later("5m");
    expect([await stateOf(lost), remote.calls.length]).toEqual(["unknown", 2]);
    remote.onFeed = () => undefined;
    remote.feed.push(event("delivered", { messageId: taken.id, recipient: "bob@example.com" }));
    await later("5m");
    expect([await stateOf(lost), await stateOf(taken), remote.mail.map(({ id }) => id)]).toEqual([
      "accepted",
      "accepted",
      [lost.id],
    ]);
  });

  test('onUnknown: "resend" takes a look-up that failed for no answer, and goes again at most twice', async () => {
    const lookUps = { fail: true };
    const lookUp = async () => (lookUps.fail ? Promise.reject(new Error("down")) : undefined);
    const config = withStreams({ receipts: { onUnknown: "resend" } });
    const feeds = [
      { name: "bounces", read: async () => ({ body: Buffer.of(), readings: [], cursor: {}, more: false }) },
    ];
    const { script, send, later, stateOf } = await scripted({ provider: { lookUp, feeds }, config });
    script.answer = () => ({ status: "unknown" });
    const message = await send();
    await later("5m");
    expect(script.calls).toHaveLength(1);
    lookUps.fail = false;
    for (const _ of [1, 2, 3]) await later("5m");
    expect([script.calls.length, await stateOf(message)]).toEqual([3, "unknown"]);
  });
});

describe("Never silent", () => {
  test("one reset that keeps getting 503 raises an alert with the reply, which stays out of logs, metrics and tables", async () => {
    const [pages, logged] = [[], []];
    const pager = await serve(({ body }) => pages.push(JSON.parse(body)) && {});
    const write = (...line) => logged.push(line);
    const config = {
      notify: { alerts: { url: pager, secret: WEBHOOK_SECRET } },
      log: { info: write, warn: write, error: write },
    };
    const { remote, send, later, sql } = await harness({ config });
    remote.onSend = () => ({ status: 503, body: "No capacity for <ann@example.com>" });
    const { id } = await send({ stream: "resets" });
    await later("4m");
    const reply = "HTTP 503 No capacity for <[address]>";
    const retrying = pages.flatMap(({ started }) => started).find(({ name }) => name === "retrying");
    expect(retrying).toMatchObject({ subject: "resets", stage: "hand-off", reply, messageId: id });
    const kept = await sql(
      "SELECT (SELECT json_agg(j) FROM postern.jobs j), (SELECT json_agg(p) FROM postern.providers p) AS p",
    );
    expect(JSON.stringify([logged, kept])).toSatisfy((text) => text.includes("retrying") && !text.includes("capacity"));
  });

  test("mail that a short outage held is not called late, while it is held or as it goes", async () => {
    const config = withStreams({ receipts: { expiresAfter: "30m" } });
    const { postern, script, later } = await scripted({ provider: { concurrency: 1, feeds: [quietFeed] }, config });
    const raised = new Set();
    const watch = async () => {
      for (const { name } of (await postern.status()).alerts) raised.add(name);
    };
    script.answer = () => ({ status: "retry", outage: true });
    await postern.enqueueMany(many(6));
    await postern.run();
    await watch();
    script.answer = watch;
    await later("6s");
    expect([...raised]).toEqual(["provider-outage"]);
  });

  test("one rejected message raises an alert, and a dead address does not", async () => {
    const { postern, script, send } = await scripted();
    script.answer = () => ({ status: "failed", detail: "422 no such template" });
    await send();
    script.answer = () => ({ status: "failed", detail: "550 no such user", bounce: { kind: "bounce-permanent" } });
    await send({ to: "bob@example.com" });
    await send({ to: "cy@example.com", stream: "reports" });
    expect((await postern.status()).alerts).toMatchObject([
      { name: "rejected", subject: "receipts", reply: "422 no such template" },
    ]);
  });

  test("a frozen feed is noticed after one message, and stays noticed until an event comes", async () => {
    const { postern, webhook, event, send, later } = await harness();
    await webhook(event("delivered", { messageId: (await send()).id }));
    const { id } = await send();
    for (const wait of ["17m", "9h"]) {
      await later(wait);
      expect((await postern.status()).alerts).toMatchObject([{ name: "no-outcomes", stage: "intake" }]);
    }
    await webhook(event("delivered", { messageId: id }));
    expect((await postern.status()).alerts).toEqual([]);
  });

  test.each([
    ["came in a later minute than its message", 1, "1m", "0s"],
    ["was one of two for its message", 2, "0s", "5m"],
  ])("the last event hides no later message if it %s", async (_, events, beforeEvent, beforeNext) => {
    const { postern, webhook, event, send, later, clock } = await harness();
    await clock.advance(`${60_000 - (clock.now() % 60_000)}ms`);
    const { id } = await send();
    await later(beforeEvent);
    await webhook(["delivered", "deferred"].slice(0, events).map((kind) => event(kind, { messageId: id })));
    await later(beforeNext);
    await send();
    await later("17m");
    expect((await postern.status()).alerts).toMatchObject([{ name: "no-outcomes" }]);
  });

  test("a provider that can report no bounce is named in a warning", async () => {
    const { postern } = await scripted();
    expect((await postern.status()).warnings).toEqual([expect.stringContaining("Provider main reports no bounces")]);
  });
});
