import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { chapter, inbox, step } from "../story.js";
import { requestReset, resetPassword } from "./password-reset.js";
import { settle } from "./payments.js";
import { postern, query } from "./postern.js";

/** Sends what is due, and returns the mail that is new. A server calls `postern.start()` once instead. */
const newMail = () => postern.run().then(() => inbox.splice(0));
const recipients = async () => (await newMail()).map(({ to }) => to);
const settled = async () =>
  (await query<{ id: string }>("SELECT payment_id AS id FROM settlements ORDER BY 1")).map(({ id }) => id);
const tokenIn = (text = "") => text.split("#")[1] ?? "";

await query(readFileSync(new URL("schema.sql", import.meta.url), "utf8"));

chapter("A notice has the wrong amount, which fails after its receipt was queued");
const refusal = await settle({ paymentId: "p1", cents: 1 }).catch((error) => error.constraint);
step("The database refuses the settlement", refusal, "settlements_payment_id_cents_fkey");
step("Nothing is settled and nothing is sent", [await settled(), await recipients()], [[], []]);

chapter("The right notice arrives ten times at once");
const notice = { paymentId: "p1", cents: 4200 };
const receipts = await Promise.all(Array.from({ length: 10 }, () => settle(notice)));
step("Nine are repeats, and none is an error", receipts.filter(({ duplicate }) => duplicate).length, 9);
step("One settlement and one receipt", [await settled(), await recipients()], [["p1"], ["ann@example.com"]]);

chapter("Bob's mailbox no longer exists");
const bounced = await settle({ paymentId: "p2", cents: 1500 });
await postern.run();
step("His first receipt bounces", (await postern.message(bounced.id)).outcome, "bounce-permanent");
const blocked = await settle({ paymentId: "p3", cents: 900 });
step("His next is blocked, with the reason", [blocked.state, blocked.reason], ["blocked", "bounce-permanent"]);
step("His payments settle all the same", await settled(), ["p1", "p2", "p3"]);

chapter("Password resets for a known, a suppressed and an unknown address");
const answers = await Promise.all(["ann@example.com", "gone@example.com", "nobody@example.com"].map(requestReset));
step(`All are told: "${answers[0]}"`, new Set(answers).size, 1);
const resets = await newMail();
step("Only Ann gets a link", resets.map(({ to }) => to).join(), "ann@example.com");
const token = tokenIn(resets[0]?.text);
const stored = await query("SELECT hash FROM reset_tokens WHERE user_id = 'ann'");
step("Only its token's hash is stored", stored, [{ hash: hash("sha256", token) }]);
step("The link works", await resetPassword(token, "correct horse"), true);
step("It does not work twice", await resetPassword(token, "battery staple"), false);

chapter("Someone asks for five more resets of Ann's password");
await Promise.all(Array(5).fill("ann@example.com").map(requestReset));
const tokens = (await newMail()).map(({ text }) => tokenIn(text));
step("Two go out, which makes her three for the hour", tokens.length, 2);
step("No two tokens are alike", new Set([token, ...tokens]).size, 3);
await query("UPDATE reset_tokens SET expires_at = expires_at - interval '15 minutes'");
step("After 15 minutes a link no longer works", await resetPassword(tokens[0] ?? "", "too late"), false);

await postern.stop();
