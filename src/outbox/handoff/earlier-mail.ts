// Mail that waited at a restart or a recovery may have gone in a history that was lost. Many feeds show only failures,
// so the provider is asked about such mail before it is handed off.
import type { ConfiguredProvider } from "../../config/resolve.js";
import type { FeedError, FeedProblem, OutgoingMessage } from "../../providers/contract.js";
import { MINUTE, SECOND, within, withTimeout } from "../../util/time.js";
import type { Claim } from "../claim/decide.js";
import { RECOVERED_REASON } from "../steps.js";
import type { HandoffResult } from "./handoff.js";

/**
 * A lost history sent each stream's mail in the order in which it is sent now. So once this many messages in a row have
 * left no trace, the rest of the backlog has not gone either, and is spared a second call for each message.
 */
const ENOUGH_WITHOUT_TRACE = 20;
/** The time limit of one look-up. It is short, so that most of the claim's lease is left for the hand-off. */
const LOOK_UP_WAIT_MS = 5 * SECOND;
/** For this long after a recovery, mail waits for a look-up that is down. A longer outage must not strand it. */
const OUTAGE_WAIT_MS = 5 * MINUTE;

const AWAITS_LOOK_UP: HandoffResult = {
  status: "unprepared",
  reason: RECOVERED_REASON,
  detail: "It may have gone before the database's recovery, and the provider cannot be asked about it yet.",
};

const isWorthWaitingFor = (problem: FeedProblem | undefined, sinceRecoveryMs: number): boolean =>
  problem === "rate-limited" || (problem === "unavailable" && sinceRecoveryMs < OUTAGE_WAIT_MS);

/** One provider's look-ups of earlier mail, in one process. */
export class EarlierMail {
  readonly #provider: ConfiguredProvider;
  /** By the time of the interruption, the tenant and the stream. */
  readonly #withoutTrace = new Map<string, number>();

  constructor(provider: ConfiguredProvider) {
    this.#provider = provider;
  }

  /** The result that stands in for a hand-off: an acceptance if the provider has the message already, or a wait for an answer. */
  async resultFor(claim: Claim, message: OutgoingMessage, signal: AbortSignal): Promise<HandoffResult | undefined> {
    const { adapter, timeout } = this.#provider;
    if (!claim.mayHaveGoneBy || !adapter.lookUp) return undefined;
    const key = `${claim.mayHaveGoneBy} ${claim.tenant} ${claim.lane}`;
    const misses = (): number => this.#withoutTrace.get(key) ?? 0;
    if (misses() >= ENOUGH_WITHOUT_TRACE) return undefined;
    const { id, stream, createdAt, to, tag } = message;
    const waitMs = Math.ceil(Math.min(LOOK_UP_WAIT_MS, timeout / 3));
    const lookUp = async () => adapter.lookUp?.({ id, stream, createdAt, to, tag }, withTimeout(signal, waitMs));
    const answer = await within(waitMs, lookUp(), "unavailable" as const).catch(
      (error: Partial<FeedError> | null) => error?.problem ?? "unavailable",
    );
    const [problem, found] = typeof answer === "string" ? [answer] : [undefined, answer];
    if (claim.waitsForLookUp && isWorthWaitingFor(problem, claim.claim.at - claim.mayHaveGoneBy)) return AWAITS_LOOK_UP;
    if (problem === "rate-limited") return undefined;
    // Any other failure counts as no trace, so that it cannot slow down a whole backlog.
    this.#withoutTrace.set(key, found ? 0 : misses() + 1);
    return found && { status: "accepted", providerId: found.providerId, detail: "The provider had it already." };
  }
}
