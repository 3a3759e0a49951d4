// How a claim finds and locks the mail that is due. These are functions because planning them costs more than running them.

import { type Statement, sql } from "../queryable.js";
import { inScope } from "../scope.js";
import { conditionsOfTenants } from "./conditions.js";
import { mayHaveFacts } from "./facts.js";
import { asJsonList, firstOfEachLane, readyRows } from "./lanes.js";
import { onIndexes } from "./planned-once.js";
import { isSecurityMail } from "./security-mail.js";

/** Follows FROM, in a query that has a row `lane` and the parameter p_provider. */
const inLane = sql`${readyRows} AND provider = p_provider AND priority = lane.priority AND stream = lane.stream`;

/** The tenants with mail in a `lane` whose numbers lie in a range, in their order. It runs only as far as it is read. */
const tenantsInLane = (above: Statement<never>, upTo: Statement<never>): Statement<never> => sql`
  WITH RECURSIVE step AS (
    (SELECT tenant, due_at FROM ${inLane} AND tenant > ${above} AND tenant <= ${upTo} ORDER BY tenant, due_at LIMIT 1)
    UNION ALL
    SELECT next.* FROM step, LATERAL (
      SELECT tenant, due_at FROM ${inLane} AND tenant > step.tenant AND tenant <= ${upTo} ORDER BY tenant, due_at LIMIT 1) next)
  SELECT * FROM step`;

/**
 * For a message `m`: the newest change since it was addressed, unless that leads back to its own address. A redirected
 * message was addressed by the change that it followed, so it follows a chain of changes to its end.
 */
export const addressChangeFor = sql`
  SELECT CASE WHEN c.recipient <> m.recipient THEN c.id END FROM postern.address_changes c
   WHERE c.account = m.account AND c.tenant = m.tenant
     AND c.at >= coalesce(m.addressed_at, m.created_at) AND (NOT c.only_previous OR c.previous = m.recipient)
   ORDER BY c.at DESC, c.id DESC LIMIT 1`;

/**
 * Turns the locked rows of the queue into rows of postern.due_message, which have all that the gate needs.
 * Invariant: the facts are read after the claim's transaction began, so they include every acknowledged event.
 */
const readForGate = (locked: Statement<never>): Statement<never> => sql`
    SELECT o.id, o.tenant, o.attempt, o.provider, o.stream, o.reason, o.sender, o.refused_by, o.recipient, o.domain, m.account, m.address,
           m.trace, m.mailbox_provider, postern.ms(m.created_at), postern.ms(o.dated_at), postern.ms(o.expires_at),
           postern.ms(o.unconfirmed_since), m.content_id, CASE WHEN ${isSecurityMail(sql`o`)} THEN o.id ELSE m.content_id END,
           o.content_bytes, o.mail_id, o.role, o.sent_with,
           CASE WHEN m.has_history THEN postern.facts_for(p_cell, o.tenant, o.recipient, o.domain, m.account) END,
           CASE WHEN m.has_history AND NOT ${isSecurityMail(sql`o`)} AND o.unconfirmed_since IS NULL THEN (${addressChangeFor}) END
      FROM (${locked}) o,
           LATERAL (SELECT *, ${mayHaveFacts(sql`o.recipient`, sql`o.domain`, sql`own.account`, sql`o.tenant`)} AS has_history
                      FROM postern.messages own WHERE own.id = o.id LIMIT 1) m`;

export const queue = inScope(sql`
CREATE TYPE postern.due_message AS (
  id uuid, tenant integer, attempt integer, provider text, stream text, reason text, sender text, "refusedBy" text, recipient uuid, domain uuid,
  account text, address bytea, trace text, "mailboxProvider" text, "createdAt" bigint, "datedAt" bigint, "expiresAt" bigint,
  "unconfirmedSince" bigint, "contentId" uuid, "contentRow" uuid, "contentBytes" integer, "mailId" uuid, role text, "sentWith" uuid,
  facts json, "addressChange" uuid);

-- Locks up to p_limit of a provider's due messages, in turns. The five arrays are the fields of a Turn in outbox/claim/lanes.ts.
CREATE FUNCTION postern.lock_due(
  p_cell smallint, p_provider text, p_limit integer, p_priorities smallint[], p_streams text[], p_tenants integer[], p_skips integer[],
  p_takes integer[])
RETURNS SETOF postern.due_message ${onIndexes} AS $$
BEGIN
  RETURN QUERY ${readForGate(sql`
    SELECT taken.* FROM unnest(p_priorities, p_streams, p_tenants, p_skips, p_takes) AS turn(priority, stream, tenant, skip, take), LATERAL (
      SELECT * FROM postern.outbox
       WHERE state = 'ready' AND provider = p_provider AND priority = turn.priority AND stream = turn.stream
         AND tenant = turn.tenant AND due_at <= postern.now()
       ORDER BY due_at, id LIMIT turn.take OFFSET turn.skip FOR UPDATE SKIP LOCKED) taken
     LIMIT p_limit`)};
END $$;

CREATE FUNCTION postern.lock_queued(p_cell smallint, p_ids uuid[]) RETURNS SETOF postern.due_message ${onIndexes} AS $$
BEGIN
  RETURN QUERY ${readForGate(sql`SELECT * FROM postern.outbox WHERE id = ANY (p_ids) FOR UPDATE SKIP LOCKED`)};
END $$;

-- For each of a provider's streams, up to p_limit tenants that have mail due. p_pages may have a TenantPage for a stream.
-- Its list then has that size, begins after that tenant, and goes on from the lowest number when it reaches the highest.
CREATE FUNCTION postern.due_lanes(p_cell smallint, p_provider text, p_limit integer, p_pages jsonb) RETURNS json STABLE ${onIndexes} AS $$
BEGIN
  RETURN ${asJsonList(sql`
    SELECT lane.priority, lane.stream, own.tenant, postern.ms(own.due_at) AS "dueAt", (SELECT postern.worker_server()) AS server
      FROM (${firstOfEachLane(sql`${readyRows} AND provider = p_provider`, sql`priority, stream`)}) lane,
           LATERAL (SELECT coalesce((p_pages -> lane.stream ->> 'after')::integer, -1) AS tenant) served, LATERAL (
        SELECT * FROM ((${tenantsInLane(sql`served.tenant`, sql`2147483647`)})
                       UNION ALL (${tenantsInLane(sql`-1`, sql`served.tenant`)})) turns
         WHERE due_at <= postern.now() LIMIT least(p_limit, (p_pages -> lane.stream ->> 'size')::integer)) own`)};
END $$;

-- What a claim needs to know before it takes anything.
CREATE FUNCTION postern.outlook(p_cell smallint, p_provider text, p_limit integer, p_pages jsonb) RETURNS json STABLE ${onIndexes} AS $$
DECLARE
  lanes json := postern.due_lanes(p_cell, p_provider, p_limit, p_pages);
  tenants integer[] := ARRAY(SELECT DISTINCT (lane ->> 'tenant')::integer FROM json_array_elements(lanes) AS lane);
BEGIN
  RETURN json_build_object(
    'conditions', ${conditionsOfTenants(sql`tenants`)}, 'lanes', lanes,
    'renames', (SELECT json_agg(json_build_object('name', name, 'storedAs', stored_as, 'formerly', formerly))
                  FROM postern.streams WHERE formerly <> '{}'));
END $$;
`);
