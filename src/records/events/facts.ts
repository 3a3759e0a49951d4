// The table of facts: its writers, and the readers that several folders share.

import { isFailure } from "../../db/fact-expressions.js";
import { type Queryable, queryOne, type Statement, sql } from "../../db/queryable.js";
import { factColumns, sharedFactsAbout } from "../../db/routines/facts.js";
import { factType, insertFacts } from "../../db/routines/ingest.js";
import type { RowValue } from "../../db/rows.js";
import { everywhere } from "../../db/scope.js";
import type { Fact, History, NewFact } from "../../policy/facts.js";
import type { Subject } from "../../policy/suppression.js";
import { groupBy } from "../../util/collections.js";

export { factColumns, isFailure };

/** The fields of postern.new_fact. A new event's fact is stored in this form by the statement that stores the event. */
export function factRow(fact: NewFact): RowValue[] {
  const { eventId, recipient, messageId, expiresAt, lift, listed, reason, account, scope, stream, provider } = fact;
  return [eventId, recipient, messageId, expiresAt, lift, listed, reason, account, scope, stream, provider];
}

const deleteByEvent = sql<Pick<Fact, "recipient" | "account">>`
  WITH deleted AS (DELETE FROM postern.facts WHERE event_id = ANY ($1::uuid[]) RETURNING lift, recipient, account)
  SELECT recipient, account FROM deleted WHERE lift`;
const selectShared = sql<{
  id: string;
}>`SELECT event_id AS id FROM postern.shared_facts WHERE event_id = ANY ($1::uuid[])`;
const deleteShared = sql`DELETE FROM postern.shared_facts WHERE event_id = ANY ($1::uuid[])`;

/** OFFSET 0 keeps it a look-up by key. On a table with no statistics yet, a join would read every event for each fact. */
const insertForStoredEvents = insertFacts(sql`
  unnest($1::postern.new_fact[]) f, LATERAL (SELECT * FROM postern.events WHERE id = f.event_id OFFSET 0) e`);

/** `shownReason` of the policy, for a row `f`. The index facts_shown is on this expression. */
export const shownReasonOfFact = sql`(CASE WHEN f.listed THEN 'provider-suppressed' ELSE f.reason END)`;

/** For a lift `l`: some facts with the same `key`. They are few, so that a lift's cost does not grow with a history either. */
const someFactsWith = (key: Statement<never>): Statement<never> => sql`
  (SELECT * FROM postern.facts WHERE ${key} = l.${key} AND tenant = l.tenant AND NOT lift LIMIT 64)`;

/** Where this holds for a lift `l` and a fact `f` of one address or account, so does the policy's `liftEnds` on every stream. */
const endsEverywhere = sql`
  l.effective_at > f.effective_at AND l.reason IN (f.reason, ${shownReasonOfFact})
  AND CASE WHEN l.provider IS NULL THEN l.scope IS NULL OR l.scope IN ('all', f.scope)
           ELSE l.provider = f.provider AND l.scope IS NOT DISTINCT FROM f.scope END`;

/**
 * Invariant: a fact is marked only while a lift that ends it exists. The lift is locked here, and whoever deletes it
 * clears the marks afterwards. A missing mark costs only time, so this never waits for a row.
 */
const setMarks = sql`
  WITH lifts AS MATERIALIZED (SELECT * FROM postern.facts WHERE event_id = ANY ($1::uuid[]) AND lift FOR KEY SHARE SKIP LOCKED),
  ended AS MATERIALIZED (
    SELECT event_id FROM postern.facts WHERE event_id = ANY (ARRAY(
      SELECT f.event_id FROM lifts l, LATERAL (${someFactsWith(sql`recipient`)} UNION ALL ${someFactsWith(sql`account`)}) f
       WHERE f.recipient IS NOT NULL AND f.account IS NOT NULL AND f.lifted IS NULL AND ${endsEverywhere}))
       FOR UPDATE SKIP LOCKED)
  UPDATE postern.facts SET lifted = true WHERE event_id = ANY (ARRAY(SELECT event_id FROM ended))`;

