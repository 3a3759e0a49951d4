// The one way in for every event, whatever its lane.
import type { Core } from "../core.js";
import { type Queryable, queryOne } from "../db/queryable.js";
import { applyMoves, type Move } from "../outbox/moves.js";
import { factOf, type NewFact } from "../policy/facts.js";
import { type Joined, joinMessages } from "./join.js";
import { IDENTITY_LENGTH, type NewEvent, type NewQuarantine, type Prepared } from "./prepare.js";
import { countStored, storeDeliveries } from "./store.js";

export interface Ingested {
  stored: number;
  duplicates: number;
  /** Items set aside for the first time. */
  quarantined: number;
  /** Its nonce had already vouched for other events, so nothing was stored. */
  forged: boolean;
}

/** Mail of another system is counted and not alerted. It waits for a join only if that could change a verdict. */
function awaitingJoin(event: NewEvent): NewQuarantine | undefined {
  const { id, provider, lane, messageId, providerRef, tagged } = event;
  if (provider === null || !(tagged || (providerRef && event.reason))) return undefined;
  return { id, eventId: id, provider, lane, messageId, providerRef, reason: tagged ? "unjoined" : "foreign" };
}

/** A provider's event ends doubt about a hand-off. A delivery also stops a retry that would double it. */
function acceptedBy(event: NewEvent, { id, waiting }: Joined): Move | undefined {
  if (!waiting || waiting.state === "sending" || waiting.attempt === 0 || event.lane === "handoff") return undefined;
  if (!waiting.inDoubt && event.kind !== "delivered") return undefined;
  return {
    message: { id, attempt: waiting.attempt, provider: event.provider ?? waiting.provider },
    from: ["unknown", "ready", "held"],
    stage: "event",
    state: "accepted",
    eventId: event.id,
    providerRef: event.providerRef,
  };
}

/** The rows of one write. */
class Rows {
  readonly payloads: object[] = [];
  readonly bodies: Buffer[] = [];
  readonly events: object[] = [];
  readonly facts: NewFact[] = [];
  readonly quarantine: object[] = [];
  readonly moves: { n: number; move: Move }[] = [];
  /** Deliveries whose nonce an earlier one in this group has. */
  readonly repeats: number[] = [];
  readonly #nonces = new Set<string>();
  readonly #versions = new Map<string, string>();
  #bodyBytes = 0;

  add({ payload, origin, events, unreadable }: Prepared, n: number, joins: Map<NewEvent, Joined>): void {
    if (payload?.nonce && this.#nonces.has(payload.nonce)) {
      this.repeats.push(n);
      return;
    }
    if (payload) {
      const { sealed, ...row } = payload;
      if (row.nonce) this.#nonces.add(row.nonce);
      this.payloads.push({ ...row, n, start: this.#bodyBytes + 1, length: sealed?.length });
      if (sealed) this.bodies.push(sealed);
      this.#bodyBytes += sealed?.length ?? 0;
    }
    for (const item of unreadable) this.quarantine.push({ ...item, n });
    for (const event of events) this.#addEvent(event, n, origin ?? { digest: payload?.digest }, joins.get(event));
  }

  #addEvent(event: NewEvent, n: number, source: Partial<Prepared["origin"]>, message: Joined | undefined): void {
    const identity = event.id.slice(0, IDENTITY_LENGTH);
    const firstVersion = this.#versions.get(identity) ?? event.id;
    this.#versions.set(identity, firstVersion);
    this.events.push({
      ...event,
      n,
      ...source,
      messageId: message?.id ?? event.messageId,
      conflict: firstVersion !== event.id,
    });
    const fact = factOf(event, message ?? null);
    if (fact) this.facts.push(fact);
    const move = message && acceptedBy(event, message);
    if (move) this.moves.push({ n, move });
    const waiting = message ? undefined : awaitingJoin(event);
    if (waiting) this.quarantine.push({ ...waiting, n });
  }
}

async function isRepeat(db: Queryable, { events }: Prepared): Promise<boolean> {
  const ids = [...new Set(events.map(({ id }) => id))];
  return (await queryOne(db, countStored, [ids])).count === ids.length;
}

/** Stores any number of deliveries with one write, and returns a result for each. */
export async function ingest(core: Core, db: Queryable, deliveries: readonly Prepared[]): Promise<Ingested[]> {
  const joins = await joinMessages(
    db,
    deliveries.flatMap(({ events }) => events),
  );
  const rows = new Rows();
  for (const [n, delivery] of deliveries.entries()) rows.add(delivery, n, joins);
  const written = await queryOne(db, storeDeliveries, [
    JSON.stringify(rows.payloads),
    Buffer.concat(rows.bodies),
    ...[rows.events, rows.facts, rows.quarantine].map((each) => JSON.stringify(each)),
    core.settings.policy.version,
  ]);
  const replayed = new Set([...rows.repeats, ...(written.replayed ?? [])]);
  const moves = rows.moves.filter(({ n }) => !replayed.has(n)).map(({ move }) => move);
  if ((await applyMoves(core, db, moves)).size > 0) core.wake();

  // Each new row is credited to the first delivery that had it.
  const fresh = new Set([...(written.events ?? []), ...(written.quarantined ?? [])]);
  const countFresh = (items: { id: string }[]): number => items.filter(({ id }) => fresh.delete(id)).length;
  const results: Ingested[] = [];
  for (const [n, delivery] of deliveries.entries()) {
    const [stored = 0, quarantined = 0] = replayed.has(n) ? [] : [delivery.events, delivery.unreadable].map(countFresh);
    const forged = replayed.has(n) && !(await isRepeat(db, delivery));
    results.push({ stored, quarantined, forged, duplicates: delivery.events.length - stored });
  }
  return results;
}

export const ingestOne = async (core: Core, db: Queryable, delivery: Prepared): Promise<Ingested> =>
  (await ingest(core, db, [delivery]))[0] as Ingested;
