// Keeps one provider's slots full: claims, hands off, and records the results in groups.

import { setMaxListeners } from "node:events";
import type { Core } from "../../config/core.js";
import type { ConfiguredProvider } from "../../config/resolve.js";
import { cellOfTenant } from "../../db/cells.js";
import type { Circuit } from "../../policy/circuits.js";
import type { SendResult } from "../../providers/contract.js";
import { renewLeases } from "../../records/messages/claims.js";
import { groupBy } from "../../util/collections.js";
import { safeDescription } from "../../util/log.js";
import { pause, SECOND, within } from "../../util/time.js";
import { type Claimed, claim } from "../claim/claim.js";
import type { Claim, Room } from "../claim/decide.js";
import { traceHandoff } from "../spans.js";
import { LEASE_MS } from "../steps.js";
import { CellResults, GROUP_SIZE } from "./cell-results.js";
import { CellTurns } from "./cell-turns.js";
import { ContentBudget, type SharedContent } from "./content-budget.js";
import { EarlierMail } from "./earlier-mail.js";
import { type Deadline, type Handoff, type HandoffCall, handOff } from "./handoff.js";
import { settle } from "./settle.js";
import { SILENT_AFTER_MS, Slots } from "./slots.js";

/**
 * A backlog is split into two claims only if each gets this many messages. Smaller claims would mostly be round trips.
 */
const SMALLEST_HALF = 64;
const RENEW_EVERY_MS = LEASE_MS / 3;
/** After the deadline, an adapter has this long to say how far it got. */
const GRACE_MS = SECOND;
const TOO_LATE = "The provider did not answer in time.";

/** Measures by two clocks, because the monotonic one stands still while a machine is suspended. */
function stopwatch(core: Pick<Core, "now">): () => number {
  const [steady, wall] = [performance.now(), core.now()];
  return () => Math.max(performance.now() - steady, core.now() - wall);
}

const isAnswered = ({ result, sentAs }: Handoff): boolean => sentAs !== undefined && result.status !== "unknown";

export class Dispatcher {
  readonly #core: Core;
  readonly provider: ConfiguredProvider;
  readonly #stopping: AbortSignal;
  readonly #inFlight = new Set<HandoffCall>();
  readonly #slots: Slots;
  readonly #content: ContentBudget;
  readonly #earlierMail: EarlierMail;
  /** The room that each claim under way may fill. */
  readonly #claiming = new Set<Room>();
  /** By cell. */
  readonly #results = new Map<number, CellResults>();
  readonly #cells = new CellTurns();
  /** By stream: the number of its latest claimed message, which decides whose turn is next. */
  readonly #lastServed = new Map<string, number>();
  #served = 0;
  #circuits: readonly Circuit[] = [];
  #securityOnly = false;
  #onChange: (() => void) | undefined;
  #retired = false;

  constructor(core: Core, provider: ConfiguredProvider, stopping: AbortSignal, ofTenants: SharedContent) {
    this.#core = core;
    this.provider = provider;
    this.#stopping = stopping;
    this.#slots = new Slots(provider.concurrency);
    this.#content = new ContentBudget(provider.tenant === 0 ? undefined : ofTenants);
    this.#earlierMail = new EarlierMail(provider);
  }

  /** Says that mail is due, so that `drain` claims. `cells` has the most urgent priority in each cell that has some. */
  want(cells: ReadonlyMap<number, number>, securityOnly = false): void {
    this.#securityOnly = securityOnly;
    for (const [cell, priority] of cells) this.#cells.want(cell, priority);
    this.#onChange?.();
  }

  /** For a tenant's provider that has been changed or removed. It claims nothing more. */
  retire(): void {
    this.#retired = true;
    this.#onChange?.();
  }

  /** Ends when nothing is due or stopping was asked for, and every hand-off is recorded. */
  async drain(): Promise<void> {
    const renewing = setInterval(() => void this.#renew(), RENEW_EVERY_MS);
    const relieving = setInterval(
      () => this.#slots.relieve(performance.now()) && this.#onChange?.(),
      SILENT_AFTER_MS / 6,
    );
    const mayClaim = (): boolean => this.#cells.hasWork && !this.#stopping.aborted && !this.#retired;
    let failure: unknown;
    while (mayClaim() || this.#claiming.size > 0 || this.#inFlight.size > 0) {
      const room = mayClaim() ? this.#room() : undefined;
      const turn = room && this.#cells.next(performance.now());
      if (turn && this.#results.get(turn.cell)?.isStalled) {
        this.#cells.noteClaim(turn.cell, undefined, performance.now());
      } else if (room && turn) {
        this.#claiming.add(room);
        this.#content.add(room.bytes);
        void this.#claim(room, turn)
          .catch((error) => {
            failure = error;
            this.#cells.noteClaim(turn.cell, undefined, performance.now());
          })
          .finally(() => {
            this.#claiming.delete(room);
            this.#content.add(-room.bytes);
            this.#onChange?.();
          });
      } else {
        await this.#change();
      }
    }
    clearInterval(renewing);
    clearInterval(relieving);
    if (failure) throw failure;
  }

  /** Waits until something has happened, or a cell's rest has ended. */
  async #change(): Promise<void> {
    const changed = new Promise<void>((resolve) => {
      this.#onChange = resolve;
    });
    const restMs = this.#cells.restMs(performance.now());
    await (restMs === undefined ? changed : within(Math.ceil(restMs), changed, undefined));
  }

