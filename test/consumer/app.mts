// Compiled as ESM and as CommonJS against the installed package by scripts/check-package.mjs.
import { strictEqual } from "node:assert";
import { createPostern, defineConfig } from "postern";
import { classifyReply } from "postern/bounces";

const config = defineConfig({
  database: process.env.NO_SUCH_VARIABLE ?? "./data",
  keys: [process.env.NO_SUCH_VARIABLE ?? Buffer.alloc(32).toString("base64")],
  providers: {
    own: { type: "custom", send: async (message) => ({ status: "accepted", providerId: message.id }) },
    relay: { type: "smtp", url: "smtp://127.0.0.1:1" },
  },
  streams: { receipts: { class: "transactional", provider: "own", from: "billing@shop.test" } },
  retention: { evidence: "7y", rawEvents: "30d", content: "7d" },
});

async function main() {
  const postern = await createPostern(config);
  const mail = { to: "ann@example.com", subject: "Receipt", text: "Thank you." };
  const { id } = await postern.transaction((tx) => postern.enqueue({ ...mail, stream: "receipts" }, { tx }));
  // @ts-expect-error: stream names are checked
  await postern.enqueue({ ...mail, stream: "recipts" }).catch(() => undefined);
  await postern.run({ for: "20s" });
  strictEqual((await postern.message(id)).state, "accepted");
  strictEqual(classifyReply("550 5.1.1 User unknown").kind, "bounce-permanent");
  await postern.stop();
}

void main();
