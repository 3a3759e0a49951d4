import { describe, expect, test } from "vitest";
import { harness, receipt } from "./support/harness.js";

const ago = (ms) => new Date(Date.now() - ms).toISOString();

describe("Atomic intent", () => {
  test("with no suppression and a fresh feed, a message is queued once and sent once", async () => {
    const { postern, remote } = await harness();
    const queued = await postern.enqueue(receipt({ to: "Ann <Ann@Example.com>", ref: "order:1", account: "u1" }));
    expect(queued).toEqual({ id: expect.any(String), state: "ready", duplicate: false });
    await postern.run();
    await postern.run();
    expect(remote.calls).toEqual([
      expect.objectContaining({
        id: queued.id,
        idempotencyKey: queued.id,
        authorization: "Bearer remote-token",
        to: "Ann@Example.com",
        from: "Shop <billing@shop.test>",
      }),
    ]);
    expect(await postern.message(queued.id)).toMatchObject({
      state: "accepted",
      outcome: null,
      ref: "order:1",
      attempts: [{ number: 1, result: "accepted", providerId: `remote-${queued.id}` }],
      decisions: [
        { stage: "enqueue", verdict: "send" },
        { stage: "claim", verdict: "send" },
      ],
    });
  });

  test("a rollback takes the message and its key with it", async () => {
    const { postern, remote, count } = await harness();
    const failing = postern.transaction(async (tx) => {
      await postern.enqueue(receipt({ idempotencyKey: "k" }), { tx });
      throw new Error("card declined");
    });
    await expect(failing).rejects.toThrow("card declined");
    await postern.run();
    expect([remote.calls.length, await count("messages"), await count("contents")]).toEqual([0, 0, 0]);
    expect(await postern.enqueue(receipt({ idempotencyKey: "k" }))).toMatchObject({ duplicate: false });
  });

  test("a transaction whose failed statement was swallowed does not pass for committed", async () => {
    const { postern, count } = await harness();
    const swallowing = postern.transaction(async (tx) => {
      await postern.enqueue(receipt(), { tx });
      await tx.query("SELECT 1 / 0").catch(() => undefined);
    });
    await expect(swallowing).rejects.toMatchObject({ code: "25P02" });
    expect(await count("messages")).toBe(0);
  });

  test("neither a block nor a conflict aborts the payment", async () => {
    const { postern, webhook, event, sql } = await harness();
    await webhook(event("bounce-permanent"));
    await postern.transaction(async (tx) => {
      expect(await postern.enqueue(receipt({ idempotencyKey: "k" }), { tx })).toMatchObject({ state: "blocked" });
      await expect(
        postern.enqueue(receipt({ idempotencyKey: "k", to: "bob@example.com" }), { tx }),
      ).rejects.toMatchObject({ code: "idempotency_conflict" });
      await tx.query("CREATE TABLE payments AS SELECT 1 AS id");
    });
    expect(await sql("SELECT id FROM payments")).toEqual([{ id: 1 }]);
  });
});

describe("One logical send", () => {
  test("the same notice ten times at once gives one message", async () => {
    const { postern, remote } = await harness();
    const results = await Promise.all(
      Array.from({ length: 10 }, () =>
        postern.transaction((tx) => postern.enqueue(receipt({ idempotencyKey: "receipt:1" }), { tx })),
      ),
    );
    expect(new Set(results.map(({ id }) => id)).size).toBe(1);
    expect(results.filter(({ duplicate }) => !duplicate)).toHaveLength(1);
    await postern.run();
    expect(remote.calls).toHaveLength(1);
  });

  test("a repeat after an address change returns the first message and says what differs", async () => {
    const { postern, send } = await harness();
    const first = await send({ idempotencyKey: "k", account: "u1" });
    const repeat = await postern.enqueue(
      receipt({ idempotencyKey: "k", account: "u1", to: "new@example.com", text: "Other" }),
    );
    expect(repeat).toEqual({ id: first.id, state: "accepted", duplicate: true, differs: ["to", "content"] });
    await expect(postern.enqueue(receipt({ idempotencyKey: "k", account: "u2" }))).rejects.toMatchObject({
      code: "idempotency_conflict",
    });
    expect(await postern.enqueue(receipt({ idempotencyKey: "k", stream: "reports" }))).toMatchObject({
      duplicate: false,
    });
  });

  test("several recipients share one content and are keyed and gated one by one", async () => {
    const { postern, remote, webhook, event, count } = await harness();
    await webhook(event("bounce-permanent", { recipient: "cc@example.com" }));
    const mail = receipt({
      idempotencyKey: "k",
      to: ["ann@example.com", "ANN@example.com"],
      cc: "cc@example.com",
      bcc: "hidden@example.com",
    });
    const { messages } = await postern.enqueue(mail);
    expect(messages.map(({ to, state }) => [to, state])).toEqual([
      ["ann@example.com", "ready"],
      ["cc@example.com", "blocked"],
      ["hidden@example.com", "ready"],
    ]);
    expect(await count("contents")).toBe(1);
    const again = await postern.enqueue({ ...mail, to: ["late@example.com", "ann@example.com"] });
    expect(again.messages.map(({ duplicate }) => duplicate)).toEqual([false, true, true, true]);
    expect(await postern.enqueue(receipt({ idempotencyKey: "k", to: "hidden@example.com" }))).toMatchObject({
      id: messages[2].id,
      duplicate: true,
    });
    await postern.run();
    expect(remote.calls.map(({ to }) => to).sort()).toEqual([
      "ann@example.com",
      "hidden@example.com",
      "late@example.com",
    ]);
    expect(JSON.stringify(remote.calls.filter(({ to }) => to !== "hidden@example.com"))).not.toContain("hidden@");
  });
});

