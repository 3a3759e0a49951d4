// The statements that write evidence and its projection.
import { type Statement, sql } from "../db/queryable.js";

export const factRecord = sql`
  f("eventId" uuid, recipient uuid, "messageId" uuid, "expiresAt" bigint, lift boolean, listed boolean, reason text,
    account text, scope text, stream text, provider text)`;

/** Continues with FROM: facts as `f`, and their stored events as `e`. */
export const insertFacts = sql`
  INSERT INTO postern.facts
    (event_id, recipient, message_id, effective_at, expires_at, lift, listed, reason, account, scope, stream, provider)
  SELECT DISTINCT ON (f."eventId") f."eventId", f.recipient, f."messageId", e.effective_at, postern.at(f."expiresAt"),
         f.lift, f.listed, f.reason, f.account, f.scope, f.stream, f.provider`;

/** Whether an event `other` is a version of the one with this id, or that one itself. */
export const versionsOf = (id: Statement<unknown>): Statement<never> => sql`
  other.id BETWEEN (left(${id}::text, 24) || '000000000000')::uuid AND (left(${id}::text, 24) || 'ffffffffffff')::uuid`;

export interface StoreResult {
  events: string[] | null;
  quarantined: string[] | null;
  /** Numbers of the deliveries whose nonce was used before. Nothing of theirs was stored. */
  replayed: number[] | null;
}

/**
 * Invariant: bytes, events, facts and quarantine commit together, and a repeat changes nothing. It only inserts,
 * in key order, so concurrent calls can neither lose an update nor deadlock. `n` numbers the delivery of a row.
 */
export const storeDeliveries = sql<StoreResult>`
  WITH payload AS MATERIALIZED (
    SELECT * FROM json_to_recordset($1) AS p(n integer, provider text, lane text, digest uuid, nonce uuid, start integer, length integer)),
  vouched AS (
    INSERT INTO postern.payloads (received_at, digest, nonce, provider, lane, body)
    SELECT postern.now(), digest, nonce, provider, lane, substring($2::bytea FROM start FOR length)
      FROM payload WHERE nonce IS NOT NULL ORDER BY nonce
    ON CONFLICT DO NOTHING RETURNING nonce),
  replayed AS MATERIALIZED (SELECT n FROM payload WHERE nonce IS NOT NULL AND nonce NOT IN (SELECT nonce FROM vouched)),
  new_events AS (
    INSERT INTO postern.events
      (id, recipient, message_id, provider_ref, payload_digest, occurred_at, ingested_at, effective_at, expires_at,
       schema_version, listed, conflict, kind, lane, provider, account, reason, scope, policy, detail)
    SELECT id, recipient, "messageId", "providerRef", digest, postern.at("occurredAt"), postern.now(),
           least(postern.at("occurredAt"), postern.at("receivedAt"), postern.now()), postern.at("expiresAt"), "schemaVersion", listed,
           conflict OR (SELECT true FROM postern.events other
                         WHERE ${versionsOf(sql`e.id`)} AND other.id <> e.id ORDER BY other.id LIMIT 1) IS NOT NULL,
           kind, lane, provider, account, reason, scope, $6, decode(detail, 'base64')
      FROM json_to_recordset($3) AS e(n integer, id uuid, recipient uuid, "messageId" uuid, "providerRef" uuid, digest uuid,
             "occurredAt" bigint, "receivedAt" bigint, "expiresAt" bigint, "schemaVersion" smallint, listed boolean,
             conflict boolean, kind text, lane text, provider text, account text, reason text, scope text, detail text)
     WHERE n NOT IN (SELECT n FROM replayed) ORDER BY id, "messageId"
    ON CONFLICT DO NOTHING RETURNING id, effective_at, payload_digest),
  new_facts AS (
    ${insertFacts} FROM json_to_recordset($4) AS ${factRecord} JOIN new_events e ON e.id = f."eventId"
     ORDER BY f."eventId", f."messageId"),
  new_quarantine AS (
    INSERT INTO postern.quarantine
      (id, event_id, message_id, provider_ref, first_seen_at, retry_at, reason, provider, lane, problem, item)
    SELECT id, "eventId", "messageId", "providerRef", postern.now(), postern.now() + interval '1 second', reason, provider,
           lane, problem, decode(item, 'base64')
      FROM json_to_recordset($5) AS q(n integer, id uuid, "eventId" uuid, "messageId" uuid, "providerRef" uuid, reason text,
             provider text, lane text, problem text, item text)
     WHERE n NOT IN (SELECT n FROM replayed) AND ("eventId" IS NULL OR "eventId" IN (SELECT id FROM new_events))
     ORDER BY id
    ON CONFLICT DO NOTHING RETURNING id, event_id),
  -- Polls read the same pages again and again, so a page is kept only if it brought something new.
  kept AS (
    INSERT INTO postern.payloads (received_at, digest, provider, lane, body)
    SELECT postern.now(), digest, provider, lane, substring($2::bytea FROM start FOR length) FROM payload
     WHERE nonce IS NULL
       AND (lane <> 'poll' OR digest IN (SELECT payload_digest FROM new_events) OR EXISTS (SELECT FROM new_quarantine))
     ORDER BY digest
    ON CONFLICT DO NOTHING)
  SELECT (SELECT json_agg(id) FROM new_events) AS events,
         (SELECT json_agg(id) FROM new_quarantine WHERE event_id IS NULL) AS quarantined,
         (SELECT json_agg(n) FROM replayed) AS replayed,
         postern.commit_durably()`;

export const countStored = sql<{ count: number }>`SELECT count(*) FROM postern.events WHERE id = ANY ($1::uuid[])`;
