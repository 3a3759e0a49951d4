// Reviews unknown sends: hand-offs whose worker died or whose answer was lost, so that the mail may or may not have
// gone.

import type { Core } from "../../config/core.js";
import { findStream } from "../../config/stream-names.js";
import { sql } from "../../db/queryable.js";
import type { Conditions } from "../../policy/conditions.js";
import { readUpTo } from "../../policy/routing.js";
import type { FeedError } from "../../providers/contract.js";
import { tagOf } from "../../records/identifiers/tag.js";
import { type Acceptance, acceptanceEvidence } from "../../records/messages/acceptance.js";
import { mailboxOf } from "../../records/messages/addresses.js";
import { requeuedAfterBounceAt } from "../../records/messages/bounce-resends.js";
import { applyMoves, type Destination, type Position } from "../../records/messages/moves.js";
import { postpone } from "../../records/messages/queue.js";
import { readConditions } from "../../records/providers/circuits.js";
import { groupBy } from "../../util/collections.js";
import { safeDescription } from "../../util/log.js";
import { allFinished } from "../../util/promises.js";
import { MINUTE, within, withTimeout } from "../../util/time.js";
import { isCallUnknown, type Sibling } from "../handoff/audience.js";
import { mayRepeat, reviewDelayMs } from "../steps.js";

interface UnknownSend extends Position, Pick<Sibling, "mailId" | "sentWith"> {
  stream: string;
  address: Buffer;
  createdAt: number;
  unconfirmedForMs: number;
  /** How often it has been sent again because the provider showed no trace of it. */
  resends: number;
  /** An earlier attempt bounced, and a look-up would find that one. */
  bouncedBefore: boolean;
  /** It was waiting at a restore, so nobody knows when it may have gone, or through which provider. */
  restored: boolean;
  conditions: Conditions;
}

const REVIEW_BATCH = 50;
/** How long after a hand-off has ended a provider may take to show it in a look-up or a feed. */
const TIME_TO_SHOW_MS = 2 * MINUTE;
/** A provider that reports nothing must not make us mail someone without end. */
const MAX_RESENDS = 2;

const lockForReview = sql<Omit<UnknownSend, "conditions">>`
  SELECT o.id, o.attempt, o.provider, o.stream, m.address, m.created_at AS "createdAt",
         postern.ms(postern.now()) - postern.ms(o.unconfirmed_since) AS "unconfirmedForMs",
         (SELECT count(*) FROM postern.transitions WHERE message_id = o.id AND reason = 'no-trace') AS resends,
         ${requeuedAfterBounceAt(sql`o.id`)} IS NOT NULL AS "bouncedBefore",
         EXISTS (SELECT FROM postern.transitions
                  WHERE message_id = o.id AND attempt = o.attempt AND state = 'unknown' AND reason = 'restored') AS restored,
         o.sent_with AS "sentWith", o.mail_id AS "mailId"
    FROM postern.outbox o JOIN postern.messages m USING (id)
   WHERE o.state = 'unknown' AND o.due_at <= postern.now() ORDER BY o.due_at LIMIT $1 FOR UPDATE OF o SKIP LOCKED`;

/**
 * What a look-up gave, other than the message. "absent": the provider answered, and did not have it. "unanswered": it may
 * answer at the next review. "impossible": there is no look-up for this message, or our key may not make it.
 */
type NotFound = "absent" | "unanswered" | "impossible";

