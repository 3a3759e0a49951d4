// A call that several recipients share, and whose answer is lost.
import { expect, test } from "vitest";
import { harness, receipt } from "../support/harness.js";

test.each([
  ["by a look-up", false],
  ["by a repeat of its own", true],
])("a recipient who is left out of a call's repeat is not taken for sent %s", async (_, isLifted) => {
  const taken = new Map();
  let losing = true;
  const provider = {
    type: "custom",
    idempotentForMs: 3_600_000,
    limits: { audience: { total: 50 } },
    async send(message) {
      if (losing) return { status: "unknown" };
      if (!taken.has(message.idempotencyKey)) taken.set(message.idempotencyKey, message);
      return { status: "accepted", providerId: "theirs" };
    },
    lookUp: async ({ tag }) => ([...taken.values()].some((call) => call.tag === tag) ? {} : undefined),
  };
  const h = await harness({ provider });
  const { messages } = await h.postern.enqueue(receipt({ to: "ann@example.com", cc: "bob@example.com" }));
  await h.postern.run();
  expect(await Promise.all(messages.map(h.stateOf))).toEqual(["unknown", "unknown"]);

  losing = false;
  await h.postern.suppress({ address: "ann@example.com", note: "asked" });
  await h.later("5m");
  if (isLifted) await h.postern.lift({ address: "ann@example.com", reason: "manual", note: "a mistake" });
  for (const wait of ["20m", "2h"]) await h.later(wait);
  expect([...taken.values()].map(({ to }) => to)).toEqual(["bob@example.com"]);
  expect(await Promise.all(messages.map(h.stateOf))).toEqual(["unknown", "accepted"]);
});
