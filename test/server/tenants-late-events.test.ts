import { expect, test } from "vitest";
import { ingestReading } from "../support/readings.js";
import { withTenants } from "../tenants/support.js";

test("Tenants apart: a complaint reaches its tenant although the provider's id for the message is learnt much later", async () => {
  const h = await withTenants();
  h.remote.onSend = () => "reset";
  const { id, state } = await h.send({ tenant: "acme", stream: "news" });
  expect(state).toBe("unknown");
  await ingestReading(h, { kind: "complaint", providerId: "their-id" });
  for (let tries = 0; tries < 4; tries++) await h.later("1m");

  await ingestReading(h, { kind: "delivered", providerId: "their-id", messageId: id });
  await h.later("1m");
  expect(await h.postern.message(id)).toMatchObject({ state: "accepted", outcome: "complaint" });
  expect([await h.verdictOf("acme", "news"), await h.verdictOf(undefined, "news")]).toEqual(["block", "send"]);
});

test.each([
  ["recovery", (h) => h.sql("UPDATE postern.origin SET timeline = 'earlier'")],
  ["restart", (h) => h.sql("UPDATE postern.origin SET server_started_at = 'epoch'")],
  ["restore", (h) => h.postern.reconcile({ restored: true, unproven: "send", note: "from a snapshot" })],
])("Tenants apart: a complaint reaches its tenant although a %s has lost the hand-off", async (_, interrupt) => {
  const h = await withTenants();
  await h.postern.pause({ tenant: "acme" });
  const [{ id }] = await h.queue("acme", 1, { stream: "news", to: "ann@example.com" });
  await ingestReading(h, { kind: "complaint", providerId: "their-id" });
  for (let tries = 0; tries < 4; tries++) await h.later("1m");

  await interrupt(h);
  // The provider knows the idempotency key, and answers with the id that it gave in the lost history.
  h.remote.onSend = () => ({ json: { id: "their-id" } });
  await h.postern.resume({ tenant: "acme" });
  for (let runs = 0; runs < 3; runs++) await h.later("1m");
  expect(await h.postern.message(id)).toMatchObject({ state: "accepted", outcome: "complaint" });
  expect([await h.verdictOf("acme", "news"), await h.verdictOf(undefined, "news")]).toEqual(["block", "send"]);
});
