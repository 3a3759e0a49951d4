// Sums that are kept up as evidence enters the ledger, so that alerts, metrics and charts never read the evidence itself.

import { WHOLE_CELL } from "../../db/cells.js";
import type { Queryable } from "../../db/queryable.js";
import { type Statement, sql } from "../../db/queryable.js";
import { minute, transitionCounts } from "../../db/routines/counts.js";
import { inCell } from "../../db/routines/in-cell.js";
import { handoffStart } from "../../db/routines/moves.js";
import { everywhere } from "../../db/scope.js";
import type { SourceName } from "../../db/sources.js";
import { bySource, idOf, recordsOfEntry, SOURCES } from "../../db/sources.js";
import { TENANTS_PROVIDERS } from "../../policy/provider-names.js";
import { eventsNamingMessage } from "../../records/events/sets.js";
import { strongestFirst } from "../../records/messages/outcomes.js";

const wholeCell = { text: String(WHOLE_CELL) };

/**
 * Call under the cell's ledger lock. Adds rows of (at, metric, stream, provider, kind, reason, count, tenant) to their minute, their hour and the total.
 *
 * Rows of the metric 'mailbox' have a mailbox provider, such as Gmail, as `provider`. They are summed by quarter of an
 * hour in a grain of their own, so that they do not lengthen the other readers' scans.
 *
 * A tenant's rows are also added to the sums of its cell, so that the installation's figures cost the same however many
 * tenants there are. There all tenants' own providers count as one, and only there are hand-offs counted for all time.
 */
export const addToCounts = (rows: Statement<unknown>): Statement<never> => sql`
  INSERT INTO postern.counts AS sums (grain, bucket, metric, stream, provider, kind, reason, tenant, count, cell)
  SELECT grain, CASE grain WHEN 'total' THEN 'epoch' WHEN 'mailbox' THEN date_bin('15 minutes', at, 'epoch')
                           WHEN 'hour' THEN date_bin('1 hour', at, 'epoch') ELSE date_bin('1 minute', at, 'epoch') END,
         metric, coalesce(stream, ''),
         CASE WHEN owner = ${wholeCell} AND provider LIKE '%/%' THEN '${{ text: TENANTS_PROVIDERS }}' ELSE coalesce(provider, '') END,
         coalesce(kind, ''), coalesce(reason, ''), owner, sum(count), CURRENT_CELL
    -- OFFSET has each row worked out once, and not again for each grain and owner.
    FROM (${rows} OFFSET 0) AS counted(at, metric, stream, provider, kind, reason, count, tenant),
         unnest(CASE metric WHEN 'mailbox' THEN '{mailbox}'::text[] ELSE '{minute,hour,total}' END) AS grain,
         unnest(CASE WHEN tenant > 0 THEN ARRAY[tenant, ${wholeCell}] ELSE ARRAY[tenant] END) AS owner
   WHERE owner <= 0 OR NOT (metric = 'state' AND kind = 'sending' AND grain = 'total')
   GROUP BY 1, 2, 3, 4, 5, 6, 7, 8
  ON CONFLICT (cell, tenant, grain, bucket, metric, stream, provider, kind, reason) DO UPDATE SET count = sums.count + excluded.count`;

/** Deliveries are counted by how many of these times, in seconds, had passed since the hand-off. */
export const DELIVERY_SECONDS = [2, 10, 60, 300, 1800, 7200];

const present = sql`records WHERE stored_at IS NOT NULL`;

const counted = (rows: Statement<unknown>): Statement<never> => sql`, counted AS (${addToCounts(rows)})`;

const isFinal = sql`kind IN ('delivered', 'bounce-permanent', 'bounce-transient', 'blocked', 'dropped') AND lane <> 'handoff'`;

const deliverySeconds = { text: `'{${DELIVERY_SECONDS.join()}}'::float8[]` };

/**
 * For an event in `records`: the kinds of its message's earlier events, and when the first of them came. A refusal at
 * an earlier hand-off is left out.
 */
const earlierEvents = sql`
  SELECT coalesce(array_agg(kind), '{}') AS kinds, min(ingested_at) AS first_at
    FROM ${eventsNamingMessage(sql`records.message_id`)} earlier
   WHERE lane <> 'handoff' AND (earlier.ingested_at, earlier.id) < (records.ingested_at, records.id)`;

/**
 * 'event' counts events. A second version of one is a conflict and an entry of a provider's list is a listing.
 *
 * 'outcome' counts messages, each under its strongest outcome so far, at the time of its hand-off. An event that outranks
 * an earlier one moves its message from one sum to the other. So no rate of outcomes to hand-offs can pass 100%.
 * A message that goes again after a bounce stays at the hand-off that its first event followed.
 */
