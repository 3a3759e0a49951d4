// The measurements behind status, alerts and metrics. None reads the evidence, so their cost does not grow with it.

import type { Core } from "../config/core.js";
import { queryOne, type Statement, sql } from "../db/queryable.js";
import { conditionsWithSenders } from "../db/routines/conditions.js";
import { readInCell } from "../db/routines/in-cell.js";
import { byTenantIndex } from "../db/scope.js";
import { catchUp } from "../evidence/ledger/follow.js";
import type { Conditions } from "../policy/conditions.js";
import type { MessageState } from "../policy/vocabulary.js";
import type { FeedProblem } from "../providers/contract.js";
import { mergeQuarantineCounts, openQuarantine } from "../records/events/quarantine-counts.js";
import { newestNotedByProvider } from "../records/events/searches.js";
import { REJECTION_REASONS } from "../records/providers/providers.js";
import { MINUTE } from "../util/time.js";
import { type Count, type Sums, sumsIn } from "./sums.js";
import { countWaiting, type WaitingCount } from "./waiting.js";

export interface FeedVitals {
  provider: string;
  name: string;
  addedAt: number;
  completeAt: number | null;
  newestAt: number | null;
  gapSince: number | null;
  failures: number;
  problem: FeedProblem | null;
}

export interface FailureReply {
  messageId: string;
  stream: string;
  provider: string;
  /** Where the reply took the message. */
  state: MessageState;
  /** Encrypted, in base64. */
  detail: string;
}

export interface Reputation {
  sent: number;
  bounces: number;
  complaints: number;
}

/** The messages that were handed off in a period, those of them that were refused, and those that are still delayed. */
type MailboxCounts = Record<"sent" | "blocked" | "deferred", number>;

export interface MailboxVitals {
  /** The mailbox provider, such as Gmail. */
  name: string;
  hour: MailboxCounts;
  day: MailboxCounts;
}

export interface Vitals {
  conditions: Conditions;
  feeds: FeedVitals[];
  /** By provider: when its newest event happened, among those stored and those that the ledger has reached. */
  watermarks: Record<string, { stored: number | null; projected: number | null; ingestedAt: number | null }>;
  /** The oldest record that the ledger has not reached. */
  unfollowedSince: number | null;
  /** The oldest message from `postern.submit` that no worker has enqueued. */
  submittedSince: number | null;
  queue: WaitingCount[];
  /** Newest first: the replies to the last failed hand-offs of each provider, stream and circuit. */
  replies: FailureReply[];
  /** By provider: messages accepted since its last event, and long enough ago to expect one. */
  unreported: Record<string, number>;
  /** Unresolved entries. `recent` came in the last hour. */
  quarantine: (Count & { recent: number })[];
  counts: Sums;
  mailboxProviders: MailboxVitals[];
  /** By stream: the mail of the last 24 hours, or of the time since its tripped breaker was reset. */
  reputation: Record<string, Reputation>;
  /** By job: failures in a row. */
  jobs: Record<string, number>;
  /** Whether the installation has ever had a tenant beside its own. */
  hasTenants: boolean;
}

const mailboxCountsSince = (start: Statement<never>): Statement<never> => sql`
  json_build_object(
    'sent', coalesce(sum(count) FILTER (WHERE bucket > ${start} AND kind = 'sent'), 0),
    'blocked', coalesce(sum(count) FILTER (WHERE bucket > ${start} AND (kind, reason) = ('outcome', 'blocked')), 0),
    'deferred', coalesce(sum(count) FILTER (WHERE bucket > ${start} AND (kind, reason) = ('outcome', 'deferred')), 0))`;

/** An expression: `Vitals.mailboxProviders` for some rows of postern.counts. */
export const mailboxProvidersIn = (counts: Statement<never>): Statement<never> => sql`
  (SELECT coalesce(json_agg(mailbox ORDER BY name), '[]') FROM (
     SELECT provider AS name, ${mailboxCountsSince(sql`postern.now() - interval '1 hour'`)} AS hour,
            ${mailboxCountsSince(sql`'-infinity'`)} AS day
       FROM ${counts} WHERE grain = 'mailbox' AND bucket > postern.now() - interval '24 hours' GROUP BY 1) mailbox)`;

/** How long a provider has to report anything after it has accepted a message. */
export const REPORT_WITHIN_MS = 15 * MINUTE;

/**
 * The counts give no order within a minute. So the events of the last minute that had any are set against the messages
 * of the minute before that still lacked one, and then against that minute's own. All later messages are unreported.
 */