describe("No bypass", () => {
  test("a bounce between enqueue and hand-off blocks the message and is named", async () => {
    const { postern, remote, webhook, event } = await harness();
    const { id } = await postern.enqueue(receipt());
    await webhook(event("bounce-permanent"));
    await postern.run();
    const [bounce] = (await postern.explain({ address: "ann@example.com" })).events;
    const message = await postern.message(id);
    expect(message).toMatchObject({ state: "blocked", reason: "bounce-permanent", attempts: [] });
    expect(message.decisions[1]).toMatchObject({
      stage: "claim",
      verdict: "block",
      eventId: bounce.id,
      policy: bounce.policy,
    });
    expect(remote.calls).toEqual([]);
  });

  test("the gate runs again before each retry", async () => {
    const { remote, webhook, event, send, later, stateOf } = await harness();
    remote.onSend = () => ({ status: 503, headers: { "retry-after": "60" } });
    const message = await send();
    await webhook(event("bounce-permanent"));
    await later("2m");
    expect([await stateOf(message), remote.calls.length]).toEqual(["blocked", 1]);
  });

  test.each([
    ['"Ann" <Reader@Example.com>', "reader@example.com"],
    ["reader@BÜCHER.example", " reader@xn--bcher-kva.example "],
    ["jose\u0301@example.com", "JOS\u00c9@example.com"],
    ['"reader"@example.com.', "Someone <reader@example.com>"],
  ])("a bounce for %s blocks %s", async (recipient, to) => {
    const { postern, webhook, event } = await harness();
    await webhook(event("bounce-permanent", { recipient }));
    expect(await postern.enqueue(receipt({ to }))).toMatchObject({ state: "blocked", reason: "bounce-permanent" });
  });

  test("dots and tags make other addresses, and a domain can be blocked whole", async () => {
    const { postern, webhook, event, verdict } = await harness();
    await webhook(event("bounce-permanent"));
    for (const to of ["a.nn@example.com", "ann+shop@example.com"])
      expect(await verdict("receipts", to)).toEqual({ verdict: "send" });
    await postern.suppress({ address: "@Example.org", note: "gone" });
    expect(await postern.enqueue(receipt({ to: "any@example.org" }))).toMatchObject({
      state: "blocked",
      reason: "manual",
    });
    expect(await verdict("receipts", "any@sub.example.org")).toEqual({ verdict: "send" });
  });

  test("allowRecipients confines mail that was queued before it was set", async () => {
    const { postern, open, remote, stateOf } = await harness();
    const [outside, inside] = [
      await postern.enqueue(receipt()),
      await postern.enqueue(receipt({ to: "qa@shop.test" })),
    ];
    await (await open({ allowRecipients: ["Shop.test"] })).postern.run();
    expect([await stateOf(outside), await stateOf(inside), remote.calls.length]).toEqual(["blocked", "accepted", 1]);
  });
});