  /** A backlog is taken in two halves at once, so that the database works on one while this process works on the other. */
  #room(): Room | undefined {
    const { concurrency } = this.provider;
    const half = Math.min(Math.max(Math.floor(concurrency / 2), SMALLEST_HALF), GROUP_SIZE);
    const [other] = this.#claiming;
    const messages = Math.min(half, this.#slots.free - (other?.messages ?? 0));
    const bytes = this.#content.room;
    const isWorthIt = other
      ? this.#cells.hasBacklog(performance.now()) && this.#claiming.size === 1 && messages === half
      : messages > 0;
    return isWorthIt && bytes > 0 ? { messages, bytes } : undefined;
  }

  async #claim(room: Room, { cell, pages }: Pick<Claimed, "pages"> & { cell: number }): Promise<void> {
    const age = stopwatch(this.#core);
    const result = await claim(this.#core, {
      provider: this.provider,
      ...{ room, cell, pages },
      securityOnly: this.#securityOnly,
      lastServed: this.#lastServed,
    });
    const { claims, providerWaitMs } = result;
    for (const { lane } of claims) this.#lastServed.set(lane, ++this.#served);
    this.#cells.noteClaim(cell, result, performance.now());
    if (claims.length > 0) void this.#handOffAll(claims, () => age() < LEASE_MS - RENEW_EVERY_MS);
    // After a wait for the rate limit, the worker checks whether anything is still due.
    if (providerWaitMs) await pause(Math.min(providerWaitMs, SECOND), this.#stopping);
  }

  async #handOffAll(claims: Claim[], mayStart: () => boolean): Promise<void> {
    const timeout = new AbortController();
    setMaxListeners(0, timeout.signal);
    let timer: NodeJS.Timeout | undefined;
    const overrun = new Promise<SendResult>((resolve) => {
      timer = setTimeout(() => {
        timer = setTimeout(resolve, GRACE_MS, { status: "unknown", detail: TOO_LATE });
        timeout.abort(new Error(TOO_LATE));
      }, this.provider.timeout);
    });
    const calls = [...groupBy(claims, ({ id, sentWith }) => sentWith ?? id).values()] as HandoffCall[];
    const deadline = { signal: timeout.signal, overrun, mayStart };
    await Promise.all(calls.map((each) => this.#handOff(each, deadline)));
    clearTimeout(timer);
  }

  async #handOff(call: HandoffCall, deadline: Deadline): Promise<void> {
    const [{ contentBytes, owner, tenant }] = call;
    const slot = this.#slots.take(call.length, performance.now());
    this.#inFlight.add(call);
    this.#content.add(contentBytes);
    const handoffs = await traceHandoff(this.provider.name, call, () =>
      handOff(owner, this.provider, call, deadline, this.#earlierMail),
    );
    if (handoffs.some(isAnswered)) this.#slots.noteAnswer(slot, performance.now());
    await this.#resultsOf(cellOfTenant(tenant)).add(
      slot.overtaken ? handoffs.map((each) => ({ ...each, overtaken: true })) : handoffs,
      () => {
        this.#slots.release(slot);
        this.#content.add(-contentBytes);
        this.#onChange?.();
      },
    );
    this.#inFlight.delete(call);
    this.#onChange?.();
  }

  #resultsOf(cell: number): CellResults {
    const { provider } = this;
    const results =
      this.#results.get(cell) ??
      new CellResults({
        settle: async (group) => {
          this.#circuits = await settle(this.#core, provider, group, this.#circuits);
        },
        onFailure: (error) =>
          this.#core.log.error({ provider: provider.name, error: safeDescription(error) }, "results not recorded yet"),
        stopping: this.#stopping,
      });
    this.#results.set(cell, results);
    return results;
  }

  async #renew(): Promise<void> {
    const renewals = [...groupBy([...this.#inFlight], ([{ tenant }]) => cellOfTenant(tenant))].map(([cell, calls]) =>
      renewLeases(this.#core.db.within({ cell }), [...new Set(calls.map(([{ claim }]) => claim.id))], LEASE_MS).catch(
        (error) => {
          this.#core.log.warn({ provider: this.provider.name, error: safeDescription(error) }, "leases not renewed");
        },
      ),
    );
    await Promise.all(renewals);
  }
}