export const unreportedIn = (counts: Statement<never>): Statement<{ provider: string; count: number }> => sql`
  WITH minutes AS (
    SELECT provider, bucket, coalesce(sum(count) FILTER (WHERE metric = 'state'), 0) AS accepted,
           coalesce(sum(count) FILTER (WHERE metric = 'event'), 0) AS events
      FROM ${counts}
     WHERE grain = 'minute' AND ((metric, kind) = ('state', 'accepted') OR metric = 'event' AND reason IN ('webhook', 'poll'))
     GROUP BY 1, 2)
  SELECT provider, sum(greatest(0, accepted - greatest(0, events - awaited_before)))::bigint AS count FROM (
    SELECT *, max(bucket) FILTER (WHERE events > 0) OVER (PARTITION BY provider) AS last_event,
           greatest(0, sum(accepted - events) OVER (
             PARTITION BY provider ORDER BY bucket
             RANGE BETWEEN interval '1 minute' PRECEDING AND interval '1 minute' PRECEDING)) AS awaited_before
      FROM minutes) recent
   WHERE bucket >= coalesce(last_event, '-infinity') AND postern.ms(bucket) < postern.ms(postern.now()) - ${{ text: String(REPORT_WITHIN_MS) }}
   GROUP BY 1`;

/** Of postern.feeds, as `FeedVitals`. */
export const feedColumns = sql`
  provider, name, postern.ms(added_at) AS "addedAt", postern.ms(complete_at) AS "completeAt",
  postern.ms(newest_at) AS "newestAt", postern.ms(gap_since) AS "gapSince", failures, problem`;

export const isReputationCount = sql`stream <> '' AND kind IN ('accepted', 'failed', 'bounce-permanent', 'complaint')`;

export const sentFilter = sql`metric = 'state' AND (kind = 'accepted' OR (kind = 'failed' AND reason = 'bounce-permanent'))`;

/** Of postern.counts, as `Reputation`. An outcome can be counted before the acceptance of its message is. */
export const reputationColumns = sql`
  coalesce(greatest(sum(count) FILTER (WHERE ${sentFilter}), sum(count) FILTER (WHERE metric = 'outcome')), 0)::bigint AS sent,
  coalesce(sum(count) FILTER (WHERE metric = 'outcome' AND kind = 'bounce-permanent'), 0)::bigint AS bounces,
  coalesce(sum(count) FILTER (WHERE metric = 'outcome' AND kind = 'complaint'), 0)::bigint AS complaints`;

/** Of a row `t` of postern.transitions, as `FailureReply`. */
export const replyColumns = sql`t.message_id AS "messageId", t.stream, t.provider, t.state, encode(t.detail, 'base64') AS detail`;

/** A query for the last hand-off of a message, to one provider or to any, that it did not accept. */
export const lastFailureOf = (message: Statement<never>, provider = sql`provider`): Statement<never> => sql`
  SELECT * FROM postern.transitions
   WHERE message_id = ${message} AND provider = ${provider} AND stage = 'handoff' AND state <> 'accepted' AND detail IS NOT NULL
   ORDER BY seq DESC LIMIT 1`;

const ownCounts = sql`postern.counts`;

type SharedVitals = Pick<Vitals, "conditions" | "feeds" | "submittedSince" | "jobs" | "hasTenants">;

/** What the tables outside the cells hold. `failed` and `breakerResets` are JSON for `selectCellVitals`. */
const selectSharedVitals = sql<SharedVitals & { failed: string; breakerResets: string }>`
  SELECT ${conditionsWithSenders} AS conditions,
    (SELECT coalesce(json_agg(feed), '[]') FROM (
       SELECT ${feedColumns} FROM postern.feeds WHERE tenant IN (0, CURRENT_TENANT)) feed) AS feeds,
    (SELECT min(at) FROM postern.submissions WHERE message IS NOT NULL) AS "submittedSince",
    (SELECT coalesce(json_object_agg(name, failures), '{}') FROM postern.jobs) AS jobs,
    EXISTS (SELECT FROM postern.tenants) AS "hasTenants",
    (SELECT coalesce(json_agg(failed), '[]')::text FROM (
       SELECT name AS provider, failure.value::uuid AS id FROM postern.providers, jsonb_each_text(failures) AS failure
       UNION SELECT provider, message_id FROM postern.circuits WHERE opened_at IS NOT NULL AND tenant IN (0, CURRENT_TENANT)) failed) AS failed,
    (SELECT coalesce(json_agg(json_build_object('stream', stream, 'since', since)), '[]')::text FROM postern.switches
      WHERE tenant = CURRENT_TENANT AND name = 'breaker' AND NOT active) AS "breakerResets"`;

