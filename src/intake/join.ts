import { type Queryable, sql } from "../db/queryable.js";
import type { WaitingState } from "../outbox/moves.js";
import type { JoinedMessage } from "../policy/facts.js";

export interface Clues {
  messageId: string | null;
  providerRef: string | null;
  recipient: string | null;
}

export interface Joined extends JoinedMessage {
  /** Null once the message has ended. */
  waiting: { state: WaitingState; attempt: number; provider: string; inDoubt: boolean } | null;
}

const selectMessages = sql<Joined & { n: number }>`
  SELECT clue.n, m.*,
         (SELECT json_build_object('state', state, 'attempt', attempt, 'provider', provider, 'inDoubt', doubt_since IS NOT NULL)
            FROM postern.outbox WHERE id = m.id) AS waiting
    FROM json_to_recordset($1) AS clue(n integer, "messageId" uuid, "providerRef" uuid, recipient uuid), LATERAL (
      (SELECT id, recipient, account, stream FROM postern.messages WHERE id = clue."messageId")
      UNION ALL
      (SELECT sent.* FROM postern.transitions t,
              LATERAL (SELECT id, recipient, account, stream FROM postern.messages WHERE id = t.message_id LIMIT 1) sent
        WHERE t.provider_ref = clue."providerRef" ORDER BY sent.recipient = clue.recipient DESC, sent.id LIMIT 1)
      LIMIT 1) m`;

/** Each event's message, found by our id or else by the provider's. */
export async function joinMessages<Event extends Clues>(
  db: Queryable,
  events: readonly Event[],
): Promise<Map<Event, Joined>> {
  const joinable = events.filter((event) => event.messageId ?? event.providerRef);
  if (joinable.length === 0) return new Map();
  const clues = joinable.map(({ messageId, providerRef, recipient }, n) => ({ n, messageId, providerRef, recipient }));
  const rows = await db.query(selectMessages, [JSON.stringify(clues)]);
  return new Map(rows.map((row) => [joinable[row.n] as Event, row]));
}
