// Pages through the standing suppressions, newest first.

import { z } from "zod";
import type { ConfiguredStore, Core } from "../../config/core.js";
import { type Queryable, sql } from "../../db/queryable.js";
import { byTenantIndex } from "../../db/scope.js";
import { liftEnds, shownReason, stopsFor } from "../../policy/suppression.js";
import { BLOCK_REASONS } from "../../policy/vocabulary.js";
import {
  factColumns,
  isFailure,
  type LiftableFact,
  liftsOfFact,
  shownReasonOfFact,
} from "../../records/events/facts.js";
import { addressesOf } from "../../records/messages/addresses.js";
import { iso, isoIfSet } from "../../util/time.js";
import { wholeNumber } from "../../util/validate.js";
import { liftedIn } from "../standing.js";
import { isBlock } from "./facts.js";
import { UNDATED } from "./files/entry.js";
import { entriesFromFailures, FAILURE_REASONS, type Judge, type Listed, longestEffectMs } from "./repeated-failures.js";

/** A number and an id: where the last page ended. */
export const pageCursor = z
  .string()
  .regex(/^\d{1,14}_[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/, "must be the `next` of an earlier page")
  .optional()
  .describe("the `next` of the page before");

export const nextPage = z.string().optional().describe("Pass it as `after` for more. Absent on the last page.");

/** An address that rests after many transient bounces is listed too. */
export const LISTED_REASONS = [...BLOCK_REASONS, "bounce-transient"] as const;

export const browseInput = z.strictObject({
  reason: z.enum(LISTED_REASONS).optional().describe("only this reason"),
  limit: wholeNumber(1, 1000).default(50),
  after: pageCursor,
});

export const browseResult = z.object({
  entries: z.array(
    z.object({
      eventId: z.string(),
      address: z.string().optional().describe("Absent for an account's entry, and once the address has been erased."),
      account: z.string().optional(),
      reason: z.string(),
      scope: z.string().optional().describe("Absent where the policy decides."),
      provider: z.string().optional(),
      since: z.string().optional().describe("Absent for an imported row that gave no time."),
      expiresAt: z.string().optional(),
      liftedIn: z.array(z.string()).describe("Scopes in which it has been lifted, or never applied."),
    }),
  ),
  next: nextPage,
});

/** After a bulk lift most facts are ended. A page then comes back short, with a `next`, instead of slowly. */
const MAX_SCANNED = 20_000;
const MIN_BATCH = 200;

type SuppressionRow = LiftableFact & { now: number; repeatedLater: boolean };

/**
 * Whether a newer fact repeats the fact `f` and lasts at least as long. Any lift that ends the newer one ends `f` too,
 * so `f` need not be listed.
 */
const isRepeatedLater = sql`
  EXISTS (SELECT FROM postern.facts later
           WHERE (later.recipient = f.recipient OR (later.account = f.account AND later.recipient IS NULL AND f.recipient IS NULL))
             AND NOT later.lift AND (later.effective_at, later.event_id) > (postern.at(f."effectiveAt"), f."eventId")
             AND (later.reason, later.listed, later.scope, later.provider, later.account)
                 IS NOT DISTINCT FROM (f.reason, f.listed, f.scope, f.provider, f.account)
             AND (later.expires_at IS NULL OR later.expires_at >= postern.at(f."expiresAt")))`;

// One walk down the index for each reason, so a rare reason is found as fast as a common one. A failure can count only
// if it is at most $7 ms old, and follows another unless $8 says that one is enough.
const selectNewest = sql<SuppressionRow>`
  SELECT f.*, postern.now() AS now, ${liftsOfFact} AS lifts, $5 AND ${isRepeatedLater} AS "repeatedLater"
    FROM (SELECT newest.* FROM unnest($1::text[]) shown, LATERAL (
            SELECT ${factColumns} FROM postern.facts f
             WHERE ${byTenantIndex} AND NOT lift AND ${shownReasonOfFact} = shown
               AND (effective_at, event_id) < (coalesce(postern.at($2), 'infinity'), $3::uuid)
               AND effective_at >= CASE WHEN shown = ANY ($6::text[]) THEN postern.now() - $7::float8 * interval '1 millisecond' ELSE '-infinity' END
               AND (shown <> ALL ($6) OR $8 OR EXISTS (
                     SELECT FROM postern.facts WHERE recipient = f.recipient AND ${isFailure} AND event_id <> f.event_id OFFSET 0))
             ORDER BY effective_at DESC, event_id DESC LIMIT $4) newest
           ORDER BY "effectiveAt" DESC, "eventId" DESC LIMIT $4) f
   ORDER BY "effectiveAt" DESC, "eventId" DESC`;

export const scopesSpared = (entry: Listed): string[] => (entry.fromFailures ? ["security"] : liftedIn(entry));

/** The reasons of the facts that can lead to an entry with this reason. */
function reasonsBehind(reason: (typeof LISTED_REASONS)[number] | undefined): readonly string[] {
  if (reason === "bounce-transient") return FAILURE_REASONS;
  if (reason === "bounce-permanent") return [reason, "ambiguous"];
  return reason ? [reason] : [...BLOCK_REASONS, ...FAILURE_REASONS];
}

export async function standingPage(
  core: Judge,
  db: Queryable,
  { reason, limit, after }: z.output<typeof browseInput>,
  /** For a list that people read: leaves out repeats, and the facts that this refuses. */
  isWorthShowing?: (fact: LiftableFact, now: number) => boolean,
): Promise<{ facts: Listed[]; next?: string }> {
  const facts: Listed[] = [];
  const batch = Math.max(MIN_BATCH, limit + 1);
  const { policy } = core.settings;
  const isOneEnough = [policy.ambiguous, policy.transient].some(({ messages }) => messages === 1);
  let next = after;
  for (let scanned = 0; scanned < MAX_SCANNED; scanned += batch) {
    const [time, id] = next?.split("_") ?? [];
    const rows = await db.query(selectNewest, [
      reasonsBehind(reason),
      time,
      id,
      batch,
      Boolean(isWorthShowing),
      FAILURE_REASONS,
      longestEffectMs(policy),
      isOneEnough,
    ]);
    const fromFailures = await entriesFromFailures(core, db, rows, rows[0]?.now ?? 0);
    for (const fact of rows) {
      const stands = isBlock(fact, fact.now) && !fact.lifts?.some((lift) => liftEnds(lift, fact));
      const isShown = stands && !fact.repeatedLater && (isWorthShowing?.(fact, fact.now) ?? true);
      const entry = isShown ? fact : fromFailures.get(fact.eventId);
      if (entry && (!reason || shownReason(entry) === reason)) {
        if (facts.length === limit) return { facts, next };
        facts.push(entry);
      }
      next = `${fact.effectiveAt}_${fact.eventId}`;
    }
    if (rows.length < batch) return { facts };
  }
  return { facts, next };
}

/** Someone who opted out of a whole class and then took each of its streams again is not suppressed. */
function blocksSomeStream(
  { settings, streams }: Pick<Core, "settings" | "streams">,
  fact: LiftableFact,
  now: number,
): boolean {
  if (liftedIn(fact).length === 0) return true;
  const subject = { recipient: fact.recipient, domain: null, account: fact.account };
  const history = [fact, ...(fact.lifts ?? [])];
  return [...streams.values()].some((stream) => stopsFor(settings.policy, history, subject, stream, now).length > 0);
}

export function browse(
  core: ConfiguredStore,
  input: z.output<typeof browseInput>,
): Promise<z.output<typeof browseResult>> {
  return core.db.transaction(async (tx) => {
    const { facts, next } = await standingPage(core, tx, input, (fact, now) => blocksSomeStream(core, fact, now));
    const addresses = await addressesOf(core, tx, facts);
    const entries = facts.map((fact) => ({
      eventId: fact.eventId,
      address: addresses.get(fact.recipient ?? ""),
      account: fact.account ?? undefined,
      reason: shownReason(fact),
      scope: fact.scope ?? undefined,
      provider: fact.provider ?? undefined,
      since: fact.effectiveAt === UNDATED ? undefined : iso(fact.effectiveAt),
      expiresAt: isoIfSet(fact.expiresAt),
      liftedIn: scopesSpared(fact),
    }));
    return { entries, next };
  });
}
