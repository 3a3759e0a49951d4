import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import { createTestPostern } from "../../src/doors/testing/index.js";
import { WEBHOOK_SECRET } from "../support/generic.js";
import { harness, receipt } from "../support/harness.js";
import { serve } from "../support/http.js";

const inAnHour = () => new Date(Date.now() + 3_600_000);

describe("enqueueMany", () => {
  test("gates each message, and answers in the order given", async () => {
    const { postern, webhook, event } = await harness();
    await webhook(event("bounce-permanent", { recipient: "b@example.com" }));
    const results = await postern.enqueueMany(
      ["c", "b", "a", "c"].map((name) => receipt({ to: `${name}@example.com`, idempotencyKey: name })),
    );
    expect(results.map(({ state, duplicate }) => [state, duplicate])).toEqual([
      ["ready", false],
      ["blocked", false],
      ["ready", false],
      ["ready", true],
    ]);
    expect(results[3].id).toBe(results[0].id);
  });

  test("writes all or none, and leaves the caller's transaction usable", async () => {
    const { postern, count } = await harness();
    const conflicting = ["a", "b", "c"].map((name) =>
      receipt({ to: `${name}@example.com`, idempotencyKey: name === "a" ? "a" : "shared" }),
    );
    await expect(postern.enqueueMany(conflicting)).rejects.toMatchObject({ code: "idempotency_conflict" });
    await expect(postern.enqueueMany([receipt(), receipt({ stream: "nope" })])).rejects.toThrow(/Message 1: .*stream/);
    await expect(postern.enqueueMany(Array(1001).fill(receipt()))).rejects.toThrow(/more than 1000/);
    await postern.transaction(async (tx) => {
      await expect(postern.enqueueMany(conflicting, { tx })).rejects.toMatchObject({ code: "idempotency_conflict" });
      await postern.enqueueMany([receipt(), receipt()], { tx });
    });
    expect(await count("messages")).toBe(2);
  });

  test("a long batch is all or none too, and each message keeps its own content", async () => {
    const { postern, remote, count } = await harness();
    const batch = Array.from({ length: 200 }, (_, n) =>
      receipt({
        to: `buyer${n}@example.com`,
        text: `Order ${n}. `.repeat(300),
        idempotencyKey: n > 0 ? `${n}` : "last",
      }),
    );
    // Messages without a key are stored first, so the conflict is met after them.
    const conflicting = [...Array(150).fill(receipt()), batch[0], { ...batch[1], idempotencyKey: "last" }];
    const conflict = { code: "idempotency_conflict" };
    await expect(postern.enqueueMany(conflicting)).rejects.toMatchObject(conflict);
    await postern.transaction((tx) => expect(postern.enqueueMany(conflicting, { tx })).rejects.toMatchObject(conflict));
    expect(await count("messages")).toBe(0);

    const results = await postern.enqueueMany([...batch, batch[7]]);
    expect(results[200]).toEqual({ ...results[7], duplicate: true });
    await postern.run();
    const sent = new Map(remote.mail.map(({ id, text }) => [id, text]));
    expect(batch.map((_, n) => sent.get(results[n].id))).toEqual(batch.map(({ text }) => text));
  });

  test("a conflict undoes nothing that ran beside it in the transaction", async () => {
    const { postern, sql } = await harness();
    const conflicting = ["a", "b"].map((name) => receipt({ to: `${name}@example.com`, idempotencyKey: "shared" }));
    const [refused, beside] = await postern.transaction((tx) =>
      Promise.allSettled([postern.enqueueMany(conflicting, { tx }), postern.enqueue(receipt(), { tx })]),
    );
    expect(refused.reason.code).toBe("idempotency_conflict");
    expect(await sql("SELECT id FROM postern.outbox")).toEqual([{ id: beside.value.id }]);
  });
});

