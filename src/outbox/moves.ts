// Every change of a message's state goes through `applyMoves`.
import type { Core } from "../core.js";
import { type Queryable, sql } from "../db/queryable.js";
import type { MessageState } from "../policy/vocabulary.js";
import { providerRefOf } from "./tag.js";

export type WaitingState = Extract<MessageState, "ready" | "held" | "sending" | "unknown">;

/** A message's row in the queue, as last read. */
export interface Position {
  id: string;
  attempt: number;
  provider: string;
}

export interface Destination {
  state: MessageState;
  reason?: string;
  /** From now until the row is due. Left out, that time stays. */
  delayMs?: number;
  nextProvider?: string;
  /** An earlier hand-off may have been accepted. */
  inDoubt?: boolean;
  /** Set when this is a verdict of the gate. */
  policy?: string;
  eventId?: string;
  providerRef?: string | null;
  detail?: MoveDetail;
}

/** Stored encrypted. */
export interface MoveDetail {
  providerId?: string;
  text?: string;
  actor?: string;
}

export interface Move extends Destination {
  message: Position;
  from: readonly WaitingState[];
  stage: "enqueue" | "claim" | "handoff" | "upkeep" | "event" | "operator";
}

const isAsSeen = sql`o.id = ANY ((SELECT $2::text::uuid[])::uuid[]) AND o.id = m.id AND o.attempt = m.attempt AND strpos(m."from", o.state) > 0`;

/**
 * Invariant: a move applies only to the attempt and state that its author saw. Every claim raises `attempt`, so a
 * worker that was replaced matches no row. A move and its evidence commit together.
 */
const move = sql<{ id: string }>`
  WITH m AS MATERIALIZED (
    SELECT *, state IN ('ready', 'held', 'sending', 'unknown') AS waits
      FROM json_to_recordset($1::text::json) AS m(id uuid, attempt integer, "from" text, stage text, state text, reason text,
             provider text, "nextProvider" text, "delayMs" float8, "inDoubt" boolean, policy text, "eventId" uuid,
             "providerRef" uuid, detail text)),
  waiting AS (
    UPDATE postern.outbox o
       SET state = m.state, reason = m.reason, provider = coalesce(m."nextProvider", o.provider),
           attempt = o.attempt + (m.state = 'sending')::integer,
           due_at = least(coalesce(postern.now() + trunc(m."delayMs") * interval '1 millisecond', o.due_at),
                          CASE WHEN m.state = 'ready' THEN o.expires_at END),
           doubt_since = CASE WHEN m."inDoubt" THEN coalesce(o.doubt_since, (
             SELECT max(at) FROM postern.transitions WHERE message_id = o.id AND state = 'sending'), (
             SELECT created_at FROM postern.messages WHERE id = o.id)) END
      FROM m WHERE m.waits AND ${isAsSeen} RETURNING m.*, o.stream, o.priority),
  ended AS (DELETE FROM postern.outbox o USING m WHERE NOT m.waits AND ${isAsSeen} RETURNING m.*, o.stream, o.priority),
  -- A reset link is a credential, and is kept no longer than it may be sent.
  wiped AS (DELETE FROM postern.contents WHERE id = ANY (ARRAY(SELECT id FROM ended WHERE priority = 0))),
  -- Events that came before their message could be found can be joined now.
  rejoin AS (
    UPDATE postern.quarantine SET retry_at = postern.now() WHERE id = ANY (ARRAY(
      SELECT id FROM postern.quarantine
       WHERE resolved_at IS NULL AND (message_id = ANY (ARRAY(SELECT id FROM ended))
          OR provider_ref = ANY (ARRAY(SELECT "providerRef" FROM ended)))
         FOR UPDATE SKIP LOCKED)))
  INSERT INTO postern.transitions
    (message_id, attempt, stage, state, stream, reason, provider, policy, event_id, provider_ref, detail)
  SELECT id, attempt + (state = 'sending')::integer, stage, state, stream, reason, provider, policy, "eventId", "providerRef",
         decode(detail, 'base64')
    FROM (SELECT * FROM waiting UNION ALL SELECT * FROM ended) moved
  RETURNING message_id::text AS id`;

/** Returns the ids of the messages that moved. */
export async function applyMoves(core: Core, db: Queryable, moves: readonly Move[]): Promise<Set<string>> {
  if (moves.length === 0) return new Set();
  const rows = moves.map(({ message: { id, attempt, provider }, from, detail, providerRef, ...destination }) => ({
    ...destination,
    id,
    attempt,
    provider,
    from: from.join(),
    providerRef: detail?.providerId ? providerRefOf(core, provider, detail.providerId) : providerRef,
    detail: detail && core.keys.encryptJson(detail, id),
  }));
  const moved = await db.query(move, [JSON.stringify(rows), `{${rows.map(({ id }) => id).join()}}`]);
  return new Set(moved.map(({ id }) => id));
}
