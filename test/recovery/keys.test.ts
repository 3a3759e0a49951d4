import { expect, test } from "vitest";
import { pollNow } from "../../src/intake/poll-now.js";
import { signedRequest } from "../support/generic.js";
import { harness, KEY, receipt } from "../support/harness.js";

const NEW_KEY = Buffer.alloc(32, 9).toString("base64");

test("a process that only enqueues or takes webhooks encrypts with a rotation's new key", async () => {
  const h = await harness();
  const open = async (keys = [NEW_KEY, KEY]) => (await h.open({ keys })).postern;
  const [alone, joining, receiving, outdated] = [await open(), await open(), await open(), await open([KEY])];
  await (await open()).rotateKeys({ note: "yearly" });
  await h.clock.advance("2m");

  await alone.enqueue(receipt());
  await joining.transaction((tx) => joining.enqueue(receipt(), { tx }));
  await receiving.fetch(signedRequest(h.event("complaint"), { at: h.clock.now() }));
  const keyIds = await h.sql(`
    SELECT DISTINCT get_byte(value, 1) AS id FROM (
      SELECT address FROM postern.messages UNION ALL SELECT body FROM postern.contents
      UNION ALL SELECT body FROM postern.payloads WHERE lane = 'webhook') stored(value)`);
  expect(keyIds).toEqual([{ id: 4 }]);

  // One whose key was retired loses no mail, and sends none.
  expect(await outdated.enqueue(receipt({ to: "bob@example.com" }))).toMatchObject({ state: "ready" });
  await expect(outdated.run()).rejects.toMatchObject({ code: "wrong_key" });
});

test("a command that began before a rotation reads the cursors and tenants that others write after it", async () => {
  const h = await harness();
  const [polling, listing] = [(await h.open()).core, (await h.open()).core];
  await h.postern.rotateKeys({ note: "yearly" });
  await h.clock.advance("2m");
  h.remote.feed.push(h.event("delivered"));
  await h.postern.poll();
  await h.postern.putTenant({ id: "acme", name: "Acme" });

  expect((await pollNow(polling, {}, "ops")).feeds).toMatchObject([{ complete: true }]);
  expect(await listing.tenants.all()).toMatchObject([{ removed: false, settings: { name: "Acme" } }]);
});

test("the configured key alone gives nobody an installation's hashes or links", async () => {
  const h = await harness();
  const link = (postern) => postern.unsubscribeUrl({ stream: "news", to: "ann@example.com" });
  const { url } = await link(h.postern);
  await h.sql("DROP SCHEMA postern CASCADE");
  const other = await h.open();
  expect(other.core.keys.hash("recipient", "ann")).not.toBe(h.core.keys.hash("recipient", "ann"));
  expect((await other.postern.fetch(new Request(url))).status).toBe(404);

  // The first process is now on another installation's database, where its hashes would match no suppression.
  await h.clock.advance("10s");
  await expect(h.postern.enqueue(receipt())).rejects.toThrow(/Restart this process/);
});
