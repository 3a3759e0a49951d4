import { type Queryable, type Statement, sql } from "../db/queryable.js";

/** Adds rows of (at, metric, stream, provider, kind, reason, count) to their minute, their hour and the total. */
export const addToCounts = (rows: Statement<unknown>): Statement<never> => sql`
  INSERT INTO postern.counts AS sums (grain, bucket, metric, stream, provider, kind, reason, count)
  SELECT grain, CASE grain WHEN 'total' THEN 'epoch' ELSE date_trunc(grain, at, 'UTC') END, metric, coalesce(stream, ''),
         coalesce(provider, ''), coalesce(kind, ''), coalesce(reason, ''), sum(count)
    FROM (${rows}) AS counted(at, metric, stream, provider, kind, reason, count), unnest('{minute,hour,total}'::text[]) AS grain
   GROUP BY 1, 2, 3, 4, 5, 6, 7 ORDER BY 1, 2, 3, 4, 5, 6, 7
  ON CONFLICT (grain, bucket, metric, stream, provider, kind, reason) DO UPDATE SET count = sums.count + excluded.count`;

const minute = sql`date_bin('1 minute', at, 'epoch')`;

const countRequests = addToCounts(sql`
  SELECT ${minute}, 'requested', stream, NULL, NULL, NULL, count(*)
    FROM (SELECT created_at AS at, stream FROM postern.messages
           WHERE id = ANY ((SELECT ids FROM postern.ledger WHERE seq = $1)::uuid[]) AND replaces IS NULL) m
   GROUP BY 1, 3`);

const countTransitions = addToCounts(sql`
  SELECT ${minute}, 'state', t.stream, t.provider, t.state, t.reason, count(*)
    FROM (SELECT ids, seqs FROM postern.ledger WHERE seq = $1) entry, unnest(ids, seqs) AS noted(id, seq),
         LATERAL (SELECT * FROM postern.transitions WHERE message_id = noted.id AND seq = noted.seq LIMIT 1) t
   GROUP BY 1, 3, 4, 5, 6`);

const isFinal = sql`kind IN ('delivered', 'bounce-permanent', 'bounce-transient', 'blocked', 'dropped') AND lane <> 'handoff'`;

/** A second version of an event is a conflict and an entry of a provider's list is a listing: neither is an outcome. */
const countEvents = sql`
  WITH e AS MATERIALIZED (
    SELECT ingested_at AS at, effective_at, provider, kind, lane, listed, conflict,
           (SELECT stream FROM postern.messages WHERE id = message_id) AS stream,
           ${isFinal} AND message_id IS NOT NULL AND (
             SELECT true FROM postern.events earlier WHERE earlier.message_id = events.message_id AND ${isFinal}
                AND (earlier.ingested_at, earlier.id) < (events.ingested_at, events.id) LIMIT 1) IS NULL AS first
      FROM postern.events WHERE id = ANY ((SELECT ids FROM postern.ledger WHERE seq = $1)::uuid[])),
  marks AS (
    INSERT INTO postern.watermarks AS marks (provider, occurred_at, ingested_at)
    SELECT provider, max(effective_at), max(at) FROM e WHERE provider IS NOT NULL GROUP BY 1 ORDER BY 1
    ON CONFLICT (provider) DO UPDATE SET occurred_at = greatest(marks.occurred_at, excluded.occurred_at),
                                         ingested_at = greatest(marks.ingested_at, excluded.ingested_at))
  ${addToCounts(sql`
    SELECT ${minute}, CASE WHEN conflict THEN 'conflict' WHEN listed AND stream IS NULL THEN 'listing' ELSE 'event' END,
           stream, provider, kind, lane, count(*) FROM e GROUP BY 1, 2, 3, 4, 5, 6
    UNION ALL
    SELECT ${minute}, 'settled', stream, provider, NULL, NULL, count(*) FROM e WHERE first AND stream IS NOT NULL GROUP BY 1, 3, 4
    UNION ALL
    SELECT ${minute}, 'lag-ms', NULL, provider, NULL, lane, sum(postern.ms(at) - postern.ms(effective_at))
      FROM e WHERE provider IS NOT NULL AND NOT conflict AND NOT (listed AND stream IS NULL) GROUP BY 1, 4, 6`)}`;

const countMilestones = addToCounts(sql`
  SELECT ${minute}, 'milestone', NULL, NULL, name, NULL, count(*) FROM postern.milestones
   WHERE id = ANY ((SELECT ids FROM postern.ledger WHERE seq = $1)::uuid[]) GROUP BY 1, 5`);

const countObservations = addToCounts(sql`
  SELECT ${minute}, 'observed', stream, NULL, verdict, reason, count(*) FROM postern.observations
   WHERE id = ANY ((SELECT ids FROM postern.ledger WHERE seq = $1)::uuid[]) GROUP BY 1, 3, 5, 6`);

const COUNTERS: Record<string, Statement<never>> = {
  messages: countRequests,
  transitions: countTransitions,
  events: countEvents,
  milestones: countMilestones,
  observations: countObservations,
};

export async function countEntry(tx: Queryable, { seq, source }: { seq: number; source: string }): Promise<void> {
  const counter = COUNTERS[source];
  if (counter) await tx.query(counter, [seq]);
}
