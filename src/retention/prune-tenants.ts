// Prunes what a removed tenant leaves beside its evidence, which is pruned along the ledger like any other.

import { scopeOfTenant } from "../db/cells.js";
import { longRunning, NO_ID } from "../db/pages.js";
import { type Queryable, sql } from "../db/queryable.js";
import { byTenantIndex, TENANT_TABLES, within } from "../db/scope.js";
import { isSourceName } from "../db/sources.js";
import type { Fact } from "../policy/facts.js";
import { liftEnds } from "../policy/suppression.js";
import { deleteFacts, factColumns, NO_ORIGIN } from "../records/events/facts.js";
import { forgetId, type RemovedTenant } from "../records/tenants.js";
import type { Sweep } from "./sweep.js";

const BATCH = 1000;

/** These have periods of their own, as evidence does. The tenant is not forgotten while any has a row of it. */
const PRUNED_BY_AGE = [...TENANT_TABLES.filter(isSourceName), "outbox", "contents", "payloads"];

const selectRemaining = [
  ...PRUNED_BY_AGE.map((table) => sql`SELECT FROM postern.${{ text: table }} WHERE ${byTenantIndex} LIMIT 1`),
  sql`SELECT FROM postern.erasures WHERE finished_at IS NULL LIMIT 1`,
].map(longRunning);

const deleteWorkingRows = [
  ...TENANT_TABLES.filter((table) => !PRUNED_BY_AGE.includes(table)).map(
    (table) => sql`DELETE FROM postern.${{ text: table }} WHERE ${byTenantIndex}`,
  ),
  sql`DELETE FROM postern.tokens WHERE tenant = CURRENT_TENANT`,
];

/** Rows that name a tenant by its id. Its providers' names begin with that and a slash. */
const deleteById = [
  sql`DELETE FROM postern.watermarks WHERE starts_with(provider, $1 || '/')`,
  sql`DELETE FROM postern.providers WHERE starts_with(name, $1 || '/')`,
  sql`DELETE FROM postern.submissions WHERE tenant_id = $1 AND message IS NULL`,
];

/** Once the tenant's evidence has gone, deletes its counts and all its other rows, and then its id. Says whether it did. */
export async function forgetTenant(tx: Queryable, { number, id, idIsInUse }: RemovedTenant): Promise<boolean> {
  const own = within(tx, scopeOfTenant(number));
  for (const select of selectRemaining) if ((await own.query(select)).length > 0) return false;
  for (const statement of deleteWorkingRows) await own.query(statement);
  // A new tenant with the same id has taken over those rows.
  for (const statement of idIsInUse ? [] : deleteById) await own.query(statement, [id]);
  await forgetId(tx, number);
  return true;
}

const sharedFacts = sql`
  SELECT ${factColumns}, true AS shared
    FROM postern.shared_facts, (SELECT NULL::text AS account, NULL::uuid AS message_id, NULL::text AS stream) private`;

const selectWithoutOrigin = sql<Fact & { lifts: Fact[] | null }>`
  SELECT *, (SELECT json_agg(later) FROM (${sharedFacts} WHERE recipient = f.recipient AND lift) later) AS lifts
    FROM (${sharedFacts} WHERE origin = ${{ text: String(NO_ORIGIN) }} AND event_id > $1 AND NOT lift ORDER BY event_id LIMIT $2) f
   ORDER BY "eventId"`;

/** A dead mailbox that has outlived its tenant goes once it has been lifted for all tenants. */
export const endedSharedFacts: Sweep = async ({ tx, dry }, last) => {
  const facts = await tx.query(selectWithoutOrigin, [last?.id ?? NO_ID, BATCH]);
  const swept = facts.map((fact) => ({
    id: fact.eventId,
    counts: fact.lifts?.some((lift) => liftEnds(lift, fact)) ?? false,
  }));
  const ended = swept.flatMap(({ id, counts }) => (counts ? id : []));
  if (!dry && ended.length > 0) await deleteFacts(tx, ended);
  return swept;
};
