// Computes the facts of stored events again, after a late join.
import { type Queryable, sql } from "../db/queryable.js";
import { type EventRecord, factOf } from "../policy/facts.js";
import { type Clues, joinMessages } from "./join.js";
import { factRecord, insertFacts } from "./store.js";

export type StoredEvent = EventRecord & Clues;

export const eventColumns = sql`
  id, schema_version AS "schemaVersion", kind, provider, recipient, account, reason, listed, scope,
  expires_at AS "expiresAt", message_id AS "messageId", provider_ref AS "providerRef"`;

const selectEvents = sql<StoredEvent>`SELECT ${eventColumns} FROM postern.events WHERE id = ANY ($1::uuid[])`;
const deleteFacts = sql`DELETE FROM postern.facts WHERE event_id = ANY ($1::uuid[])`;
const writeFacts = sql`${insertFacts} FROM json_to_recordset($1) AS ${factRecord} JOIN postern.events e ON e.id = f."eventId"`;

/** Replaces the facts of those events that can be joined now, and returns their ids. Call in a transaction. */
export async function rejoin(tx: Queryable, eventIds: readonly string[]): Promise<string[]> {
  const joined = [...(await joinMessages(tx, await tx.query(selectEvents, [eventIds])))];
  if (joined.length === 0) return [];
  const ids = joined.map(([event]) => event.id);
  await tx.query(deleteFacts, [ids]);
  await tx.query(writeFacts, [JSON.stringify(joined.flatMap(([event, message]) => factOf(event, message) ?? []))]);
  return ids;
}