const clearMarks = sql`
  UPDATE postern.facts SET lifted = NULL WHERE lifted AND (recipient = ANY ($1::uuid[]) OR account = ANY ($2::text[]))`;

/**
 * Marks what the lifts among some stored facts have ended. Otherwise the gate would step through every account at an
 * address, or every address of an account, that was lifted by itself.
 */
export async function markLifted(db: Queryable, facts: readonly NewFact[]): Promise<void> {
  const lifts = facts.flatMap(({ lift, eventId }) => (lift ? eventId : []));
  if (lifts.length > 0) await db.query(setMarks, [lifts]);
}

export async function deleteFacts(tx: Queryable, eventIds: readonly string[]): Promise<void> {
  const lifts = await tx.query(deleteByEvent, [eventIds]);
  if (lifts.length > 0)
    await tx.query(clearMarks, [lifts.map(({ recipient }) => recipient), lifts.map(({ account }) => account)]);
  // On Citus a write to this table needs every worker, so it is made only if there is something to delete.
  if ((await tx.query(selectShared, [eventIds])).length > 0) await tx.query(deleteShared, [eventIds]);
}

/** The `origin` of a shared fact that has outlived its tenant, and with it its event and its message. */
export const NO_ORIGIN = -1;

const clearOrigin = sql`UPDATE postern.shared_facts SET origin = $2 WHERE event_id = ANY ($1::uuid[])`;

/** For a removed tenant's events. What they say about a mailbox goes on holding for the other tenants. */
export async function deleteFactsButShared(tx: Queryable, eventIds: readonly string[]): Promise<void> {
  await tx.query(deleteByEvent, [eventIds]);
  if ((await tx.query(selectShared, [eventIds])).length > 0) await tx.query(clearOrigin, [eventIds, NO_ORIGIN]);
}

/** It locks the table until the transaction ends, so it is only for a copy that nothing else uses. */
export async function deleteAllFacts(tx: Queryable): Promise<void> {
  await tx.query(everywhere(sql`TRUNCATE postern.facts, postern.shared_facts`));
}

/** For events that are stored already and have no fact. */
export async function addFacts(tx: Queryable, facts: readonly NewFact[]): Promise<void> {
  await tx.query(insertForStoredEvents, [factType.array(facts.map(factRow))]);
  await shareFacts(tx, facts);
  await markLifted(tx, facts);
}

const copyToShared = sql`
  INSERT INTO postern.shared_facts (event_id, recipient, effective_at, expires_at, origin, lift, listed, reason, scope, provider)
  SELECT event_id, recipient, effective_at, expires_at, tenant, lift, listed, reason, scope, provider FROM postern.facts
   WHERE event_id = ANY ($1::uuid[]) ORDER BY event_id ON CONFLICT DO NOTHING`;

/** Copies those of some stored facts that hold for all tenants. A repeat changes nothing, or makes up for a call that failed. */
export async function shareFacts(db: Queryable, facts: readonly NewFact[]): Promise<void> {
  const ids = facts.flatMap(({ shared, eventId }) => (shared ? eventId : []));
  if (ids.length > 0) await db.query({ ...copyToShared, needs: "all cells" }, [ids]);
}

/** A fact with the lifts that share its address or account. Of lifts that differ only in time, the newest is enough. */
export type LiftableFact = Fact & { lifts: Fact[] | null };

/** For a row `f`: the `lifts` of a `LiftableFact`. Most facts have none, and the function is not called for those. */
export const liftsOfFact = sql`
  CASE WHEN EXISTS (SELECT FROM postern.facts WHERE lift AND recipient = f.recipient OFFSET 0)
         OR EXISTS (SELECT FROM postern.facts WHERE lift AND account = f.account OFFSET 0)
         OR EXISTS (SELECT FROM postern.shared_facts WHERE lift AND recipient = f.recipient AND origin <> CURRENT_TENANT OFFSET 0)
       THEN postern.lifts_for(CURRENT_CELL, CURRENT_TENANT, f.recipient, f.account) END`;

