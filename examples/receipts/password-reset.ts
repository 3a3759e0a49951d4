import { hash, randomBytes, scrypt } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { postern } from "./postern.js";

const TOKEN_LIFETIME_MS = 15 * 60_000;
/** Longer than issuing a token takes, so that the time of the answer does not show whether one was issued. */
const ANSWER_AFTER_MS = 300;

/** The same words for every address: known, unknown, suppressed or over its limit. */
export async function requestReset(email: string): Promise<string> {
  await Promise.all([issueToken(email), setTimeout(ANSWER_AFTER_MS)]);
  return "If that address has an account, a link is on its way.";
}

function issueToken(email: string): Promise<void> {
  return postern.transaction(async (tx) => {
    const { rows } = await tx.query<{ id: string; email: string }>(
      "SELECT id, email FROM users WHERE lower(email) = lower($1)",
      [email],
    );
    const [user] = rows;
    if (!user) return;

    const token = randomBytes(32).toString("base64url");
    const expiresAt = new Date(Date.now() + TOKEN_LIFETIME_MS);
    await tx.query("INSERT INTO reset_tokens VALUES ($1, $2, $3)", [hash("sha256", token), user.id, expiresAt]);
    await postern.enqueue(
      {
        stream: "resets",
        account: user.id,
        // The stored address, never the one that was typed.
        to: user.email,
        subject: "Reset your password",
        text: `Choose a new password within 15 minutes: https://pay.example/reset#${token}`,
        expiresAt,
      },
      { tx },
    );
  });
}

/** Spends the token, and with it every other token of its user. */
export async function resetPassword(token: string, password: string): Promise<boolean> {
  const salt = randomBytes(16).toString("hex");
  const derived = (await promisify(scrypt)(password, salt, 32)) as Buffer;
  return postern.transaction(async (tx) => {
    const { rows } = await tx.query<{ user_id: string }>(
      "DELETE FROM reset_tokens WHERE hash = $1 AND expires_at > now() RETURNING user_id",
      [hash("sha256", token)],
    );
    const userId = rows[0]?.user_id;
    if (!userId) return false;
    await tx.query("DELETE FROM reset_tokens WHERE user_id = $1", [userId]);
    await tx.query("UPDATE users SET password_hash = $2 WHERE id = $1", [userId, `${salt}:${derived.toString("hex")}`]);
    return true;
  });
}
