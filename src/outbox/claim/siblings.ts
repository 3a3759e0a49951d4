// Brings the recipients of one mail into the same claim, so that they can share a call to a provider that needs that.
import type { Core } from "../../config/core.js";
import { findStream } from "../../config/stream-names.js";
import { type Queryable, sql } from "../../db/queryable.js";
import type { AudienceLimits } from "../../providers/limits.js";
import { forgetSharedCalls, noteSharedCalls } from "../../records/messages/queue.js";
import { groupBy } from "../../util/collections.js";
import { fittingOneCall, planSharedCalls, type RecipientRole, type Sibling } from "../handoff/audience.js";
import { lockQueued } from "./due.js";
import type { Cleared, DueMessage } from "./gate.js";

/**
 * Siblings move between states in batches and wait with jitter, so they are taken whatever their due time or provider,
 * and from a hold that is not about their own address. The gate runs on each again.
 */
const selectAbsent = sql<{ id: string; role: RecipientRole; group: string }>`
  SELECT id, role, "group" FROM postern.outbox,
         LATERAL (SELECT CASE WHEN unconfirmed_since IS NULL THEN mail_id ELSE sent_with END AS "group") AS sibling
   WHERE mail_id = ANY ($1::uuid[]) AND "group" = ANY ($2::uuid[]) AND id <> ALL ($3::uuid[])
     AND (state IN ('ready', 'unknown') OR state = 'held' AND reason NOT IN ('ambiguous', 'bounce-transient'))`;

/**
 * Groups the siblings (the recipients of one mail) within one claim. Without `limits` the provider gets each copy by
 * itself, so nothing is grouped.
 */
export class Siblings {
  /** Some mail was left for the next claim. */
  deferred = false;
  readonly #streams: Core["streams"];
  readonly #limits: AudienceLimits | undefined;
  /** The rows that were taken beyond the claim's own, which it has no room to send by themselves. */
  readonly #gathered = new Set<DueMessage>();

  constructor({ streams }: Pick<Core, "streams">, limits: AudienceLimits | undefined) {
    this.#streams = streams;
    this.#limits = limits;
  }

  /** The same for all rows that may share a call. An unconfirmed hand-off may be repeated only with those who were in it. */
  groupOf({ mailId, sentWith, unconfirmedSince, stream }: DueMessage): string | null {
    if (!this.#limits || !mailId) return null;
    if (unconfirmedSince !== null) return sentWith;
    // Each recipient's unsubscribe link is theirs alone, so mail with one cannot be shared.
    return findStream(this.#streams, stream)?.unsubscribe ? null : mailId;
  }

  /**
   * Adds the waiting siblings of the locked rows. If another transaction has one of them, their whole mail is left for the
   * next claim, because waiting could deadlock, and going without it would split the mail.
   */
  async gather(tx: Queryable, locked: DueMessage[]): Promise<DueMessage[]> {
    const present = locked.flatMap((row) => {
      const group = this.groupOf(row);
      return group ? { ...row, group } : [];
    });
    if (present.length === 0) return locked;
    const keys = (["mailId", "group", "id"] as const).map((field) => present.map((row) => row[field]));
    const waiting = await tx.query(selectAbsent, keys);
    // Recipients can share a call only if at least one of them is shown in To or Cc.
    const shown = new Set([...present, ...waiting].filter(({ role }) => role !== "bcc").map(({ group }) => group));
    const absent = waiting.filter(({ group }) => shown.has(group));
    if (absent.length === 0) return locked;
    const found = await lockQueued(
      tx,
      absent.map(({ id }) => id),
    );
    const byId = new Map(found.map((row) => [row.id, row]));
    const anchors = new Map(present.map((row) => [row.group, row]));
    const incomplete = new Set<string | null>();
    for (const { id, group } of absent) {
      const [row, anchor] = [byId.get(id), anchors.get(group)];
      // It goes where its sibling does, and is a probe if that is one.
      if (row && anchor && this.groupOf(row) === group)
        this.#gathered.add({ ...row, provider: anchor.provider, reason: anchor.reason });
      else incomplete.add(group);
    }
    this.deferred = incomplete.size > 0;
    return [...locked, ...this.#gathered].filter((row) => !incomplete.has(this.groupOf(row)));
  }

  /** Groups the rows by mail, in their order. A row that cannot share a call forms a group of its own. */
  byMail(rows: readonly DueMessage[]): Iterable<DueMessage[]> {
    return groupBy(rows, (row) => this.groupOf(row) ?? row).values();
  }

  /** Which of one mail's cleared rows go now: one shared call, or else no more calls than the claim has room for. */
  pick(cleared: DueMessage[]): DueMessage[] {
    const [first] = cleared;
    if (!first || !this.#limits || first.unconfirmedSince !== null) return cleared;
    const sharing = cleared.length > 1 ? fittingOneCall(cleared, this.#limits) : [];
    return sharing.length > 0 ? sharing : cleared.filter((row) => !this.#gathered.has(row));
  }

  /**
   * Sets the claims' `sentWith`, and records it before any hand-off, because a look-up or a repeat must name the same call.
   * The `stopped` messages leave a call that is repeated without them, since its acceptance then says nothing about them.
   */
  async save(tx: Queryable, claims: readonly (Sibling & Cleared)[], stopped: readonly Sibling[]): Promise<void> {
    const limits = this.#limits;
    const fresh = claims.filter(
      ({ mailId, sentWith, unconfirmedForMs }) => unconfirmedForMs === null && (sentWith || (limits && mailId)),
    );
    const calls =
      limits &&
      planSharedCalls(
        fresh.filter(({ stream }) => !stream.unsubscribe),
        limits,
      );
    for (const claim of fresh) claim.sentWith = calls?.get(claim.id) ?? null;
    await noteSharedCalls(tx, fresh);
    const repeated = new Set(
      claims.flatMap(({ sentWith, unconfirmedForMs }) => (unconfirmedForMs === null ? [] : sentWith)),
    );
    const leftOut = stopped.filter(({ sentWith }) => sentWith && repeated.has(sentWith));
    await forgetSharedCalls(
      tx,
      leftOut.map(({ id }) => id),
    );
  }
}