describe("the policy", () => {
  test("a complaint stands over repeats, a poll and an older bounce, each stored once", async () => {
    const { postern, remote, webhook, event, verdict, count } = await harness();
    const complaint = event("complaint");
    await webhook(complaint);
    await webhook(complaint);
    remote.feed.push(complaint, event("bounce-transient", { occurredAt: ago(60_000) }), event("delivered"));
    await postern.poll();
    expect(await count("events")).toBe(3);
    expect(await verdict("news")).toMatchObject({ verdict: "block", reason: "complaint" });
  });

  test("a complaint blocks promotional mail and its own stream, and never security mail", async () => {
    const { webhook, event, verdict, send } = await harness();
    for (const stream of ["reports", "resets"])
      await webhook(event("complaint", { messageId: (await send({ stream })).id }));
    const verdicts = await Promise.all(
      ["news", "reports", "receipts", "resets"].map(async (stream) => (await verdict(stream)).verdict),
    );
    expect(verdicts).toEqual(["block", "block", "send", "send"]);
  });

  test.each([
    ["bounce-transient", "bounce-permanent"],
    ["bounce-permanent", "bounce-transient"],
  ])("%s, then %s, then a delivery: still blocked", async (...kinds) => {
    const { webhook, event, verdict } = await harness();
    for (const kind of [...kinds, "delivered"]) await webhook(event(kind));
    expect(await verdict("resets")).toMatchObject({ verdict: "block", reason: "bounce-permanent" });
  });

  test("lifting a bounce leaves a complaint", async () => {
    const { postern, webhook, event, verdict } = await harness();
    await webhook([event("bounce-permanent"), event("complaint")]);
    const lifted = await postern.lift({ address: "ann@example.com", reason: "bounce-permanent", note: "fixed" });
    expect(lifted).toMatchObject({ lifted: 1, remaining: ["complaint"] });
    expect([await verdict("receipts"), await verdict("news")]).toMatchObject([
      { verdict: "send" },
      { reason: "complaint" },
    ]);
  });

  test("an old bounce cannot undo a lift, and a new one can", async () => {
    const { postern, remote, webhook, event, verdict, clock } = await harness();
    const [old, unseen] = [event("bounce-permanent"), event("bounce-permanent")];
    await webhook(old);
    await postern.lift({ address: "ann@example.com", reason: "bounce-permanent", note: "fixed" });
    remote.feed.push(old, unseen);
    await postern.poll();
    expect(await verdict()).toEqual({ verdict: "send" });
    await clock.advance("1s");
    await webhook(event("bounce-permanent"));
    expect(await verdict()).toMatchObject({ verdict: "block" });
  });

  test("a bounce dated in the future can still be lifted", async () => {
    const { postern, webhook, event, verdict } = await harness();
    await webhook(event("bounce-permanent", { occurredAt: "2099-01-01T00:00:00Z" }));
    await postern.lift({ address: "ann@example.com", reason: "bounce-permanent", note: "fixed" });
    expect(await verdict()).toEqual({ verdict: "send" });
  });

  test("a provider lifts only its own opt-outs", async () => {
    const { postern, webhook, event, verdict } = await harness();
    await webhook([
      event("unsubscribe", { occurredAt: ago(2000) }),
      event("bounce-permanent", { recipient: "bob@example.com", occurredAt: ago(2000) }),
    ]);
    await postern.suppress({ address: "cy@example.com", scope: "promotional", note: "asked by phone" });
    expect([await verdict("news"), await verdict("receipts")]).toMatchObject([
      { reason: "unsubscribe" },
      { verdict: "send" },
    ]);
    const names = ["ann", "bob", "cy"].map((name) => `${name}@example.com`);
    await webhook(names.map((recipient) => event("resubscribe", { recipient })));
    expect(await Promise.all(names.map(async (to) => (await verdict("news", to)).verdict))).toEqual([
      "send",
      "block",
      "block",
    ]);
  });

  test("an opt-out and a resubscribe at the same time leave the opt-out", async () => {
    const { webhook, event, verdict } = await harness();
    const occurredAt = ago(1000);
    await webhook([event("unsubscribe", { occurredAt }), event("resubscribe", { occurredAt })]);
    expect(await verdict("news")).toMatchObject({ verdict: "block" });
  });

  test("opt-outs follow the account to a new address, and bounces stay behind", async () => {
    const { postern, webhook, event, verdict, send } = await harness();
    const { id: messageId } = await send({ account: "u1" });
    await webhook(["bounce-permanent", "complaint", "unsubscribe"].map((kind) => event(kind, { messageId })));
    expect(await verdict("receipts", "new@example.com", "u1")).toEqual({ verdict: "send" });
    expect(await verdict("news", "new@example.com", "u1")).toMatchObject({ reason: "complaint" });
    await postern.lift({ address: "ann@example.com", reason: "complaint", note: "a mistake" });
    expect(await verdict("news", "new@example.com", "u1")).toMatchObject({ reason: "unsubscribe" });
    await postern.lift({ account: "u1", reason: "unsubscribe", note: "asked" });
    await postern.lift({ account: "u1", reason: "bounce-permanent", note: "restored" });
    expect([await verdict("news", "new@example.com", "u1"), await verdict("news")]).toEqual([
      { verdict: "send" },
      { verdict: "send" },
    ]);
  });

  test("an operator's block keeps to its scope and ends at its expiry", async () => {
    const { postern, verdict, later } = await harness();
    await postern.suppress({
      address: "ann@example.com",
      scope: "stream:reports",
      note: "x",
      expiresAt: new Date(Date.now() + 3_600_000),
    });
    expect([await verdict("reports"), await verdict("receipts")]).toMatchObject([
      { reason: "manual" },
      { verdict: "send" },
    ]);
    await later("61m");
    expect(await verdict("reports")).toEqual({ verdict: "send" });
    await expect(postern.suppress({ address: "ann@example.com", scope: "stream:reprots", note: "x" })).rejects.toThrow(
      /not configured/,
    );
  });

  test("transient bounces of three undelivered messages hold for a day, and the held mail then goes", async () => {
    const { remote, webhook, event, verdict, send, later, stateOf } = await harness();
    const sent = [await send(), await send(), await send()];
    await webhook([sent[0], sent[0], sent[1]].map(({ id }) => event("bounce-transient", { messageId: id })));
    expect(await verdict()).toEqual({ verdict: "send" });
    await webhook(event("bounce-transient", { messageId: sent[2].id }));
    expect(await verdict("resets")).toEqual({ verdict: "send" });
    const held = await send({ idempotencyKey: "k" });
    expect(held).toMatchObject({ state: "held", reason: "bounce-transient" });
    await later("23h");
    expect(await stateOf(held)).toBe("held");
    await later("2h");
    expect([await stateOf(held), remote.calls.length]).toEqual(["accepted", 4]);
  });

  test("a lift lets held mail go at the next poll", async () => {
    const { postern, webhook, event, send, later, stateOf } = await harness();
    await webhook(event("bounce-permanent", { diagnostic: "550 5.4.1 Recipient address rejected: Access denied" }));
    const held = await send();
    expect(held).toMatchObject({ state: "held", reason: "ambiguous" });
    await postern.lift({ address: "ann@example.com", reason: "ambiguous", note: "confirmed" });
    await later("1s");
    expect(await stateOf(held)).toBe("accepted");
  });

  test("each policy that was used is stored under its own version", async () => {
    const { postern, open, sql } = await harness();
    const changed = (await open({ policy: { transient: { messages: 5 } } })).postern;
    const versions = [(await postern.status()).policy, (await changed.status()).policy];
    const stored = await sql(
      "SELECT version, rules->'transient'->>'messages' AS messages FROM postern.policies ORDER BY 2",
    );
    expect(stored).toEqual([
      { version: versions[0], messages: "3" },
      { version: versions[1], messages: "5" },
    ]);
  });
});