/** The lifts that share `key` with a row of `own`. Each key is looked up alone, so that stale statistics cause no scan of all lifts. */
const liftsWithSame = (key: Statement<never>): Statement<never> => sql`
  SELECT lifts.* FROM (SELECT DISTINCT ${key} FROM own WHERE ${key} IS NOT NULL) sought,
         LATERAL (SELECT * FROM postern.facts WHERE lift AND ${key} = sought.${key} OFFSET 0) lifts`;

/**
 * As JSON: every fact about an address, a domain, an account and its former addresses, with the lifts that could end
 * one. Its cost grows with their number, so it is for operators' actions. The gate reads postern.facts_for.
 */
export const wholeHistory = (
  recipient: Statement<never>,
  domain: Statement<never> = sql`NULL::uuid`,
  account: Statement<never> = sql`NULL::text`,
): Statement<never> => sql`
  (WITH changes AS (SELECT * FROM postern.address_changes c WHERE c.account = ${account} AND c.previous IS NOT NULL),
   own AS (
     SELECT * FROM postern.facts named
      WHERE named.recipient = ANY (ARRAY[${recipient}, ${domain}] || ARRAY(SELECT previous FROM changes)) OR named.account = ${account}),
   related AS (SELECT * FROM own UNION ${liftsWithSame(sql`recipient`)} UNION ${liftsWithSame(sql`account`)})
   SELECT json_agg(entry) FROM (
     SELECT to_json(fact) FROM (SELECT ${factColumns} FROM related) fact
     UNION ALL
     ${sharedFactsAbout(recipient, domain)}
     UNION ALL
     SELECT json_build_object('circumstance', 'address-left', 'recipient', previous, 'account', account, 'effectiveAt', postern.ms(at))
       FROM changes) entries(entry))`;

const selectWholeHistory = sql<{ history: History | null }>`
  SELECT ${wholeHistory(sql`$1::uuid`, sql`$2::uuid`, sql`$3::text`)} AS history`;

export async function wholeHistoryOf(db: Queryable, { recipient, domain, account }: Subject): Promise<History> {
  return (await queryOne(db, selectWholeHistory, [recipient, domain, account])).history ?? [];
}

const selectFact = sql<Fact>`SELECT ${factColumns} FROM postern.facts WHERE event_id = $1`;

/** The fact of an event that is known to have one. */
export const storedFact = (db: Queryable, eventId: string): Promise<Fact> => queryOne(db, selectFact, [eventId]);

/** Few enough that the longest answers to one query stay within some megabytes. */
const SUBJECTS_PER_QUERY = 250;

const selectHistories = sql<{ history: string | null }>`
  SELECT postern.facts_for(CURRENT_CELL, CURRENT_TENANT, recipient, domain, account)::text AS history
    FROM ROWS FROM (json_to_recordset($1::text::json) AS (recipient uuid, domain uuid, account text)) WITH ORDINALITY
   ORDER BY ordinality`;

/**
 * What the gate knows about each of many subjects, read once for those that are the same, in bounded memory. It
 * passes and reads only text, so it also runs in the application's own transaction.
 */
export async function* historiesOf<Each extends Subject>(
  db: Queryable,
  subjects: readonly Each[],
): AsyncGenerator<[Each, History]> {
  const groups = [...groupBy(subjects, ({ recipient, account }) => JSON.stringify([recipient, account])).values()];
  for (let start = 0; start < groups.length; start += SUBJECTS_PER_QUERY) {
    const page = groups.slice(start, start + SUBJECTS_PER_QUERY);
    const asked = JSON.stringify(
      page.map(([first]) => first),
      ["recipient", "domain", "account"],
    );
    for (const [index, row] of (await db.query(selectHistories, [asked])).entries()) {
      const history: History = JSON.parse(row.history ?? "[]");
      for (const subject of page[index] ?? []) yield [subject, history];
    }
  }
}
