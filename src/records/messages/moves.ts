// Every change of a message's state goes through `applyMoves`, except the start of a hand-off, which is in claims.ts.

import type { Core } from "../../config/core.js";
import { OWN_SCOPE } from "../../db/cells.js";
import { type Queryable, queryOne, type Statement, sql } from "../../db/queryable.js";
import { moveType } from "../../db/routines/moves.js";
import { type RowValue, records } from "../../db/rows.js";
import { within } from "../../db/scope.js";
import { isTenantProvider } from "../../policy/provider-names.js";
import type { MessageState } from "../../policy/vocabulary.js";
import { SECOND } from "../../util/time.js";
import { makeDueByProviderRef } from "../events/quarantine.js";
import { providerRefOf } from "../identifiers/tag.js";
import { proofOf, type WrittenValues } from "../journal.js";

/** The states of a message that is in the queue. */
export type WaitingState = Extract<MessageState, "ready" | "held" | "unknown">;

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
  unconfirmed?: boolean;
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

/** The claim that took a message from the queue, and the gate's verdict on it then. */
export interface ClaimRecord {
  id: string;
  at: number;
  /** Null for a hand-off that began in format 1, whose verdict is a transition already. */
  policy: string | null;
  reason?: string | null;
  eventId?: string | null;
}

export interface Move extends Destination {
  message: Position & {
    /** If it is at hand, to spare a look-up. */
    mailboxProvider?: string | null;
    /** It may also have been handed off in a history that the database has lost. */
    precedesInterruption?: boolean;
  };
  /** Set when the move ends a hand-off. Its one transition then records the verdict too. */
  claim?: ClaimRecord;
  /** The states from which it applies to a message in the queue. */
  from: readonly WaitingState[];
  stage: "enqueue" | "claim" | "handoff" | "upkeep" | "event" | "operator";
}

const movingWith = (moves: Statement<never>): Statement<{ ids: string | null; cell: number; now: number }> => sql`
  SELECT postern.apply_moves(CURRENT_CELL, ${moves}, decode($2::text, 'hex')) AS ids,
         CURRENT_CELL AS cell, postern.now() AS now`;

/** Moves that end hand-offs are many, and always on Postern's own connection. Others may go through an ORM. */
const moveClaimed = movingWith(sql`$1::postern.move[]`);
const moveAny = movingWith(sql`$1::text::postern.move[]`);

/** An event that names only a provider's id is tried by itself for longer than this. */
const JOINS_UNAIDED_MS = 5 * SECOND;

/** Whether a shared provider may have had the message long before this move stores the provider's id for it. */
const isLate = ({ claim, message }: Move, now: number): boolean =>
  !isTenantProvider(message.provider) &&
  (!claim || message.attempt > 1 || Boolean(message.precedesInterruption) || now - claim.at > JOINS_UNAIDED_MS);

/** A move as a row of the type postern.move, and as the transition that it will become. */
function formsOf(
  core: Pick<Core, "keys">,
  move: Move,
): { row: RowValue[]; transition: WrittenValues; providerRef?: string | null } {
  const { message, claim, from, stage, state, reason, nextProvider, delayMs, unconfirmed, eventId } = move;
  const { id, attempt, provider } = message;
  const providerRef = move.detail?.providerId
    ? providerRefOf(core, provider, move.detail.providerId)
    : move.providerRef;
  const detail = move.detail && core.keys.encryptJson(move.detail, id);
  const policy = claim?.policy ?? move.policy;
  const claimedAt = claim?.policy ? claim.at : undefined;
  // biome-ignore format: as the type and the table list them
  return {
    providerRef,
    row: [
      id, attempt, from.join("/"), stage, state, reason, provider, nextProvider, delayMs, unconfirmed, policy, eventId, providerRef,
      detail, claim?.id, claimedAt, claim?.reason, claim?.eventId, message.mailboxProvider,
    ],
    transition: {
      message_id: id, event_id: eventId, provider_ref: providerRef, attempt, stage, state, provider, reason, policy, detail,
      claimed_at: claimedAt, verdict_reason: claim?.reason, verdict_event_id: claim?.eventId,
    },
  };
}

/** Returns the ids of the messages that moved: those that were still as their move's author saw them. */
export async function applyMoves(
  core: Pick<Core, "keys">,
  db: Queryable,
  moves: readonly Move[],
): Promise<Set<string>> {
  if (moves.length === 0) return new Set();
  const forms = moves.map((move) => formsOf(core, move));
  const proof = proofOf(
    core.keys,
    "transitions",
    forms.map(({ transition }) => transition),
  );
  const rows = forms.map(({ row }) => row);
  const { ids, cell, now } = moves[0]?.claim
    ? await queryOne(db, moveClaimed, [moveType.array(rows), proof])
    : await queryOne(db, moveAny, [records(rows), proof]);
  if (cell !== OWN_SCOPE.cell) {
    // The routine wakes the events that wait in its own cell. A shared provider's wait in the installation's.
    const lateRefs = moves.flatMap((move, index) => (isLate(move, now) && forms[index]?.providerRef) || []);
    await makeDueByProviderRef(within(db, OWN_SCOPE), lateRefs);
  }
  return new Set(ids?.split(","));
}