describe("cancel, retry and settle", () => {
  test("a waiting message can be cancelled and a sent one cannot", async () => {
    const { postern, remote, send, later } = await harness();
    const { id } = await postern.enqueue(receipt({ scheduledAt: inAnHour() }));
    for (const _ of [1, 2]) expect(await postern.cancel({ id })).toEqual({ id, state: "cancelled" });
    await later("2h");
    expect(remote.calls).toEqual([]);
    await expect(postern.cancel({ id: (await send()).id })).rejects.toMatchObject({ code: "wrong_state" });
  });

  test("expiresAt ends a message before its stream's limit", async () => {
    const { remote, send, later, stateOf } = await harness();
    remote.onSend = () => ({ status: 429, headers: { "retry-after": "7200" } });
    const message = await send({ expiresAt: inAnHour() });
    await later("61m");
    expect([await stateOf(message), remote.calls.length]).toEqual(["expired", 1]);
  });

  test("a retry goes through the gate, is recorded, and happens once", async () => {
    const { postern, remote, send, stateOf } = await harness();
    await postern.suppress({ address: "ann@example.com", note: "a mistake" });
    const { id } = await send();
    await postern.retry({ id, note: "too early" });
    await postern.run();
    expect(await stateOf({ id })).toBe("blocked");
    await postern.lift({ address: "ann@example.com", reason: "manual", note: "a mistake" });
    const retries = await Promise.allSettled(
      [1, 2, 3].map(() => postern.retry({ id, note: "lifted" }, { actor: "ops" })),
    );
    await postern.run();
    expect([retries.filter(({ status }) => status === "fulfilled").length, remote.calls.length]).toEqual([1, 1]);
    expect((await postern.message(id)).changes.at(-1)).toMatchObject({ actor: "ops", note: "lifted" });
    await expect(postern.retry({ id, note: "again" })).rejects.toThrow(/is accepted/);
  });

  test("an unknown send can only be settled, also after it has expired", async () => {
    const { postern, remote, send, later, stateOf } = await harness();
    remote.onSend = () => "reset";
    const [sent, unsent] = [await send(), await send()];
    await postern.settle({ id: sent.id, as: "sent", note: "in the provider's log" });
    await later("8d");
    for (const act of ["retry", "cancel"])
      await expect(postern[act]({ id: unsent.id, note: "x" })).rejects.toThrow(/may have been sent/);
    remote.onSend = () => undefined;
    await postern.settle({ id: unsent.id, as: "unsent", note: "not in the provider's log" });
    await postern.run();
    expect([await stateOf(sent), await stateOf(unsent), remote.mail.map(({ id }) => id)]).toEqual([
      "accepted",
      "accepted",
      [unsent.id],
    ]);
  });
});

describe("a change of address", () => {
  test("redirects waiting mail under its key, gates it again, and never redirects security mail", async () => {
    const { postern, remote, webhook, event, later } = await harness();
    await webhook(event("bounce-transient", { diagnostic: "550 5.4.1 Recipient address rejected: Access denied" }));
    const report = receipt({ stream: "reports", account: "u1", idempotencyKey: "report:1" });
    const held = await postern.enqueue(report);
    await postern.enqueue(receipt({ stream: "resets", account: "u1" }));
    const blocked = await postern.enqueue(receipt({ account: "u1", scheduledAt: inAnHour() }));
    await postern.suppress({ address: "new@example.com", scope: "stream:receipts", note: "asked" });
    await postern.transaction((tx) => postern.changeAddress({ account: "u1", to: "New@example.com" }, { tx }));
    await later("1s");
    expect(remote.mail.map(({ to }) => to)).toEqual(["ann@example.com", "New@example.com"]);
    const { replacedBy } = await postern.message(held.id);
    expect([held.state, await postern.message(replacedBy)]).toMatchObject([
      "held",
      { state: "accepted", replaces: held.id },
    ]);
    expect(await postern.enqueue({ ...report, to: "new@example.com" })).toEqual({
      id: replacedBy,
      state: "accepted",
      duplicate: true,
    });
    await later("2h");
    expect(await postern.message((await postern.message(blocked.id)).replacedBy)).toMatchObject({
      state: "blocked",
      reason: "manual",
    });
  });

  test("is followed by a retry, along a chain of changes, and only from the address that was left", async () => {
    const { postern, remote, send, later, clock } = await harness();
    remote.onSend = () => ({ status: 429, headers: { "retry-after": "600" } });
    await send({ account: "u1" });
    await send({ account: "u1", to: "billing@example.com" });
    for (const [from, to] of [
      ["ann", "b"],
      ["b", "ann"],
      ["ann", "c"],
      ["c", "d"],
    ]) {
      await postern.changeAddress({ account: "u1", from: `${from}@example.com`, to: `${to}@example.com` });
      await clock.advance("1s");
    }
    remote.onSend = () => undefined;
    await later("11m");
    expect(remote.mail.map(({ to }) => to).sort()).toEqual(["billing@example.com", "d@example.com"]);
  });

  test("divides the mail just before it from the notice to the old address just after it", async () => {
    const { postern, remote, later } = await harness();
    await postern.transaction(async (tx) => {
      for (let n = 0; n < 25; n++) {
        const account = `u${n}`;
        await Promise.all([
          postern.enqueue(receipt({ account, subject: "before" }), { tx }),
          postern.changeAddress({ account, to: "new@example.com" }, { tx }),
        ]);
        await postern.enqueue(receipt({ account, subject: "after" }), { tx });
      }
    });
    await later("1s");
    const sent = remote.mail.map(({ subject, to }) => `${subject} ${to}`);
    expect([sent.length, new Set(sent)]).toEqual([50, new Set(["before new@example.com", "after ann@example.com"])]);
  });

  test("keeps history and opt-outs, also one that named no account, and leaves the bounce behind", async () => {
    const { postern, webhook, event, send, verdict, clock } = await harness();
    await send({ account: "u1" });
    await webhook([event("unsubscribe"), event("bounce-permanent")]);
    await postern.changeAddress({ account: "u1", to: "new@example.com" });
    expect(await send({ account: "u1", to: "new@example.com" })).toMatchObject({ state: "accepted" });
    expect(await verdict("news", "new@example.com", "u1")).toMatchObject({ reason: "unsubscribe" });
    expect(await postern.explain({ account: "u1" })).toMatchObject({
      messages: [{}, {}],
      records: [{ type: "address-change" }],
    });
    await postern.lift({ account: "u1", reason: "unsubscribe", note: "asked" });
    await clock.advance("1s");
    // The old address's next owner speaks for nobody else.
    await webhook(event("unsubscribe"));
    expect(await verdict("news", "new@example.com", "u1")).toEqual({ verdict: "send" });
  });

  test("after a stranger's complaint, receipts and resets go to the corrected address", async () => {
    const { postern, webhook, event, send } = await harness();
    await webhook(
      event("complaint", {
        recipient: "typo@example.com",
        messageId: (await send({ account: "u1", to: "typo@example.com" })).id,
      }),
    );
    await postern.changeAddress({ account: "u1", to: "ann@example.com" });
    for (const stream of ["receipts", "resets"])
      expect(await send({ stream, account: "u1" })).toMatchObject({ state: "accepted" });
  });
});

