// Writes to the queue that are not evidence, such as when a message is due. A change of its state is a move, in moves.ts,
// and new mail is queued by postern.enqueue.

import type { Core } from "../../config/core.js";
import { type Queryable, sql } from "../../db/queryable.js";
import { inCell } from "../../db/routines/in-cell.js";
import { pollSoon } from "../providers/feeds.js";

const bringForward = sql`
  UPDATE postern.outbox SET due_at = least(due_at, postern.now())
   WHERE state = 'held' AND reason IN ('ambiguous', 'bounce-transient') AND recipient = ANY ($1::uuid[])
  RETURNING id`;

/** After a lift or a delivery, these recipients' held mail need not wait out its hold. */
export async function reconsiderHolds(
  core: Pick<Core, "providers">,
  db: Queryable,
  recipients: readonly string[],
): Promise<void> {
  if ((await db.query(bringForward, [recipients])).length > 0) await pollSoon(core, db);
}

const bringForwardOverQuota = sql`
  UPDATE postern.outbox SET due_at = least(due_at, postern.now()) WHERE state = 'held' AND reason = 'quota'
  RETURNING 1`;

/** After a change of the tenant's quota, its held mail need not wait for the next day. */
export async function reconsiderQuotaHolds(core: Pick<Core, "providers">, db: Queryable): Promise<void> {
  if ((await db.query(bringForwardOverQuota)).length > 0) await pollSoon(core, db);
}

const markRefused = sql`
  UPDATE postern.outbox SET refused_by = $1, sender = refused.sender
    FROM unnest($2::uuid[], $3::text[]) AS refused(id, sender) WHERE outbox.id = refused.id`;

/** A later refusal of these messages by the same provider is then no evidence against their sender or the account. */
export async function noteRefusals(
  tx: Queryable,
  provider: string,
  refused: readonly { id: string; sender: string }[],
): Promise<void> {
  if (refused.length > 0)
    await tx.query(markRefused, [provider, refused.map(({ id }) => id), refused.map(({ sender }) => sender)]);
}

const setDueTimes = sql`
  UPDATE postern.outbox SET due_at = postern.at(postern.ms(postern.now()) + trunc(next.ms)::bigint)
    FROM unnest($1::uuid[], $2::float8[]) AS next(id, ms) WHERE outbox.id = next.id`;

export async function postpone(tx: Queryable, waits: readonly { id: string; ms: number }[]): Promise<void> {
  await tx.query(setDueTimes, [waits.map(({ id }) => id), waits.map(({ ms }) => ms)]);
}

const setCalls = sql`
  UPDATE postern.outbox SET sent_with = call.shared, mail_id = CASE WHEN call.shared IS NOT NULL THEN mail_id END
    FROM unnest($1::uuid[], $2::uuid[]) AS call(id, shared) WHERE outbox.id = call.id`;

/** Notes the shared call that each message is part of. One that is part of none goes by itself from now on. */
export async function noteSharedCalls(
  tx: Queryable,
  calls: readonly { id: string; sentWith: string | null }[],
): Promise<void> {
  if (calls.length > 0) await tx.query(setCalls, [calls.map(({ id }) => id), calls.map(({ sentWith }) => sentWith)]);
}

const clearCalls = sql`UPDATE postern.outbox SET sent_with = NULL WHERE id = ANY ($1::uuid[])`;

/** For unconfirmed messages whose call can no longer show whether they went. They stay siblings, so that none is repeated alone. */
export async function forgetSharedCalls(tx: Queryable, ids: readonly string[]): Promise<void> {
  if (ids.length > 0) await tx.query(clearCalls, [ids]);
}

const bringForwardOfAccount = sql`
  UPDATE postern.outbox SET due_at = least(due_at, postern.now()) WHERE id IN (
    SELECT id FROM postern.outbox
     WHERE state = 'held' AND reason IN ('ambiguous', 'bounce-transient')
       AND id IN (SELECT id FROM postern.messages WHERE account = $1::text) FOR UPDATE SKIP LOCKED)`;