const selectCellVitals = readInCell(
  sql<Omit<Vitals, keyof SharedVitals | "queue">>`
  WITH resets AS MATERIALIZED (SELECT * FROM json_to_recordset($2) AS reset(stream text, since timestamptz))
  SELECT
    (SELECT coalesce(json_object_agg(provider, json_build_object('projected', postern.ms(w.occurred_at),
              'stored', postern.ms(greatest(w.occurred_at, noted.occurred_at)),
              'ingestedAt', postern.ms(greatest(w.ingested_at, noted.ingested_at)))), '{}')
       FROM postern.watermarks w FULL JOIN ${newestNotedByProvider} noted USING (provider)) AS watermarks,
    (SELECT at FROM postern.journal ORDER BY id LIMIT 1) AS "unfollowedSince",
    (SELECT coalesce(json_agg(reply ORDER BY seq DESC), '[]') FROM (
       SELECT t.seq, ${replyColumns}
         FROM json_to_recordset($1) AS failed(provider text, id uuid),
              LATERAL (${lastFailureOf(sql`failed.id`, sql`failed.provider`)}) t) reply) AS replies,
    (SELECT coalesce(json_object_agg(provider, count), '{}') FROM (${unreportedIn(ownCounts)}) silent) AS unreported,
    (SELECT coalesce(json_agg(tally), '[]') FROM (${openQuarantine}) tally) AS quarantine,
    ${sumsIn(ownCounts, sql`$4::boolean`)} AS counts, ${mailboxProvidersIn(ownCounts)} AS "mailboxProviders",
    (SELECT coalesce(json_object_agg(stream, recent), '{}') FROM (
       SELECT stream, ${reputationColumns} FROM postern.counts c
        WHERE $3::boolean AND grain = 'minute' AND bucket > postern.now() - interval '24 hours' AND ${isReputationCount} AND NOT EXISTS (
            SELECT FROM resets WHERE resets.stream IN (c.stream, '*') AND resets.since >= c.bucket)
        GROUP BY 1) recent) AS reputation`,
  sql`watermarks json, "unfollowedSince" timestamptz, replies json, unreported json, quarantine json, counts json, "mailboxProviders" json,
      reputation json`,
);

/**
 * A provider keeps the last failures only of its owner's mail. So for a tenant they are also looked for among its newest
 * messages, and among those that are waiting after a hand-off.
 */
const selectTenantReplies = sql<FailureReply>`
  SELECT DISTINCT ON (t.stream, t.state) ${replyColumns}
    FROM ((SELECT id FROM postern.messages WHERE tenant <> 0 AND ${byTenantIndex} ORDER BY id DESC LIMIT 500)
          UNION (SELECT id FROM postern.waiting WHERE attempt > 0 LIMIT 500)) recent, LATERAL (${lastFailureOf(sql`recent.id`)}) t
   WHERE t.state <> 'failed' OR t.reason = ANY ($1::text[]) ORDER BY t.stream, t.state, t.seq DESC`;

/** Of postern.change_posts, as `Vitals.jobs`. */
export const tenantJobs = sql`json_build_object('notify-changes', failures) AS jobs`;

const selectTenantJobs = sql<Pick<Vitals, "jobs">>`SELECT ${tenantJobs} FROM postern.change_posts`;

/**
 * Who will read the vitals. Figures that have a row for every stream are taken only for those who show them: totals for
 * the metrics, and reputations for all but the alerts, which quote one only of a breaker that has tripped.
 */
export type Reader = "alerts" | "status" | "metrics";

const hasTrippedBreaker = ({ switches }: Conditions): boolean =>
  Object.entries(switches ?? {}).some(([name, { active }]) => active && name.startsWith("breaker/"));

/** The vitals of one tenant's own mail. */
export async function takeVitals(
  core: Pick<Core, "db" | "keys" | "tally" | "tenant">,
  reader: Reader = "status",
): Promise<Vitals> {
  await core.tally.flush();
  const isCaughtUp = await catchUp(core, 1);
  await mergeQuarantineCounts(core.db);
  const measured = await core.db.transaction(async (tx) => {
    const { failed, breakerResets, ...shared } = await queryOne(tx, selectSharedVitals);
    const withReputation = reader !== "alerts" || hasTrippedBreaker(shared.conditions);
    const values = [failed, breakerResets, withReputation, reader === "metrics"];
    const vitals = { ...shared, ...(await queryOne(tx, selectCellVitals, values)) };
    if (core.tenant.number === 0) return vitals;
    const replies = await tx.query(selectTenantReplies, [REJECTION_REASONS]);
    const [own] = await tx.query(selectTenantJobs);
    return { ...vitals, replies: [...replies, ...vitals.replies], jobs: own?.jobs ?? {} };
  });
  return { ...measured, queue: await countWaiting(core, measured.conditions.now, isCaughtUp) };
}
