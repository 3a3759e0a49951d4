// Lists the recipients whose verdicts would change under another policy.

import { z } from "zod";
import type { ConfiguredStore, Core } from "../config/core.js";
import { BEGIN_SNAPSHOT, cursorPages } from "../db/pages.js";
import { databaseNow, type Queryable, sql } from "../db/queryable.js";
import { byTenantIndex, unscoped } from "../db/scope.js";
import type { History } from "../policy/facts.js";
import { type Policy, storedPolicy } from "../policy/rules.js";
import { type Stop, stopsFor } from "../policy/suppression.js";
import { eventWithId } from "../records/events/sets.js";
import { addressesOf } from "../records/messages/addresses.js";
import { tenantsReached } from "../tenants/reach.js";
import { compact } from "../util/collections.js";
import { iso } from "../util/time.js";

const affected = z.object({
  tenant: z.string().optional(),
  address: z.string().optional().describe("Left out once it has been erased."),
  account: z.string().optional(),
  eventId: z.string(),
  stream: z.string(),
  before: z.string(),
  after: z.string(),
});

export const policyChange = z.object({
  from: z.string(),
  to: z.string(),
  recipients: z.int().describe("How many would get another verdict on some stream."),
  examples: z.array(affected),
});
export type PolicyChange = z.output<typeof policyChange>;

const selectOfNewestMessage = sql<{ policy: string }>`
  SELECT policy FROM postern.messages WHERE pruned_as IS NULL ORDER BY id DESC LIMIT 1`;
const selectNewestFact = sql<{ eventId: string }>`
  SELECT event_id AS "eventId" FROM postern.facts ORDER BY effective_at DESC LIMIT 1`;
const selectOfEvent = sql<{ policy: string }>`SELECT policy FROM ${eventWithId(sql`$1`)} e`;
const selectRules = sql<{ rules: Policy }>`SELECT rules FROM postern.policies WHERE version = $1`;

/**
 * The policy that was last applied: that of the newest message, or else of the newest event. The newest stored policy
 * would not do, because any command stores one.
 */
async function lastApplied(db: Queryable): Promise<Policy | undefined> {
  const [message] = await db.query(selectOfNewestMessage);
  const [fact] = message ? [] : await db.query(selectNewestFact);
  const [event] = fact ? await db.query(selectOfEvent, [fact.eventId]) : [];
  return (await db.query(selectRules, [(message ?? event)?.policy]))[0]?.rules;
}

const selectSubjects = sql<{ recipient: string | null; account: string | null; facts: History | null }>`
  SELECT recipient, account, postern.facts_for(CURRENT_CELL, CURRENT_TENANT, recipient, NULL, account) AS facts
    FROM (SELECT recipient, max(account) AS account FROM postern.facts WHERE ${byTenantIndex} AND NOT lift
           GROUP BY recipient, CASE WHEN recipient IS NULL THEN account END) subjects`;

const describeStop = (stop: Stop | undefined): string =>
  stop ? `${stop.verdict} (${stop.reason})${stop.until ? ` until ${iso(stop.until)}` : ""}` : "send";

/** Adds one tenant's recipients to `change`. */
async function compareFor(
  core: ConfiguredStore & Pick<Core, "tenant">,
  [from, to]: [Policy, Policy],
  limit: number,
  change: PolicyChange,
): Promise<void> {
  await core.db.transaction(async (tx) => {
    const now = await databaseNow(tx);
    for await (const page of cursorPages(tx, selectSubjects, 1000)) {
      for (const { facts, recipient, account } of page) {
        const differences = [...core.streams.values()].flatMap((stream) => {
          const stops = [from, to].map(
            (policy) => stopsFor(policy, facts ?? [], { recipient, account, domain: null }, stream, now)[0],
          );
          const [before, after, eventId = ""] = [
            describeStop(stops[0]),
            describeStop(stops[1]),
            (stops[1] ?? stops[0])?.eventId,
          ];
          return before === after ? [] : [{ stream: stream.name, before, after, eventId }];
        });
        if (differences.length > 0) change.recipients++;
        for (const difference of differences.slice(0, limit - change.examples.length)) {
          const addresses = await addressesOf(core, tx, [{ eventId: difference.eventId, recipient }]);
          const address = addresses.get(recipient ?? "");
          change.examples.push(compact({ tenant: core.tenant.id, address, account, ...difference }));
        }
      }
    }
  }, BEGIN_SNAPSHOT);
}

/** From the configured policy to `proposed`, or without one, from the policy last applied to the configured one. */
export async function comparePolicies(
  core: Pick<Core, "db" | "settings" | "tenant" | "tenants">,
  proposed: Policy | undefined,
  limit: number,
): Promise<PolicyChange | undefined> {
  const configured = core.settings.policy;
  const from = proposed ? configured : storedPolicy((await lastApplied(unscoped(core.db))) ?? configured);
  const to = proposed ?? configured;
  const change: PolicyChange = { from: from.version, to: to.version, recipients: 0, examples: [] };
  if (from.version === to.version) return proposed && change;
  for (const owner of await tenantsReached(core, core.db, sql`postern.facts`))
    await compareFor(owner, [from, to], limit, change);
  return change;
}
