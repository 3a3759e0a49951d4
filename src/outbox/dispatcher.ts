// Keeps one provider's slots full: claims, hands off, and records the results in groups.
import { setMaxListeners } from "node:events";
import type { ConfiguredProvider } from "../config/resolve.js";
import type { Core } from "../core.js";
import { sql } from "../db/queryable.js";
import { MB } from "../limits.js";
import { safeDescription } from "../log.js";
import type { SendResult } from "../providers/contract.js";
import { Batcher } from "../util/batcher.js";
import { backoffMs, pause, SECOND } from "../util/time.js";
import { type Claim, claim } from "./claim.js";
import { type Deadline, handOff } from "./handoff.js";
import { type Settlement, settle } from "./settle.js";
import { LEASE_MS } from "./steps.js";

const CONTENT_IN_FLIGHT_BYTES = 64 * MB;
const GROUP_SIZE = 1000;
const RENEW_EVERY_MS = LEASE_MS / 3;
/** After the deadline, an adapter has this long to say how far it got. */
const GRACE_MS = SECOND;
const TRIES_WHILE_STOPPING = 3;
const TOO_LATE = "The provider did not answer in time.";

const renewLeases = sql`
  UPDATE postern.outbox SET due_at = postern.now() + $3 * interval '1 millisecond' WHERE id IN (
    SELECT id FROM postern.outbox JOIN unnest($1::uuid[], $2::integer[]) AS mine(id, attempt) USING (id, attempt)
     WHERE state = 'sending' FOR UPDATE OF outbox SKIP LOCKED)`;

/** Measures by two clocks, because the steady one stands still while a machine is suspended. */
function stopwatch(core: Core): () => number {
  const [steady, wall] = [performance.now(), core.now()];
  return () => Math.max(performance.now() - steady, core.now() - wall);
}

export class Dispatcher {
  readonly #core: Core;
  readonly #provider: ConfiguredProvider;
  readonly #stopping: AbortSignal;
  readonly #inFlight = new Set<Claim>();
  readonly #results: Batcher<Settlement, never>;
  #bytesInFlight = 0;
  #onChange: (() => void) | undefined;
  #wanted = false;

  constructor(core: Core, provider: ConfiguredProvider, stopping: AbortSignal) {
    this.#core = core;
    this.#provider = provider;
    this.#stopping = stopping;
    this.#results = new Batcher({
      flush: (group) => this.#record(group),
      weigh: () => 1,
      maxWeight: GROUP_SIZE,
      concurrency: 2,
    });
  }

  /** Says that mail is due, so that `drain` claims. */
  want(): void {
    this.#wanted = true;
    this.#onChange?.();
  }

  /** Ends when nothing is due or stopping was asked for, and every hand-off is recorded. */
  async drain(): Promise<void> {
    const renewing = setInterval(() => void this.#renew(), RENEW_EVERY_MS);
    const mayClaim = (): boolean => this.#wanted && !this.#stopping.aborted;
    let failure: unknown;
    while (mayClaim() || this.#inFlight.size > 0) {
      const messages = this.#provider.concurrency - this.#inFlight.size;
      const bytes = CONTENT_IN_FLIGHT_BYTES - this.#bytesInFlight;
      if (mayClaim() && messages > 0 && bytes > 0) {
        await this.#claim(Math.min(messages, GROUP_SIZE), bytes).catch((error) => {
          failure = error;
        });
      } else {
        await new Promise<void>((resolve) => {
          this.#onChange = resolve;
        });
      }
    }
    clearInterval(renewing);
    if (failure) throw failure;
  }

  async #claim(messages: number, bytes: number): Promise<void> {
    this.#wanted = false;
    const age = stopwatch(this.#core);
    const { claims, againInMs } = await claim(this.#core, this.#provider, { messages, bytes });
    if (claims.length > 0) void this.#handOffAll(claims, () => age() < LEASE_MS - RENEW_EVERY_MS);
    if (againInMs === undefined) return;
    // After a wait for the rate limit, the next pulse says whether anything is still due.
    if (againInMs > 0) await pause(Math.min(againInMs, SECOND), this.#stopping);
    else this.#wanted = true;
  }

  async #handOffAll(claims: Claim[], mayStart: () => boolean): Promise<void> {
    const timeout = new AbortController();
    setMaxListeners(0, timeout.signal);
    let timer: NodeJS.Timeout | undefined;
    const overrun = new Promise<SendResult>((resolve) => {
      timer = setTimeout(() => {
        timer = setTimeout(resolve, GRACE_MS, { status: "unknown", detail: TOO_LATE });
        timeout.abort(new Error(TOO_LATE));
      }, this.#provider.timeout);
    });
    await Promise.all(claims.map((each) => this.#handOff(each, { signal: timeout.signal, overrun, mayStart })));
    clearTimeout(timer);
  }

  async #handOff(claimed: Claim, deadline: Deadline): Promise<void> {
    this.#inFlight.add(claimed);
    this.#bytesInFlight += claimed.contentBytes;
    await this.#results.add({ claim: claimed, result: await handOff(this.#core, this.#provider, claimed, deadline) });
    this.#inFlight.delete(claimed);
    this.#bytesInFlight -= claimed.contentBytes;
    this.#onChange?.();
  }

  /** A known result is worth waiting out a database outage for. If we must stop first, the lease makes it unknown. */
  async #record(group: Settlement[]): Promise<never[]> {
    for (let failures = 1; ; failures++) {
      try {
        await settle(this.#core, this.#provider.name, group);
        return [];
      } catch (error) {
        this.#core.log.error(
          { provider: this.#provider.name, error: safeDescription(error) },
          "results not recorded yet",
        );
        if (this.#stopping.aborted && failures >= TRIES_WHILE_STOPPING) return [];
        await pause(backoffMs(failures, 100, 2 * SECOND));
      }
    }
  }

  async #renew(): Promise<void> {
    const claims = [...this.#inFlight];
    if (claims.length === 0) return;
    const values = [claims.map(({ id }) => id), claims.map(({ attempt }) => attempt), LEASE_MS];
    await this.#core.db.query(renewLeases, values).catch((error) => {
      this.#core.log.warn({ provider: this.#provider.name, error: safeDescription(error) }, "leases not renewed");
    });
  }
}
