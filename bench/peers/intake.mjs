// What a team would write for intake: Fastify and pg, a transaction per request or page, prepared statements per event.
import { createHmac, timingSafeEqual } from "node:crypto";
import Fastify from "fastify";
import pg from "pg";

const [database, secret, feedUrl] = process.argv.slice(2);
const pool = new pg.Pool({ connectionString: database, max: 10 });

await pool.query(`
  CREATE TABLE raw_payloads (id bigserial PRIMARY KEY, received_at timestamptz NOT NULL DEFAULT now(), body bytea NOT NULL);
  CREATE TABLE events (id text PRIMARY KEY, raw_id bigint NOT NULL, kind text NOT NULL, recipient text NOT NULL,
                       message_id text, occurred_at timestamptz NOT NULL, diagnostic text);
  CREATE INDEX ON events (recipient);
  CREATE INDEX ON events (message_id);
  CREATE TABLE suppressions (recipient text PRIMARY KEY, reason text NOT NULL, event_id text NOT NULL, at timestamptz NOT NULL);
  CREATE TABLE cursors AS SELECT '0' AS cursor`);

const STATEMENTS = {
  raw: "INSERT INTO raw_payloads (body) VALUES ($1) RETURNING id",
  event: "INSERT INTO events VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING",
  suppress: `INSERT INTO suppressions VALUES ($1, $2, $3, $4) ON CONFLICT (recipient) DO UPDATE
             SET reason = excluded.reason, event_id = excluded.event_id, at = excluded.at WHERE excluded.at > suppressions.at`,
  cursor: "UPDATE cursors SET cursor = $1",
};

async function store(body, events, cursor) {
  const client = await pool.connect();
  const run = (name, ...values) => client.query({ name, text: STATEMENTS[name], values });
  try {
    await client.query("BEGIN");
    const [raw] = (await run("raw", body)).rows;
    for (const { id, kind, recipient, messageId, occurredAt, diagnostic } of events) {
      const address = recipient.toLowerCase();
      await run("event", id, raw.id, kind, address, messageId, occurredAt, diagnostic);
      if (kind !== "delivered") await run("suppress", address, kind, id, occurredAt);
    }
    if (cursor) await run("cursor", cursor);
    await client.query("COMMIT");
  } finally {
    client.release();
  }
}

const key = Buffer.from(secret, "base64");
const app = Fastify({ bodyLimit: 2 ** 24 });
app.addContentTypeParser("application/json", { parseAs: "buffer" }, (_, body, done) => done(null, body));

app.post("/webhooks/main", async ({ headers, body }, reply) => {
  const expected = createHmac("sha256", key)
    .update(`${headers["webhook-id"]}.${headers["webhook-timestamp"]}.`)
    .update(body)
    .digest();
  if (!timingSafeEqual(expected, Buffer.from(headers["webhook-signature"].slice(3), "base64")))
    return reply.code(401).send({});
  await store(body, [JSON.parse(body)].flat());
  return {};
});

app.post("/v1/poll", async () => {
  for (let page = { cursor: "0", more: true }; page.more; ) {
    const body = Buffer.from(await (await fetch(`${feedUrl}?cursor=${page.cursor}&limit=500`)).arrayBuffer());
    page = JSON.parse(body);
    await store(body, page.events, page.cursor);
  }
  return {};
});

console.log(JSON.stringify({ url: await app.listen({ host: "127.0.0.1", port: 0 }) }));
