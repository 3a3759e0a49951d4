import type { Core } from "../core.js";
import { type Queryable, sql } from "../db/queryable.js";

export interface AuditEntry {
  actor: string;
  action: string;
  /** A stream, feed or id. Stored in the clear. */
  target?: string;
  /** Stored encrypted. */
  detail: { note?: string } & Record<string, unknown>;
}

const insertEntry = sql`INSERT INTO postern.audit (actor, action, target, detail) VALUES ($1, $2, $3, decode($4, 'base64'))`;

/** Call in the transaction that makes the change. */
export async function recordAudit(
  core: Core,
  tx: Queryable,
  { actor, action, target, detail }: AuditEntry,
): Promise<void> {
  await tx.query(insertEntry, [actor, action, target, core.keys.encryptJson(detail, "audit")]);
}