describe("security streams", () => {
  const resets = (settings) => ({
    streams: { resets: { class: "security", provider: "main", from: "a@shop.test", ...settings } },
  });

  test("content is wiped as each message is accepted or ends, and kept while it may still be sent", async () => {
    const { postern, remote, later, count } = await harness();
    await postern.suppress({ address: "blocked@example.com", note: "x" });
    remote.onSend = ({ to }) =>
      to === "slow@example.com" ? { status: 429, headers: { "retry-after": "60" } } : undefined;
    const { messages } = await postern.enqueue(
      receipt({ stream: "resets", to: ["ann@example.com", "blocked@example.com", "slow@example.com"] }),
    );
    await postern.run();
    expect(await count("contents")).toBe(1);
    remote.onSend = () => undefined;
    await later("2m");
    expect([await count("contents"), remote.mail.map(({ text }) => text)]).toEqual([0, ["Thank you.", "Thank you."]]);
    await expect(postern.retry({ id: messages[1].id, note: "x" })).rejects.toThrow(/no longer stored/);
  });

  test("one recipient gets no more than the limit, whichever process sends", async () => {
    const { postern, open, remote, later, count } = await harness({
      provider: { concurrency: 2 },
      config: resets({ perRecipient: { max: 3, per: "1h" } }),
    });
    const flood = () =>
      postern.enqueueMany(
        [...Array(10).fill("ann"), "bob"].map((name) => receipt({ stream: "resets", to: `${name}@example.com` })),
      );
    await flood();
    await Promise.all([postern.run(), (await open()).postern.run()]);
    expect([remote.mail.length, await count("transitions WHERE reason = 'rate-limited'")]).toEqual([4, 7]);
    await later("61m");
    await flood();
    await postern.run();
    expect(remote.mail).toHaveLength(8);
  });

  test("with conceal, a suppressed address gets the same answer from the same single statement", async () => {
    const { postern, remote } = await harness({ config: resets({ conceal: true }) });
    await postern.suppress({ address: "gone@example.com", note: "x" });
    const ask = (to) =>
      postern.transaction(async (own) => {
        const statements = [];
        const tx = { query: (text, values) => statements.push(text) && own.query(text, values) };
        const { id: _, ...answer } = await postern.enqueue(receipt({ stream: "resets", to, idempotencyKey: to }), {
          tx,
        });
        return { answer, statements };
      });
    for (const duplicate of [false, true]) {
      const gone = await ask("gone@example.com");
      expect([gone, gone.answer, gone.statements.length]).toEqual([
        await ask("ann@example.com"),
        { state: "ready", duplicate },
        1,
      ]);
      await postern.run();
    }
    expect(remote.calls.map(({ to }) => to)).toEqual(["ann@example.com"]);
  });
});

test("a report's availability and download show in its evidence", async () => {
  const { postern, send } = await harness();
  await postern.record({ milestone: "available", ref: "report:1", account: "s1" });
  const { id } = await send({ ref: "report:1" });
  for (const _ of [1, 2]) await postern.record({ milestone: "downloaded", ref: "report:1" });
  expect((await postern.message(id)).milestones.map(({ name }) => name)).toEqual(["available", "downloaded"]);
  const { timeline } = await postern.explain({ ref: "report:1" });
  expect([timeline[0].text, timeline.at(-1).text]).toEqual([
    "report:1 was made available.",
    "report:1 was downloaded.",
  ]);
});

