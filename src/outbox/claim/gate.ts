// Pure: where the gate sends a message that a claim has taken from the queue.
import type { Core } from "../../config/core.js";
import type { Stream } from "../../config/resolve.js";
import { identityOf, type Mailbox } from "../../policy/address.js";
import type { Conditions } from "../../policy/conditions.js";
import type { History } from "../../policy/facts.js";
import { decide } from "../../policy/verdict.js";
import { isAllowed } from "../../records/identifiers/recipient-keys.js";
import type { Destination, Position } from "../../records/messages/moves.js";
import { isCallUnknown, type Sibling } from "../handoff/audience.js";
import { afterStop, mayRepeat, RECHECK_MS, stayUnknown } from "../steps.js";

export interface DueMessage extends Position, Sibling {
  tenant: number;
  stream: string;
  /** Why it was last made ready. */
  reason: string | null;
  recipient: string;
  domain: string;
  account: string | null;
  /** The key of its From address. Null for the stream's own. */
  sender: string | null;
  refusedBy: string | null;
  /** The providers that have dropped it, or that cannot take it. Not set before its first attempt. */
  passedOver?: string[];
  address: Buffer | null;
  /** The traceparent of the span that enqueued it. */
  trace: string | null;
  mailboxProvider: string | null;
  facts: History | null;
  /** Set if it was queued again after a bounce: when, and whether an earlier attempt has arrived after all. */
  afterBounce?: { at: number; arrived: boolean } | null;
  createdAt: number;
  datedAt: number;
  expiresAt: number;
  unconfirmedSince: number | null;
  contentId: string;
  contentRow: string;
  /** A change of the account's address that this message has to follow. */
  addressChange: string | null;
  contentBytes: number;
  /** The time of an interruption of the database, if this message may have gone in history that was lost then. */
  mayHaveGoneBy?: number;
  /** It is not handed off while a rate limit or a short outage keeps it from being looked up. */
  waitsForLookUp?: boolean;
  /** How many of its attempts ended in such a wait. Not set before its first attempt. */
  deferredLookUps?: number;
}

/** A message's stream as its tenant has it in this process, with the key of that stream's own sender. */
export interface KnownStream {
  owner: Core;
  stream: Stream;
  sender: string;
}

/** Its `stream` has only the routes that the message may still take. */
export interface Cleared extends KnownStream {
  mailbox: Mailbox;
  unconfirmedForMs: number | null;
  /** It is security mail that the policy lets past an old permanent bounce. */
  isSecurityRetry: boolean;
}

/** `cleared` is set when the message may be handed off now. */
interface Gated {
  to: Destination;
  cleared?: Cleared;
}

/** If the configuration has changed so that none is left, every route gets another try. */
function withoutRoutes(stream: Stream, passedOver: readonly string[] | undefined): Stream {
  if (!passedOver?.length) return stream;
  const [first, ...others] = stream.routes.filter(({ name }) => !passedOver.includes(name));
  return first ? { ...stream, routes: [first, ...others] } : stream;
}

export function gateDue(due: DueMessage, known: KnownStream | undefined, conditions: Conditions): Gated {
  const { now } = conditions;
  const unconfirmedForMs = due.unconfirmedSince === null ? null : now - due.unconfirmedSince;
  const unconfirmed = unconfirmedForMs !== null;
  if (due.afterBounce?.arrived) return { to: { state: "accepted" } };
  if (due.expiresAt <= now) return { to: { state: "expired", reason: unconfirmed ? "unknown" : "unsent" } };
  if (due.addressChange) return { to: { state: "cancelled", reason: "redirected" } };
  // Mail that may have gone already is never called blocked or held.
  const stop = (to: Destination): Gated => ({
    to: unconfirmed ? { ...to, ...stayUnknown(to.reason, unconfirmedForMs) } : to,
  });
  // Any process that knows the stream may release it at once.
  if (!known) return stop({ state: "held", reason: "unconfigured", delayMs: 0 });
  const { owner: core } = known;
  const stream = withoutRoutes(known.stream, due.passedOver);
  const mailbox = core.keys.decryptJson<Mailbox>(due.address, due.id);
  if (!mailbox) return stop({ state: "held", reason: "unreadable", delayMs: RECHECK_MS });

  // An unconfirmed hand-off may be repeated only to the provider that can recognise it.
  const pinned = unconfirmed ? core.providers.get(due.provider) : undefined;
  if (unconfirmed && (isCallUnknown(due, pinned) || !mayRepeat(pinned, unconfirmedForMs)))
    return { to: stayUnknown("no-answer", unconfirmedForMs) };
  const { policy, allowRecipients } = core.settings;
  const sender = due.sender ?? known.sender;
  const verdict = decide({
    policy,
    // Such a repeat cannot mail anyone twice and has its own backoff, so no circuit holds it.
    conditions: pinned ? { ...conditions, circuits: null } : conditions,
    subject: due,
    messageId: due.id,
    facts: due.facts ?? [],
    prefer: due.provider,
    failedOver: due.attempt > 0 && due.reason === "failover",
    sender,
    // A message that has failed before may itself be the cause, so it is a probe only if no other message was waiting.
    mayProbe: due.attempt === 0 || due.reason === "probe",
    createdAt: due.createdAt,
    stream: pinned ? { ...stream, routes: [pinned] } : stream,
    allowed: !allowRecipients || isAllowed(core, identityOf(mailbox.address) ?? ""),
  });
  if (verdict.verdict !== "send") {
    const to = { ...afterStop(verdict, stream, now), policy: policy.version };
    // A hold ends when any of the stream's routes works, which may be one that this message cannot take.
    return stop(
      to.state === "held" && stream !== known.stream ? { ...to, delayMs: Math.max(to.delayMs ?? 0, RECHECK_MS) } : to,
    );
  }
  if (verdict.provider !== due.provider)
    return { to: { state: "ready", reason: "failover", nextProvider: verdict.provider } };
  const { reason, eventId } = verdict;
  return {
    to: { state: "sending", reason, eventId, policy: policy.version },
    cleared: { owner: core, stream, sender, mailbox, unconfirmedForMs, isSecurityRetry: reason === "security-retry" },
  };
}
