// Decides on each message that a claim has locked: it is handed off, it moves, or it stays for the next claim.

import { randomUUID } from "node:crypto";
import type { Core } from "../../config/core.js";
import { findStream, type KnownName, withLaterNames } from "../../config/stream-names.js";
import type { Queryable } from "../../db/queryable.js";
import { type CircuitCause, circuitCovers } from "../../policy/circuits.js";
import { conditionsOf } from "../../policy/conditions.js";
import { lastInterruptionAt, lastRestoreAt } from "../../policy/origin.js";
import { senderKey } from "../../records/identifiers/senders.js";
import type { ClaimRecord, Destination, Move } from "../../records/messages/moves.js";
import { takeSecurityRetry } from "../../records/messages/security-retries.js";
import type { ProbeSlots } from "../handoff/probes.js";
import { lockAllowances } from "./allowances.js";
import { type Cleared, type DueMessage, gateDue, type KnownStream } from "./gate.js";
import type { Siblings } from "./siblings.js";
import type { TenantLimits } from "./tenant-limits.js";

export interface Claim extends Omit<DueMessage, keyof Cleared>, Cleared {
  /** The name of the stream that it was queued under, which may be a former one. */
  lane: string;
  claim: ClaimRecord;
  /** Not set for large content, which is read at hand-off. */
  content?: Buffer;
  /** The open circuits that this hand-off is the probe of. */
  probes: CircuitCause[];
  /** Failures have been counted against its provider or sender, which an acceptance would clear. */
  followsFailures: boolean;
  /** It was queued before the last restart, recovery or restore of the database. */
  precedesInterruption: boolean;
}

export interface Room {
  messages: number;
  bytes: number;
}

/** Gives each message's stream, as its tenant has it. `renames` are those that the database knows of. */
export function streamsOf(owners: ReadonlyMap<number, Core>, renames: readonly KnownName[] | null): StreamLookUp {
  const known = new Map<string, KnownStream | undefined>();
  return ({ tenant, stream: name }) => {
    const key = `${tenant} ${name}`;
    if (!known.has(key)) {
      const owner = owners.get(tenant) as Core;
      const stream = withLaterNames(owner.streams, renames).get(findStream(owner.streams, name)?.name ?? "");
      known.set(key, stream && { owner, stream, sender: senderKey(owner, stream.from) });
    }
    return known.get(key);
  };
}

type StreamLookUp = (message: Pick<DueMessage, "tenant" | "stream">) => KnownStream | undefined;

/** A sibling may have been gathered from another state, or from the queue of another provider. */
const asSibling = (provider: string): Pick<Move, "from" | "nextProvider"> => ({
  from: ["ready", "held", "unknown"],
  nextProvider: provider,
});

/** What one claim has read and locked before it decides on any message. */
interface ClaimContext {
  provider: string;
  room: Room;
  now: number;
  streamOf: StreamLookUp;
  limits: TenantLimits;
  slots: ProbeSlots;
  siblings: Siblings;
}

/** A due message in neither list stays in the queue for the next claim. */
interface Decisions {
  claims: Claim[];
  moves: (Move & { message: DueMessage })[];
}

function claimOf(due: DueMessage, cleared: Cleared, claim: ClaimRecord, { provider, slots }: ClaimContext): Claim {
  return {
    ...due,
    ...cleared,
    attempt: due.attempt + 1,
    lane: due.stream,
    claim,
    probes: cleared.unconfirmedForMs === null ? slots.take(cleared.sender) : [],
    followsFailures: slots.conditions.circuits?.some((each) => circuitCovers(each, provider, cleared.sender)) ?? false,
    precedesInterruption:
      Math.min(due.createdAt, due.datedAt) <=
      Math.max(lastInterruptionAt(slots.conditions), lastRestoreAt(slots.conditions)),
  };
}

/** Gates each message, and spends the limits, allowances and security retries of those that it claims. */
export async function decideOnEach(
  core: Pick<Core, "streams">,
  tx: Queryable,
  rows: DueMessage[],
  context: ClaimContext,
): Promise<Decisions> {
  const { provider, room, now, streamOf, limits, slots, siblings } = context;
  const allowances = await lockAllowances(core, tx, rows, now);
  const { claims, moves }: Decisions = { claims: [], moves: [] };
  const move = (message: DueMessage, to: Destination): number =>
    moves.push({
      message,
      from: ["ready"],
      stage: "claim",
      ...(siblings.groupOf(message) && asSibling(provider)),
      ...to,
    });
  const id = randomUUID();
  let bytes = 0;
  for (const mail of siblings.byMail(rows)) {
    // All of a mail is gated before any of it is claimed, so that its recipients make one probe together.
    const gated = mail.map((due) => ({
      due,
      ...gateDue(due, streamOf(due), conditionsOf(slots.conditions, due.tenant)),
    }));
    const hasRoom = bytes < room.bytes && mail.every(({ tenant }) => limits.allowanceOf(tenant) > 0);
    const going = hasRoom ? siblings.pick(gated.filter(({ cleared }) => cleared).map(({ due }) => due)) : [];
    for (const { due, to, cleared } of gated) {
      const { policy, reason, eventId } = to;
      const isSecurity = cleared?.stream.class === "security";
      const quotaWaitMs = limits.quotaWaitMs(due, isSecurity);
      if (!cleared) move(due, to);
      else if (!going.includes(due)) continue;
      else if (quotaWaitMs) move(due, { state: "held", reason: "quota", delayMs: quotaWaitMs, policy });
      else if (!allowances.take(due)) move(due, { state: "blocked", reason: "rate-limited", policy });
      else if (cleared.isSecurityRetry && !(await takeSecurityRetry(tx, due)))
        move(due, { state: "blocked", reason: "bounce-permanent", eventId, policy });
      else {
        claims.push(claimOf(due, cleared, { id, at: now, policy: policy ?? null, reason, eventId }, context));
        limits.take(due, isSecurity);
        bytes += due.contentBytes;
      }
    }
  }
  await allowances.save();
  return { claims, moves };
}