describe("change events", () => {
  async function story({ postern, webhook, event, send }) {
    const { id } = await send({ account: "u1", ref: "order:1" });
    await webhook([event("bounce-permanent", { messageId: id }), event("ignore", { messageId: id })]);
    await postern.run();
    await postern.lift({ address: "ann@example.com", reason: "bounce-permanent", note: "fixed" });
    return [
      { type: "message.state", state: "accepted", messageId: id, account: "u1", ref: "order:1" },
      { type: "message.outcome", outcome: "bounce-permanent", account: "u1", ref: "order:1" },
      {
        type: "suppression.added",
        reason: "bounce-permanent",
        address: "ann@example.com",
        account: "u1",
        ref: "order:1",
      },
      { type: "suppression.lifted", reason: "bounce-permanent", account: "u1" },
    ];
  }

  test("the feed can be resumed at any page, and gives each change once", async () => {
    const h = await harness();
    const expected = await story(h);
    const seen = [];
    let page = { cursor: undefined, more: true };
    while (page.more) {
      page = await h.postern.changes({ cursor: page.cursor, limit: 1 });
      seen.push(...page.changes);
    }
    expect(seen).toMatchObject(expected);
    expect((await h.postern.changes()).changes).toEqual(seen);
    expect(await h.postern.changes({ cursor: page.cursor })).toEqual({ changes: [], cursor: page.cursor, more: false });
  });

  test("webhooks are signed, and retried in order until they are taken", async () => {
    const taken = [];
    let status = 500;
    const url = await serve(({ headers, body }) => {
      const { changes } = new Webhook(WEBHOOK_SECRET).verify(body, headers);
      if (status === 200) taken.push(...changes);
      return { status };
    });
    const h = await harness({ config: { notify: { changes: { url, secret: WEBHOOK_SECRET } } } });
    const expected = await story(h);
    status = 200;
    for (const _ of [1, 2]) await h.later("1m");
    expect(taken).toMatchObject(expected);
  });

  test("pages fit a limit of 100 kB at once, and shrink for a smaller limit however it is refused", async () => {
    const taken = [];
    const endpoint = { limit: 100_000, refusal: { status: 413 }, refused: 0 };
    const url = await serve(({ body }) => {
      if (body.length > endpoint.limit) return ++endpoint.refused && endpoint.refusal;
      taken.push(...JSON.parse(body).changes);
      return {};
    });
    const h = await harness({ config: { notify: { changes: { url, secret: WEBHOOK_SECRET } } } });
    await h.postern.suppress({ address: "ann@example.com" });
    const blockMany = (count) =>
      h.postern.enqueueMany(Array(count).fill(receipt({ ref: "r".repeat(256), account: "a".repeat(256) })));

    await blockMany(180);
    await h.later("1s");
    expect([taken.length, endpoint.refused]).toEqual([181, 0]);

    endpoint.limit = 10_000;
    await blockMany(30);
    await h.later("1s");
    expect(taken).toHaveLength(211);

    Object.assign(endpoint, { limit: 20_000, refusal: "reset" });
    await blockMany(30);
    for (let tries = 0; tries < 8 && taken.length < 241; tries++) await h.later("20s");
    expect(taken).toEqual((await h.postern.changes({ limit: 1000 })).changes);
  });
});

test("postern/testing keeps the mail, bounces it, moves the clock and resets", async () => {
  const kit = await createTestPostern({
    streams: { receipts: { class: "transactional", provider: "mailgun", from: "a@shop.test" } },
  });
  const { postern } = kit;
  await postern.enqueue(receipt({ scheduledAt: inAnHour() }));
  expect(await kit.sent()).toEqual([]);
  await kit.advance("61m");
  const [mail] = await kit.sent();
  await kit.bounce(mail);
  expect([(await postern.message(mail.id)).outcome, (await postern.enqueue(receipt())).state]).toEqual([
    "bounce-permanent",
    "blocked",
  ]);
  await kit.reset();
  kit.answerNext({ status: "unknown" });
  const { id } = await postern.enqueue(receipt());
  expect([await kit.sent(), (await postern.message(id)).state]).toEqual([[], "unknown"]);

  const streams = { receipts: { from: "a@acme.test", provider: "own" } };
  await postern.putTenant({ id: "acme", providers: { own: { type: "postmark", apiKey: "key" } }, streams });
  await postern.enqueue(receipt({ tenant: "acme" }));
  const [tenantMail] = await kit.sent();
  await kit.complain(tenantMail.to);
  expect((await postern.message(tenantMail.id)).events).toMatchObject([{ kind: "complaint" }]);
  await kit.reset();
  await expect(postern.enqueue(receipt({ tenant: "acme" }))).rejects.toMatchObject({ code: "not_found" });
  await postern.stop();
});
