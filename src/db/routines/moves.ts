import { rowType } from "../binary-rows.js";
import { sql } from "../queryable.js";
import { inScope } from "../scope.js";
import { transitionCounts } from "./counts.js";
import { noteRecords } from "./journal.js";
import { plannedOnce } from "./planned-once.js";
import { isSecurityMail } from "./security-mail.js";

/** Of a transition: when the hand-off that it records began. Format 1 had a row of its own for that. */
export const handoffStart = sql`CASE WHEN state = 'sending' THEN at ELSE claimed_at END`;

// biome-ignore format: as a table's columns are listed
export const moveType = rowType("move", {
  id: "uuid", attempt: "integer", from_states: "text", stage: "text", state: "text", reason: "text", provider: "text",
  next_provider: "text", delay_ms: "float8", unconfirmed: "boolean", policy: "text", event_id: "uuid", provider_ref: "uuid",
  detail: "text", claim: "uuid", claimed_ms: "bigint", verdict_reason: "text", verdict_event_id: "uuid", mailbox_provider: "text",
});

const waits = sql`state IN ('ready', 'held', 'unknown')`;

const isAsSeen = sql`o.id = m.id AND (m.was_claimed OR o.attempt = m.attempt AND strpos(m.from_states, o.state) > 0)`;

/**
 * Invariant: a move applies only to a message that is still pending in the move's claim, or that is in the queue with the
 * attempt and state that its author saw. Every claim raises `attempt`, so a worker that was replaced matches no row.
 * A move and its evidence commit together.
 */
export const moves = inScope(sql`
${moveType.definition}

-- Returns the ids of the messages that moved, joined by commas.
CREATE FUNCTION postern.apply_moves(p_cell smallint, p_moves postern.move[], p_proof bytea, OUT moved_ids text) ${plannedOnce} AS $$
DECLARE
  released postern.outbox[];
  returning_ids uuid[];
  queued_ids uuid[];
BEGIN
  SELECT postern.leave_claims(p_cell, array_agg(claim), array_agg(id)), array_agg(id) FILTER (WHERE ${waits})
    INTO released, returning_ids FROM unnest(p_moves) WHERE claim IS NOT NULL HAVING count(*) > 0;
  IF cardinality(released) IS DISTINCT FROM cardinality(p_moves) THEN
    queued_ids := ARRAY(SELECT id FROM unnest(p_moves));
  END IF;
  IF returning_ids IS NOT NULL THEN
    INSERT INTO postern.outbox SELECT * FROM unnest(released) WHERE id = ANY (returning_ids);
  END IF;
  -- The locks come first, so that the next statement sees each message's last transition, and numbers the new one after it.
  IF queued_ids IS NOT NULL THEN
    PERFORM FROM postern.outbox WHERE id = ANY (queued_ids) ORDER BY id FOR UPDATE;
  END IF;
  WITH m AS MATERIALIZED (
    SELECT given.*, postern.now() + trunc(delay_ms) * interval '1 millisecond' AS next_due,
           ${waits} AS waits, item.was_claimed IS NOT NULL AS was_claimed, item.stream AS claimed_stream,
           item.priority AS claimed_priority, item.expires_at AS claimed_expiry, item.tenant AS claimed_tenant
      FROM unnest(p_moves) WITH ORDINALITY AS given
      LEFT JOIN (SELECT id, attempt + 1 AS attempt, stream, priority, expires_at, tenant, true AS was_claimed FROM unnest(released)) item
        USING (id, attempt)),
  waiting AS (
    UPDATE postern.outbox o
       SET state = m.state, reason = m.reason, attempt = m.attempt,
           provider = coalesce(m.next_provider, CASE WHEN m.was_claimed THEN m.provider ELSE o.provider END),
           due_at = least(coalesce(m.next_due, o.due_at),
                          CASE WHEN m.state = 'ready' THEN o.expires_at END),
           unconfirmed_since = CASE WHEN m.unconfirmed THEN coalesce(o.unconfirmed_since, postern.at(m.claimed_ms), (
             SELECT max(${handoffStart}) FROM postern.transitions WHERE message_id = o.id), (
             SELECT created_at FROM postern.messages WHERE id = o.id)) END
      FROM m WHERE o.id = ANY (ARRAY(SELECT id FROM m WHERE waits)) AND m.waits AND ${isAsSeen}
    RETURNING m.*, o.stream, o.priority, o.expires_at, o.tenant),
  dequeued AS (
    DELETE FROM postern.outbox o USING m
     WHERE o.id = ANY (ARRAY(SELECT id FROM m WHERE NOT waits AND NOT was_claimed)) AND NOT m.waits AND NOT m.was_claimed AND ${isAsSeen}
    RETURNING m.*, o.stream, o.priority, o.expires_at, o.tenant),
  ended AS MATERIALIZED (
    SELECT * FROM dequeued
    UNION ALL
    SELECT *, claimed_stream, claimed_priority, claimed_expiry, claimed_tenant FROM m WHERE was_claimed AND NOT waits),
  -- A reset link is a credential, and is kept no longer than it may be sent.
  wiped AS (
    DELETE FROM postern.contents_0 WHERE id = ANY (ARRAY(SELECT id FROM ended WHERE ${isSecurityMail(sql`ended`)}))
       AND (kept_until IS NULL OR id NOT IN (SELECT id FROM ended WHERE state = 'accepted'))),
  -- Events that came before their message could be found can be joined now.
  rejoin AS (
    UPDATE postern.quarantine SET retry_at = postern.now() WHERE id = ANY (ARRAY(
      SELECT id FROM postern.quarantine WHERE resolved_at IS NULL AND id = ANY (ARRAY(
        SELECT id FROM postern.quarantine WHERE resolved_at IS NULL AND message_id = ANY (ARRAY(SELECT id FROM ended))
        UNION ALL
        SELECT id FROM postern.quarantine WHERE resolved_at IS NULL AND provider_ref = ANY (ARRAY(SELECT provider_ref FROM ended))))
         FOR UPDATE SKIP LOCKED))),
  moved AS (SELECT * FROM waiting UNION ALL SELECT * FROM ended),
  added AS (
    INSERT INTO postern.transitions
      (cell, tenant, message_id, seq, attempt, stage, state, stream, reason, provider, policy, event_id, provider_ref, detail, expires_at,
       claimed_at, verdict_reason, verdict_event_id)
    SELECT p_cell, tenant, id, coalesce((SELECT seq FROM postern.transitions WHERE message_id = moved.id ORDER BY seq DESC LIMIT 1), 0) + 1,
           attempt, stage, state, stream, reason, provider, policy, event_id, provider_ref,
           decode(detail, 'base64'), CASE WHEN state IN ('accepted', 'failed') THEN expires_at END,
           postern.at(claimed_ms), verdict_reason, verdict_event_id
      FROM moved
    RETURNING cell, tenant, message_id, seq, at, stage, state, stream, provider, reason, event_id, expires_at, claimed_at, verdict_reason),
  records AS MATERIALIZED (
    SELECT added.*, at AS stored_at, given.*
      FROM added JOIN (SELECT id, ordinality AS position, mailbox_provider AS known_mailbox FROM moved) given ON id = message_id),
  note AS (${noteRecords("transitions", sql`records r`, sql`p_proof`, transitionCounts)})
  SELECT string_agg(message_id::text, ',') INTO moved_ids FROM added;
END $$;
`);
