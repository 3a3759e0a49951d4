// After a failover, a point-in-time recovery or a restart from a snapshot, the database may have forgotten that it sent
// some of its waiting mail. Such mail is sent only once the feeds have been read past the interruption, and show no
// trace of it.

import type { Core } from "../../config/core.js";
import type { Stream } from "../../config/resolve.js";
import { readCellsInUse } from "../../db/cells.js";
import { keysetPages, NO_ID } from "../../db/pages.js";
import { type Queryable, sql } from "../../db/queryable.js";
import { everywhere, within } from "../../db/scope.js";
import type { Conditions } from "../../policy/conditions.js";
import { lastInterruptionAt } from "../../policy/origin.js";
import { awaitsFeeds } from "../../policy/routing.js";
import { type Acceptance, acceptanceEvidence } from "../../records/messages/acceptance.js";
import { applyMoves, type Destination, type Move, type Position } from "../../records/messages/moves.js";
import { SECOND } from "../../util/time.js";
import { afterStop, RECOVERED_REASON, stayUnknown } from "../steps.js";
import type { DueMessage } from "./gate.js";

/** Mail that may go past a stale feed, such as a password reset, waits no longer than this for it. */
const URGENT_WAIT_MS = 15 * SECOND;
const URGENT_RECHECK_MS = 2 * SECOND;

/** Mail that may go past a stale feed waits only after a recovery, since nearly every restart has lost nothing. */
function waitForFeeds(stream: Stream, conditions: Conditions): Destination | undefined {
  // The lost history may have failed over to any of the stream's providers.
  if (!awaitsFeeds(stream.routes, conditions)) return undefined;
  const { now, origin } = conditions;
  // Like a hold for a stale feed, it ends with the poll that is under way.
  if (stream.onStale === "hold")
    return { ...afterStop({ verdict: "hold", reason: "stale" }, stream, now), reason: RECOVERED_REASON };
  const waitedMs = now - (origin?.recoveredAt ?? 0);
  return waitedMs < URGENT_WAIT_MS
    ? { state: "held", reason: RECOVERED_REASON, delayMs: URGENT_RECHECK_MS }
    : undefined;
}

function destinationOf(
  message: DueMessage,
  proof: Acceptance | undefined,
  stream: Stream | undefined,
  conditions: Conditions,
): Destination | undefined {
  // After an attempt that is on record, a drop may be about that attempt, which an operator has since retried.
  if (proof && (!proof.dropped || message.attempt === (message.deferredLookUps ?? 0)))
    return { state: "accepted", reason: RECOVERED_REASON, eventId: proof.eventId, providerRef: proof.providerRef };
  // If an operator retries expired mail, it comes through here again.
  return stream && message.expiresAt > conditions.now ? waitForFeeds(stream, conditions) : undefined;
}

/**
 * Says whether the provider is asked about a message before its hand-off. A look-up would also find an attempt that is on
 * record. Only a recovery is worth the wait for an answer, and security mail is not looked up after a mere restart.
 */
function planLookUp(message: DueMessage, stream: Stream | undefined, conditions: Conditions): void {
  const { attempt, deferredLookUps = 0, datedAt } = message;
  const since = lastInterruptionAt(conditions);
  const precedesRecovery = datedAt <= (conditions.origin?.recoveredAt ?? 0);
  const isSecurity = stream?.class === "security";
  if (attempt > deferredLookUps || !(isSecurity ? precedesRecovery : datedAt <= since)) return;
  message.mayHaveGoneBy = since;
  message.waitsForLookUp = precedesRecovery && !isSecurity;
}

/** Call in a claim, on the rows that it has locked. Returns those that go on to the gate. */
export async function setAsideRecovered(
  core: Pick<Core, "keys">,
  tx: Queryable,
  rows: DueMessage[],
  streamOf: (message: DueMessage) => Stream | undefined,
  conditions: Conditions,
): Promise<DueMessage[]> {
  const since = lastInterruptionAt(conditions);
  // An unconfirmed hand-off is repeated only to a provider that recognises it, which is safe in any history.
  const earlier = rows.filter(({ createdAt, unconfirmedSince }) => createdAt <= since && unconfirmedSince === null);
  if (earlier.length === 0) return rows;
  const evidence = await acceptanceEvidence(
    tx,
    earlier.map(({ id }) => id),
  );
  const moves: Move[] = [];
  for (const message of earlier) {
    const stream = streamOf(message);
    const to = destinationOf(message, evidence.get(message.id), stream, conditions);
    // A sibling can have been gathered from a hold.
    if (to) moves.push({ message, from: ["ready", "held"], stage: "claim", ...to });
    else planLookUp(message, stream, conditions);
  }
  const moved = await applyMoves(core, tx, moves);
  return rows.filter(({ id }) => !moved.has(id));
}

const selectMayHaveGone = everywhere(sql`
  SELECT 1 FROM postern.outbox WHERE state = 'held' OR state = 'ready' AND (due_at <= postern.now() OR attempt > 0) LIMIT 1`);

const selectSubmitted = sql`SELECT FROM postern.submissions WHERE message IS NOT NULL LIMIT 1`;

/** Mail that is scheduled for later cannot have gone in any history. */
export const hasMailThatMayHaveGone = async (db: Queryable): Promise<boolean> =>
  (await db.query(selectSubmitted)).length > 0 || (await db.query(selectMayHaveGone)).length > 0;

const lockExpired = sql<Position>`
  SELECT id, attempt, provider FROM postern.outbox
   WHERE id > $1 AND state IN ('ready', 'held') AND expires_at <= postern.now() ORDER BY id LIMIT 1000 FOR UPDATE`;

/** What is past its expiry at the recovery may have gone in time, and must not end as unsent. */
export async function markExpiredAsUnknown(core: Pick<Core, "keys">, tx: Queryable): Promise<void> {
  for (const cell of await readCellsInUse(tx)) {
    const own = within(tx, { cell });
    for await (const page of keysetPages<Position>((last) => own.query(lockExpired, [last?.id ?? NO_ID]))) {
      const moves = page.map(
        (message): Move => ({ message, from: ["ready", "held"], stage: "upkeep", ...stayUnknown(RECOVERED_REASON, 0) }),
      );
      await applyMoves(core, own, moves);
    }
  }
}