describe("Fail closed", () => {
  test("a fact that a newer release wrote holds mail", async () => {
    const { webhook, event, verdict, sql } = await harness();
    await webhook(event("unsubscribe"));
    await sql("UPDATE postern.facts SET reason = 'from-the-future'");
    expect(await verdict("resets")).toMatchObject({ verdict: "hold", reason: "unreadable" });
  });
});

describe("Explainable", () => {
  test.each(["events", "messages", "transitions", "audit", "policies"])("%s cannot be changed", async (table) => {
    const { send, webhook, event, sql } = await harness();
    await webhook(event("delivered", { messageId: (await send()).id }));
    await sql("INSERT INTO postern.audit (id, actor, action) VALUES (gen_random_uuid(), 'a', 'b')");
    const column = { audit: "actor", policies: "version", messages: "stream" }[table] ?? "provider";
    for (const change of [
      `DELETE FROM postern.${table}`,
      `TRUNCATE postern.${table}`,
      `UPDATE postern.${table} SET ${column} = 'x'`,
    ]) {
      await expect(sql(change)).rejects.toThrow(/append-only/);
    }
  });

  test("one look-up says why a user got no mail, and how to undo it", async () => {
    const { postern, webhook, event, send } = await harness();
    await webhook(event("bounce-permanent", { messageId: (await send()).id, diagnostic: "550 5.1.1 No such user" }));
    const blocked = await send({ ref: "order:2" });
    const { verdicts, messages, events } = await postern.explain({ address: "ANN@example.com" });
    expect(verdicts[0]).toMatchObject({
      stream: "receipts",
      reason: "bounce-permanent",
      eventId: events[0].id,
      undo: expect.stringContaining("--reason bounce-permanent"),
    });
    expect(messages.map(({ state }) => state)).toEqual(["accepted", "blocked"]);
    expect(await postern.explain({ ref: "order:2" })).toMatchObject({
      messages: [{ id: blocked.id }],
      events: [{ status: "5.1.1", lane: "webhook" }],
    });
  });
});