const countEvents = sql`,
  e AS MATERIALIZED (
    SELECT stored_at, effective_at, provider, kind, lane, listed, conflict, m.stream, m.mailbox_provider, ${isFinal} AS final,
           m.earlier, m.handed_off_at, tenant
      FROM records LEFT JOIN LATERAL (
        SELECT stream, mailbox_provider, before.kinds AS earlier, coalesce((
                 SELECT max(${handoffStart}) FROM postern.transitions
                  WHERE message_id = records.message_id AND ${handoffStart} <= coalesce(before.first_at, 'infinity')), created_at) AS handed_off_at
          FROM postern.messages, LATERAL (${earlierEvents}) before WHERE id = records.message_id LIMIT 1) m ON true
     WHERE stored_at IS NOT NULL),
  firsts AS MATERIALIZED (
    SELECT date_bin('1 minute', handed_off_at, 'epoch') AS at, stream, mailbox_provider, kind, earlier, count(*),
           CASE kind WHEN 'delivered' THEN width_bucket(date_part('epoch', effective_at - handed_off_at), ${deliverySeconds}) END AS speed,
           tenant
      FROM e WHERE stream IS NOT NULL AND kind = ANY (${strongestFirst}) AND kind <> ALL (earlier) GROUP BY 1, 2, 3, 4, 5, 7, 8),
  outcomes AS MATERIALIZED (
    SELECT at, stream, mailbox_provider, tenant, change.*
      FROM firsts, LATERAL (SELECT min(array_position(${strongestFirst}, each)) AS rank FROM unnest(earlier) AS each) before,
           LATERAL (VALUES (kind, count), ((${strongestFirst})[before.rank], -count)) AS change(kind, count)
     WHERE change.kind IS NOT NULL AND (before.rank IS NULL OR array_position(${strongestFirst}, firsts.kind) < before.rank)),
  marks AS (
    INSERT INTO postern.watermarks AS marks (provider, occurred_at, ingested_at, cell)
    SELECT provider, max(effective_at), max(stored_at), CURRENT_CELL FROM e WHERE provider IS NOT NULL GROUP BY 1 ORDER BY 1
    ON CONFLICT (cell, provider) DO UPDATE SET occurred_at = greatest(marks.occurred_at, excluded.occurred_at),
                                         ingested_at = greatest(marks.ingested_at, excluded.ingested_at))
  ${counted(sql`
    SELECT ${minute}, CASE WHEN conflict THEN 'conflict' WHEN listed AND stream IS NULL THEN 'listing' ELSE 'event' END,
           stream, provider, kind, lane, count(*), tenant FROM e GROUP BY 1, 2, 3, 4, 5, 6, 8
    UNION ALL
    SELECT ${minute}, 'settled', stream, provider, NULL, NULL, count(*), tenant FROM e
     WHERE final AND NOT earlier && '{delivered,bounce-permanent,bounce-transient,blocked,dropped}' GROUP BY 1, 3, 4, 8
    UNION ALL
    SELECT ${minute}, 'lag-ms', NULL, provider, NULL, lane, sum(postern.ms(stored_at) - postern.ms(effective_at)), tenant
      FROM e WHERE provider IS NOT NULL AND NOT conflict AND NOT (listed AND stream IS NULL) GROUP BY 1, 4, 6, 8
    UNION ALL
    SELECT at, 'outcome', stream, NULL, kind, NULL, count, tenant FROM outcomes
    UNION ALL
    SELECT at, 'mailbox', NULL, mailbox_provider, 'outcome', kind, count, tenant FROM outcomes WHERE mailbox_provider IS NOT NULL
    UNION ALL
    SELECT at, 'mailbox', NULL, mailbox_provider, kind, speed::text, count, tenant FROM firsts
     WHERE kind IN ('delivered', 'deferred') AND mailbox_provider IS NOT NULL`)}`;

/** Each continues a WITH that has a ledger entry's rows as `records`. */
const COUNTERS: Partial<Record<SourceName, Statement<never>>> = {
  events: countEvents,
  messages: counted(sql`
    SELECT ${minute}, 'requested', stream, NULL, NULL, NULL, count(*), tenant FROM ${present} AND replaces IS NULL GROUP BY 1, 3, 8`),
  transitions: counted(transitionCounts),
  milestones: counted(
    sql`SELECT ${minute}, 'milestone', NULL, NULL, name, NULL, count(*), tenant FROM ${present} GROUP BY 1, 5, 8`,
  ),
  observations: counted(sql`
    SELECT ${minute}, 'observed', stream, NULL, verdict, reason, count(*), tenant FROM ${present} GROUP BY 1, 3, 5, 6, 8`),
};

const countRecords = bySource((name) =>
  inCell(sql`
    WITH records AS MATERIALIZED (
      SELECT ${SOURCES[name].storedAt} AS stored_at, r.*, NULL AS known_mailbox
        FROM (SELECT $1::uuid[] AS ids, $2::bigint[] AS seqs) entry, ${recordsOfEntry(name)} WHERE ${idOf(name)} IS NOT NULL)
    ${COUNTERS[name] ?? sql``}
    SELECT`),
);

/** For the records of notes whose writer gave no counts. `ids` and `seqs` are arrays as Postgres spells them. */
export async function countByReading(
  tx: Queryable,
  source: SourceName,
  ids: string,
  seqs: string | null,
): Promise<void> {
  if (COUNTERS[source]) await tx.query(countRecords[source], [ids, seqs]);
}

/** Adds the counts that writers gave in `notes`. */
export const addNotedCounts = (notes: Statement<never>): Statement<never> =>
  addToCounts(sql`
    SELECT postern.at((c ->> 0)::bigint), c ->> 1, c ->> 2, c ->> 3, c ->> 4, c ->> 5, (c ->> 6)::bigint, (c ->> 7)::integer
      FROM ${notes}, jsonb_array_elements(counts) AS c`);

const deleteOld = everywhere(sql`
  DELETE FROM postern.counts
   WHERE (grain = 'minute' AND bucket < postern.now() - interval '2 days')
      OR (grain = 'mailbox' AND bucket < postern.now() - interval '31 days')
      OR (grain = 'hour' AND bucket < postern.now() - interval '90 days')`);

/** The totals stay for good. */
export async function dropOldCounts(db: Queryable): Promise<void> {
  await db.query(deleteOld);
}