async function lookUp(
  core: Pick<Core, "installation" | "keys" | "log" | "providers">,
  send: UnknownSend,
  signal: AbortSignal,
): Promise<{ providerId?: string } | NotFound> {
  const { stream, createdAt } = send;
  const id = send.sentWith ?? send.id;
  const provider = core.providers.get(send.provider);
  const to = mailboxOf(core.keys, send)?.address;
  if (!provider?.adapter.lookUp || !to || send.bouncedBefore) return "impossible";
  if (signal.aborted) return "unanswered";
  try {
    const looking = provider.adapter.lookUp({ id, stream, createdAt, to, tag: tagOf(core, id) }, signal);
    return await within(
      provider.timeout,
      looking.then((found) => found ?? ("absent" as const)),
      "unanswered" as const,
    );
  } catch (error) {
    const problem = (error as Partial<FeedError> | null)?.problem;
    if (problem !== "rate-limited")
      core.log.warn({ provider: provider.name, error: safeDescription(error) }, "look-up of an unknown send failed");
    return problem === "credentials" ? "impossible" : "unanswered";
  }
}

/**
 * For a stream that prefers a rare duplicate to a lost message: whether the provider has had time to show the mail, and
 * has not.
 */
function mayResend(core: Pick<Core, "providers" | "streams">, send: UnknownSend, lookedUp: NotFound): boolean {
  // The feeds cannot stand in for the look-up, because most show only failures.
  if (lookedUp === "unanswered") return false;
  const provider = core.providers.get(send.provider);
  if (!provider || findStream(core.streams, send.stream)?.onUnknown !== "resend" || send.resends >= MAX_RESENDS)
    return false;
  const { conditions } = send;
  const dueToShowAt = conditions.now - send.unconfirmedForMs + provider.timeout + TIME_TO_SHOW_MS;
  const checkedUpTo =
    lookedUp === "absent" ? conditions.now : provider.feeds.length > 0 ? readUpTo(provider, conditions) : 0;
  return checkedUpTo >= dueToShowAt;
}

async function review(
  core: Pick<Core, "installation" | "keys" | "log" | "providers" | "streams">,
  send: UnknownSend,
  evidence: Acceptance | undefined,
  signal: AbortSignal,
): Promise<Destination | undefined> {
  if (evidence) return { state: "accepted", eventId: evidence.eventId, providerRef: evidence.providerRef };
  const provider = core.providers.get(send.provider);
  if (isCallUnknown(send, provider)) return undefined;
  if (!send.restored && mayRepeat(provider, send.unconfirmedForMs)) {
    return { state: "ready", reason: "idempotent-repeat", unconfirmed: true, delayMs: 0 };
  }
  const found = await lookUp(core, send, signal);
  if (typeof found === "object")
    return { state: "accepted", reason: "looked-up", detail: { providerId: found.providerId } };
  return mayResend(core, send, found) ? { state: "ready", reason: "no-trace", delayMs: 0 } : undefined;
}

/** Settles unknown sends by an event, the provider's idempotency key or its look-up. Never by a blind resend. */
export async function reviewUnknown(
  core: Pick<Core, "db" | "installation" | "keys" | "log" | "providers" | "streams">,
  stopping: AbortSignal,
): Promise<void> {
  const db = core.db.inBackground;
  // The next review is set first, so that no other process looks these up meanwhile.
  const due = await db.transaction(async (tx) => {
    const rows = await tx.query(lockForReview, [REVIEW_BATCH]);
    await postpone(
      tx,
      rows.map(({ id, unconfirmedForMs }) => ({ id, ms: reviewDelayMs(unconfirmedForMs) })),
    );
    const conditions = await readConditions(tx);
    return rows.map((row) => ({ ...row, conditions }));
  });
  // Read after the feeds' progress was, so that every event up to that progress is seen.
  const evidence = await acceptanceEvidence(
    db,
    due.map(({ id }) => id),
  );
  // Each provider's look-ups share one deadline, so one that hangs does not hold up the others' reviews.
  const reviews = [...groupBy(due, ({ provider }) => provider)].map(async ([provider, sends]) => {
    const signal = withTimeout(stopping, core.providers.get(provider)?.timeout ?? 0);
    for (const message of sends) {
      const to = await review(core, message, evidence.get(message.id), signal);
      if (to) await applyMoves(core, db, [{ message, from: ["unknown"], stage: "upkeep", ...to }]);
    }
  });
  await allFinished(reviews);
}
