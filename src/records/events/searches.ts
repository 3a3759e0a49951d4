// Ways to find events other than by id or recipient. The table is large, so each is written for one of its indexes.
import { type Statement, sql } from "../../db/queryable.js";
import { byTenantIndex } from "../../db/scope.js";

const TROUBLE_KINDS = ["complaint", "bounce-permanent", "blocked", "dropped", "bounce-transient", "deferred"];

/** The kinds of event that show a problem with a message, as an array. */
const troubleKinds = { text: `'{${TROUBLE_KINDS.join()}}'::text[]` };

/** Whether an event is of one of those kinds. A partial index has this condition, and serves only queries that repeat it. */
const isTroubleEvent = { text: `kind IN (${TROUBLE_KINDS.map((kind) => `'${kind}'`).join(", ")})` };

/** A subquery: for each kind of problem, the thousand events that are about the newest messages. */
export const newestTroubleEvents = sql`
  (SELECT newest.* FROM unnest(${troubleKinds}) AS wanted, LATERAL (
     SELECT * FROM postern.events
      WHERE ${byTenantIndex} AND kind = wanted AND ${isTroubleEvent} AND message_id IS NOT NULL
      ORDER BY message_id DESC LIMIT 1000) newest)`;

/**
 * A query for the ids of messages with one kind of problem: the newest `limit` below the id `before`, and all whose event
 * came before the provider's id for the message was stored, since such an event names no message.
 */
export const messagesWithTrouble = (
  kind: Statement<never>,
  before: Statement<never>,
  limit: Statement<never>,
): Statement<never> => sql`
  (SELECT DISTINCT message_id AS id FROM postern.events
    WHERE ${byTenantIndex} AND kind = ${kind} AND ${isTroubleEvent} AND message_id < ${before} ORDER BY 1 DESC LIMIT ${limit})
  UNION
  SELECT t.message_id FROM postern.events e JOIN postern.transitions t USING (provider_ref)
   WHERE kind = ${kind} AND ${isTroubleEvent} AND e.message_id IS NULL AND e.provider_ref IS NOT NULL`;

/**
 * A subquery, for a row that names a recipient and a provider: the last failure of one of our messages in a period that
 * cast no doubt on the address.
 */
export const lastSparingFailure = (
  row: Statement<never>,
  from: Statement<never>,
  to: Statement<never>,
): Statement<never> => sql`
  (SELECT id, detail, effective_at AS "failedAt" FROM postern.events
    WHERE recipient = ${row}.recipient AND (kind = 'delivered') = false AND provider = ${row}.provider
      AND effective_at BETWEEN ${from} AND ${to}
      AND kind IN ('blocked', 'bounce-transient') AND reason IS DISTINCT FROM 'ambiguous' AND NOT listed AND message_id IS NOT NULL
    ORDER BY effective_at DESC LIMIT 1)`;

/** Follows FROM: the events that record an operator's action. */
export const operatorEvents = sql`postern.events WHERE lane = 'operator'`;

export const hasEventsOfAccount = (account: Statement<never>): Statement<never> =>
  sql`EXISTS (SELECT FROM postern.events WHERE account = ${account})`;

/** A subquery: by provider, the latest times among the events in the journal's newest notes, which the ledger has not reached. */
export const newestNotedByProvider = sql`
  (SELECT provider, max(effective_at) AS occurred_at, max(ingested_at) AS ingested_at FROM postern.events
    WHERE provider IS NOT NULL AND id = ANY (ARRAY(
      SELECT unnest(ids) FROM (SELECT ids FROM postern.journal WHERE source = 'events' ORDER BY id DESC LIMIT 5) newest))
    GROUP BY 1)`;
