import { hash, randomUUID } from "node:crypto";
import { afterAll, beforeAll, expect, test } from "vitest";
import { harness, receipt } from "../support/harness.js";
import { CREDENTIALS, s3Server } from "./s3-server.js";

let s3: Awaited<ReturnType<typeof s3Server>>;

beforeAll(async () => {
  s3 = await s3Server(["reports", "payroll"]);
}, 120_000);
afterAll(() => s3?.stop());

const storageWith = (fields = {}) => ({
  endpoint: s3.endpoint,
  buckets: ["reports"],
  credentials: CREDENTIALS,
  ...fields,
});
const marketplace = (fields?) => harness({ config: { storage: storageWith(fields) } });

const reference = (path, content) => ({
  filename: "sales.csv",
  object: { url: `s3://${path}`, sha256: hash("sha256", content) },
});

async function stored(content, path = `reports/${randomUUID()}.csv`) {
  await s3.put(path, content);
  return reference(path, content);
}

const filesOf = (mail) => mail.attachments.map(({ content }) => Buffer.from(content, "base64"));

test("a 1.8 MB CSV is read at hand-off, beside an inline file, and is never in the database", async () => {
  const { remote, send, sql } = await marketplace();
  const csv = Array.from({ length: 40_000 }, (_, row) => `${randomUUID()},${String(row).padStart(7, "0")}\n`).join("");
  const message = await send({ attachments: [{ filename: "note.txt", content: "Hello" }, await stored(csv)] });
  expect([csv.length, message.state]).toEqual([1_800_000, "accepted"]);
  expect(filesOf(remote.mail[0]).map((file) => hash("sha256", file))).toEqual([
    hash("sha256", "Hello"),
    hash("sha256", csv),
  ]);
  expect(remote.mail[0].attachments[1]).toMatchObject({ filename: "sales.csv", contentType: "text/csv" });
  expect((await sql("SELECT octet_length(body) AS bytes FROM postern.contents"))[0].bytes).toBeLessThan(1000);
});

test("a key is taken as it is written", async () => {
  const { remote, send } = await marketplace();
  const keys = [
    "a b.csv",
    "a+b.csv",
    "a%20b.csv",
    "100%.csv",
    "what?x=1&y#z",
    "it's (final)!*~.csv",
    "Zürich/売上/📦.csv",
  ];
  keys.push("year=2026/month=01/a:b;c,d@e$.csv", "..hidden/a..b", '[a]{b}"c"<d>^`|.csv');
  const attachments = await Promise.all(keys.map((key) => stored(key, `reports/${key}`)));
  await send({ attachments });
  expect(filesOf(remote.mail[0]).map(String)).toEqual(keys);
});

test("an empty object is a file too, and credentials can come from the environment", async () => {
  const { remote, send } = await marketplace({ credentials: undefined });
  await send({ attachments: [await stored("")] });
  expect(filesOf(remote.mail[0]).map(String)).toEqual([""]);
});

test.each([
  ["missing", undefined],
  ["altered", "other figures"],
])("with an object %s there is no hand-off, until it is restored", async (fault, found) => {
  const { postern, remote, send, later, stateOf } = await marketplace();
  const path = `reports/${fault}.csv`;
  if (found) await s3.put(path, found);
  const message = await send({ attachments: [reference(path, "figures")] });
  await later("2m");
  expect([await postern.message(message.id), remote.calls]).toMatchObject([
    { state: "held", reason: `attachment-${fault}` },
    [],
  ]);
  await s3.put(path, "figures");
  await later("5m");
  expect([await stateOf(message), remote.calls.map(filesOf).map(String)]).toEqual(["accepted", ["figures"]]);
});

test("a wrong secret holds the mail and shows the server's refusal", async () => {
  const { remote, send } = await marketplace({ credentials: { ...CREDENTIALS, secretAccessKey: "wrong" } });
  expect([await send({ attachments: [await stored("figures")] }), remote.calls]).toMatchObject([
    { state: "held", reason: "attachment-missing", attempts: [{ detail: expect.stringContaining("HTTP 403") }] },
    [],
  ]);
});

test("objects that together pass the size limit are held", async () => {
  const { remote, send } = await marketplace();
  const half = await stored(Buffer.alloc(16 * 1024 * 1024));
  expect([await send({ attachments: [half, half] }), remote.calls]).toMatchObject([
    { state: "held", attempts: [{ detail: expect.stringContaining("limit of 30 MB") }] },
    [],
  ]);
});

test("a bucket that is not listed is refused, though the credentials can read it", async () => {
  const { postern, count, open, remote } = await marketplace();
  const salaries = await stored("salaries", "payroll/all.csv");
  for (const attachment of [salaries, reference("reports/../payroll/all.csv", "salaries")]) {
    await expect(postern.enqueue(receipt({ attachments: [attachment] }))).rejects.toMatchObject({
      code: "invalid_input",
    });
  }
  expect(await count("messages")).toBe(0);
  const listed = (await open({ storage: storageWith({ buckets: ["payroll"] }) })).postern;
  await listed.enqueue(receipt({ attachments: [salaries] }));
  await listed.run();
  expect(filesOf(remote.mail[0]).map(String)).toEqual(["salaries"]);
});

test("while storage is down the mail is retried and other mail goes; afterwards it is sent once", async () => {
  const { remote, send, later, stateOf } = await marketplace();
  const attachments = [await stored("figures")];
  await s3.stop();
  const report = await send({ attachments });
  const plain = await send();
  expect([report, remote.calls]).toMatchObject([{ state: "ready", reason: "retry" }, [{ id: plain.id }]]);
  await s3.restart();
  await later("5m");
  expect([await stateOf(report), remote.calls.map(filesOf).map(String)]).toEqual(["accepted", ["", "figures"]]);
}, 120_000);
