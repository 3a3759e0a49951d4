// Times the smtp provider beside Nodemailer's pool, and submission. Clients and servers share this one process.
// Usage: npm run build && npx tsx test/smtp/bench.ts [postgres://empty-database]
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { createTransport } from "nodemailer";
import { SMTPServer } from "smtp-server";
import { closeCore, openCore } from "../../dist/esm/core.js";
import { openEmbedded } from "../../dist/esm/db/embedded/open.js";
import { composeMime } from "../../dist/esm/providers/shared/mime.js";
import { openSubmission } from "../../dist/esm/smtp/submission.js";
import { newId } from "../../dist/esm/util/ids.js";

const sink = new SMTPServer({ disabledCommands: ["AUTH", "STARTTLS"], disableReverseLookup: true });
await once(sink.listen(0, "127.0.0.1"), "listening");
const sinkUrl = `smtp://127.0.0.1:${sink.server.address().port}`;

const core = await openCore({
  database: process.argv[2] ?? (await openEmbedded(undefined)).url,
  keys: [randomBytes(32).toString("base64")],
  http: { tokens: [{ name: "app", token: "token", role: "send" }] },
  smtp: { submission: { port: 0 } },
  providers: { relay: { type: "smtp", url: sinkUrl, returnPath: "bounces@shop.test" } },
  streams: { receipts: { class: "transactional", provider: "relay", from: "billing@shop.test" } },
  retention: { evidence: "7y", rawEvents: "30d", content: "7d" },
});
const door = await openSubmission(core, core.settings.smtp.submission);

async function time(name, count, concurrency, work) {
  let left = 0;
  async function run(times) {
    left = times;
    const worker = async () => {
      while (left-- > 0) await work();
    };
    await Promise.all(Array.from({ length: concurrency }, worker));
  }
  await run(Math.ceil(count / 4));
  const stalls = monitorEventLoopDelay();
  stalls.enable();
  const start = performance.now();
  await run(count);
  const ms = (performance.now() - start) / count;
  stalls.disable();
  const figures = `${Math.round(1000 / ms)}/s, ${ms.toFixed(2)} ms each, longest stall ${Math.round(stalls.max / 1e6)} ms`;
  console.log(`${name}, ${concurrency} at once: ${figures}`);
}

const large = [{ filename: "a.pdf", contentType: "application/pdf", content: randomBytes(10 * 2 ** 20) }];
for (const [size, attachments, count, concurrency] of [
  ["4 KB", [], 2000, 1],
  ["4 KB", [], 4000, 10],
  ["10 MB", large, 8, 1],
]) {
  const line = "Thank you for your order.\n";
  const fields = {
    to: "ann@example.com",
    subject: "Receipt",
    text: line.repeat(60),
    html: line.repeat(90),
    attachments,
  };
  const message = () => ({
    ...{ ...fields, id: newId(), createdAt: Date.now(), replyTo: [], headers: {} },
    ...{ sender: { address: "billing@shop.test" }, recipient: { address: fields.to } },
  });
  await time(`smtp provider, ${size}`, count, concurrency, async () => {
    const { status } = await core.providers.get("relay").adapter.send(message(), AbortSignal.timeout(30_000));
    if (status !== "accepted") throw new Error(status);
  });
  const pool = createTransport(`${sinkUrl}?pool=true&maxConnections=${concurrency}`);
  await time(`Nodemailer's pool, ${size}`, count, concurrency, () => pool.sendMail({ ...fields, from: "a@shop.test" }));
  pool.close();

  // Without a Message-ID, so that no mail is a repeat.
  const raw = Buffer.from((await composeMime(message(), "<a@b>")).toString().replace("Message-ID: <a@b>\r\n", ""));
  for (const pooled of [true, false]) {
    const client = createTransport(`${door.url.replace("//", "//app:token@")}?pool=${pooled}&maxConnections=10`);
    const name = `submission, ${size}, ${pooled ? "connection kept" : "new connection each"}`;
    const envelope = { from: "billing@shop.test", to: fields.to };
    await time(name, Math.min(count, 1000), concurrency, () => client.sendMail({ envelope, raw }));
    client.close();
  }
}
await Promise.all([door.close(), closeCore(core)]);
process.exit();