/** After a change of address, a hold that is about the old address need not be waited out. */
export async function reconsiderHoldsOfAccount(db: Queryable, account: string): Promise<void> {
  await db.query(bringForwardOfAccount, [account]);
}

interface EndedMessage {
  id: string;
  domain: string;
  provider: string;
  priority: number;
  attempt: number;
  dueAt: number | undefined;
  expiresAt: number | undefined;
  lifetimeMs: number;
}

const insertEnded = sql`
  INSERT INTO postern.outbox
    (cell, tenant, id, recipient, domain, due_at, dated_at, expires_at, attempt, content_bytes, priority, state, stream, provider, sender)
  SELECT CURRENT_CELL, m.tenant, m.id, m.recipient, given.domain, due.at, due.at,
         coalesce(postern.at(given."expiresAt"), due.at + given."lifetimeMs" * interval '1 millisecond'), given.attempt,
         coalesce((SELECT octet_length(body) FROM postern.contents WHERE id = m.content_id), 0), given.priority, 'held',
         m.stream, given.provider, m.sender
    FROM json_to_recordset($1)
      AS given(id uuid, domain uuid, "dueAt" bigint, "expiresAt" bigint, "lifetimeMs" bigint, attempt integer, priority smallint, provider text)
    JOIN postern.messages m USING (id), LATERAL (SELECT greatest(postern.now(), m.scheduled_at, postern.at(given."dueAt")) AS at) due`;

/** Puts messages that have ended back in the queue, as held. A move must follow in the same transaction. */
export async function requeueEnded(tx: Queryable, messages: readonly EndedMessage[]): Promise<void> {
  if (messages.length > 0) await tx.query(insertEnded, [JSON.stringify(messages)]);
}

/** A message that takes the place of a queued one after a change of address. */
interface Successor {
  id: string;
  replaces: string;
  /** The id of the change of address. */
  change: string | null;
  recipient: string;
  domain: string;
  /** Encrypted. */
  address: string;
  mailboxProvider: string;
}

/**
 * The successor keeps the content, the key and the expiry. Its `key_slot` is negative, so it cannot collide with that
 * of another recipient of the same mail.
 */
const insertSuccessors = inCell(sql`
  WITH successor AS (
    SELECT * FROM json_to_recordset($1)
      AS s(id uuid, replaces uuid, change uuid, recipient uuid, domain uuid, address text, "mailboxProvider" text)),
  messages AS (
    INSERT INTO postern.messages
      (cell, tenant, id, created_at, redirected_at, addressed_at, key, key_slot, content_id, content_digest, replaces, recipient, stream, policy, account, ref, address,
       scheduled_at, mailbox_provider, tag_keys, tags, trace, sender)
    SELECT CURRENT_CELL, m.tenant, s.id, m.created_at, postern.now(), c.at + interval '1 millisecond', m.key, -1 - ('x' || right(s.id::text, 12))::bit(48)::bigint, m.content_id,
           m.content_digest, m.id, s.recipient, m.stream, m.policy, m.account, m.ref, decode(s.address, 'base64'),
           m.scheduled_at, s."mailboxProvider", m.tag_keys, m.tags, m.trace, m.sender
      FROM successor s JOIN postern.messages m ON m.id = s.replaces JOIN postern.address_changes c ON c.id = s.change)
  INSERT INTO postern.outbox
    (cell, tenant, id, recipient, domain, due_at, dated_at, expires_at, content_bytes, priority, state, stream, provider, sender)
  SELECT CURRENT_CELL, o.tenant, s.id, s.recipient, s.domain, o.due_at, o.dated_at,
         o.expires_at, o.content_bytes, o.priority, 'ready', o.stream, o.provider, o.sender
    FROM successor s JOIN postern.outbox o ON o.id = s.replaces
  RETURNING id`);

export async function queueSuccessors(tx: Queryable, successors: readonly Successor[]): Promise<void> {
  await tx.query(insertSuccessors, [JSON.stringify(successors)]);
}
