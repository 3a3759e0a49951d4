// Computes the projection again from the evidence, while the service runs.

import { z } from "zod";
import type { Core } from "../config/core.js";
import { scopeOfTenant } from "../db/cells.js";
import { cursorPages, type Progress } from "../db/pages.js";
import { type Queryable, sql } from "../db/queryable.js";
import { byTenantIndex, within } from "../db/scope.js";
import { type Drift, findDrift, type Projected, reproject, selectProjected } from "../intake/projection.js";
import { EVENT_SCHEMA_VERSION } from "../policy/facts.js";
import { policySchema } from "../policy/rules.js";
import { recordAudit } from "../records/audit.js";
import { deleteFacts } from "../records/events/facts.js";
import { eventsThatMayHaveFacts } from "../records/events/sets.js";
import { tenantsWith } from "../tenants/reach.js";
import { wholeNumber } from "../util/validate.js";
import { comparePolicies, policyChange } from "./policy-change.js";
import { sharedCopyTest, straySharedFacts } from "./rebuild-shared.js";
import { reparse, reparseResult } from "./reparse.js";

export const rebuildInput = z
  .strictObject({
    dryRun: z.boolean().optional().describe("only show the difference"),
    reparse: z.boolean().optional().describe("first read the kept raw payloads again, and append corrections"),
    policy: policySchema.optional().describe("with a dry run: a policy to try; on the command line, a JSON file"),
    limit: wholeNumber(0, 100_000).default(20).describe("how many differences to list"),
  })
  .refine(({ dryRun, policy }) => dryRun || !policy, {
    path: ["policy"],
    error: "is only for a dry run; to apply a policy, put it in the configuration",
  });

const difference = z.object({
  eventId: z.string(),
  change: z.enum(["added", "changed", "removed"]),
  reason: z.string(),
});

export const rebuildResult = z.object({
  dryRun: z.boolean(),
  examined: z.int().describe("Events that can affect a verdict, and facts without one."),
  added: z.int(),
  changed: z.int(),
  removed: z.int(),
  unreadable: z.int().describe("Events of a newer release. Their recipients' mail is held."),
  differences: z.array(difference),
  reparsed: reparseResult.optional(),
  policy: policyChange.optional(),
});
export type Rebuilt = z.output<typeof rebuildResult>;

const takeTurn = sql`SELECT pg_advisory_xact_lock(hashtext('postern.rebuild'))`;

const selectAll = sql<Projected>`
  ${selectProjected}
    FROM (SELECT * FROM ${eventsThatMayHaveFacts} e WHERE ${byTenantIndex}) e
    FULL JOIN (SELECT * FROM postern.facts WHERE ${byTenantIndex}) f ON f.event_id = e.id`;

const describe = ({ event: { id, fact }, due }: Drift): z.output<typeof difference> => ({
  eventId: id,
  change: due && fact ? "changed" : due ? "added" : "removed",
  reason: due?.reason ?? fact?.reason ?? "",
});

interface RebuildOptions {
  /** Left out, all tenants and the installation's own. */
  tenant?: number;
  dryRun?: boolean;
  /** How many differences to list. */
  limit?: number;
  progress?: Progress;
}

async function tenantsToRebuild(tx: Queryable): Promise<Set<number>> {
  const withEvents = await tenantsWith(tx, sql`${eventsThatMayHaveFacts} e WHERE tenant <> 0`);
  return new Set([0, ...withEvents, ...(await tenantsWith(tx, sql`postern.facts WHERE tenant <> 0`))]);
}

/**
 * Invariant: only the facts that differ are written, all in the caller's one transaction, so the gate sees the old
 * projection or the new one. An event and its fact commit together, so whatever arrives meanwhile needs nothing.
 */
export async function rebuildFacts(
  tx: Queryable,
  { tenant: only, dryRun = false, limit = 0, progress }: RebuildOptions,
): Promise<Rebuilt> {
  const result: Rebuilt = { dryRun, examined: 0, added: 0, changed: 0, removed: 0, unreadable: 0, differences: [] };
  /** Adds differences to the result, and returns the ids of the events that are to be put right. */
  function note(differences: Rebuilt["differences"]): string[] {
    for (const { change } of differences) result[change]++;
    result.differences.push(...differences.slice(0, limit - result.differences.length));
    return dryRun ? [] : differences.map(({ eventId }) => eventId);
  }
  if (!dryRun) await tx.query(takeTurn);
  for (const tenant of only === undefined ? await tenantsToRebuild(tx) : [only]) {
    const own = within(tx, scopeOfTenant(tenant));
    for await (const page of cursorPages(own, selectAll, 2000)) {
      const hasRightCopy = await sharedCopyTest(
        own,
        tenant,
        page.map(({ id }) => id),
      );
      await reproject(own, note((await findDrift(own, page, hasRightCopy)).map(describe)));
      result.unreadable += page.filter(({ schemaVersion }) => schemaVersion > EVENT_SCHEMA_VERSION).length;
      result.examined += page.length;
      progress?.(result.examined);
    }
  }
  for await (const strays of only === undefined ? straySharedFacts(tx) : []) {
    const wrong = note(strays.map((stray) => ({ ...stray, change: "removed" })));
    if (wrong.length > 0) await deleteFacts(tx, wrong);
  }
  return result;
}

export async function rebuild(
  core: Pick<Core, "db" | "keys" | "settings" | "streams" | "tenant" | "tenants">,
  input: z.output<typeof rebuildInput>,
  actor: string,
  progress?: Progress,
): Promise<Rebuilt> {
  const { dryRun = false, limit } = input;
  const reparsed = input.reparse ? await reparse(core, dryRun, actor, progress) : undefined;
  const rebuilt = await core.db.transaction(async (tx) => {
    const result = await rebuildFacts(tx, { tenant: core.tenant.number || undefined, dryRun, limit, progress });
    const { added, changed, removed } = result;
    if (!dryRun)
      await recordAudit(core, tx, { actor, action: "rebuild", detail: { added, changed, removed, reparsed } });
    return result;
  });
  return { ...rebuilt, reparsed, policy: dryRun ? await comparePolicies(core, input.policy, limit) : undefined };
}
