// The measurements behind status and alerts. Each comes from a small table or an index over recent rows.
import type { Core } from "../core.js";
import { queryOne, sql } from "../db/queryable.js";
import type { Conditions } from "../policy/verdict.js";
import type { FeedProblem } from "../providers/contract.js";

export interface FeedVitals {
  provider: string;
  name: string;
  addedAt: number;
  completeAt: number | null;
  gapSince: number | null;
  failures: number;
  problem: FeedProblem | null;
}

export interface Tally {
  /** A stream or a provider. */
  subject: string;
  /** A state or a reason. */
  what: string;
  reason?: string | null;
  count: number;
}

export interface Vitals {
  conditions: Conditions;
  feeds: FeedVitals[];
  /** By stream, state and reason. */
  queue: Tally[];
  /** By provider and reason. */
  quarantine: Tally[];
  /** In the last hour, by provider: expired, failed, failover, sender-block, conflict. */
  trouble: Tally[];
}

const selectVitals = sql<Vitals>`
  SELECT postern.conditions() AS conditions,
    (SELECT coalesce(json_agg(feed), '[]') FROM (
       SELECT provider, name, postern.ms(added_at) AS "addedAt", postern.ms(complete_at) AS "completeAt",
              postern.ms(gap_since) AS "gapSince", failures, problem FROM postern.feeds) feed) AS feeds,
    (SELECT coalesce(json_agg(tally), '[]') FROM (
       SELECT stream AS subject, state AS what, reason, count(*) FROM postern.outbox GROUP BY 1, 2, 3) tally) AS queue,
    (SELECT coalesce(json_agg(tally), '[]') FROM (
       SELECT provider AS subject, reason AS what, count(*) FROM postern.quarantine
        WHERE resolved_at IS NULL GROUP BY 1, 2) tally) AS quarantine,
    (SELECT coalesce(json_agg(tally), '[]') FROM (
       SELECT provider AS subject, CASE WHEN reason = 'failover' THEN reason ELSE state END AS what, count(*)
         FROM postern.transitions
        WHERE (state IN ('blocked', 'failed', 'expired') OR reason = 'failover') AND at > postern.now() - interval '1 hour'
        GROUP BY 1, 2
       UNION ALL
       SELECT provider, CASE WHEN conflict THEN 'conflict' ELSE 'sender-block' END, count(*) FROM postern.events
        WHERE (conflict OR kind = 'blocked') AND NOT listed AND ingested_at > postern.now() - interval '1 hour'
        GROUP BY 1, 2) tally) AS trouble`;

export const takeVitals = (core: Core): Promise<Vitals> => queryOne(core.db, selectVitals);

export const total = (tallies: readonly Tally[], subject: string, ...whats: string[]): number =>
  tallies.reduce((sum, each) => sum + (each.subject === subject && whats.includes(each.what) ? each.count : 0), 0);
