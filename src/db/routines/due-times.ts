// When each kind of background work is next due. Workers ask this again and again, so it is planned once, as a function.

import { cellsInUse } from "../cells.js";
import { type Statement, sql } from "../queryable.js";
import { inScope } from "../scope.js";
import { liveClaims } from "../views.js";
import { conditionsOfTenants } from "./conditions.js";
import { asJsonList, firstOfEachLane, heldSender, readyRows } from "./lanes.js";
import { onIndexes } from "./planned-once.js";

/** A JSON array of lanes, each with its first due time. The arguments are those of `firstOfEachLane`. */
const dueByLane = (rows: Statement<never>, key: Statement<never>, names = key, due = sql`due_at`): Statement<never> =>
  asJsonList(sql`SELECT ${names}, postern.ms(first) AS "dueAt" FROM (${firstOfEachLane(rows, key, names, due)}) steps`);

const dueByTenant = (rows: Statement<never>, due?: Statement<never>): Statement<never> =>
  dueByLane(rows, sql`tenant`, undefined, due);

const readyKey = sql`provider, priority, stream`;

const retriedQuarantine = sql`postern.quarantine WHERE resolved_at IS NULL AND retry_at IS NOT NULL`;

const heldLanes = dueByLane(
  sql`postern.outbox WHERE state = 'held'`,
  sql`tenant, stream, ${heldSender}`,
  sql`tenant, stream, sender`,
);

/** An expression for the earliest time in a column, in milliseconds. */
const earliest = (column: string, rows: string): Statement<never> => ({
  text: `(SELECT postern.ms(${column}) FROM postern.${rows} ORDER BY ${column} LIMIT 1)`,
});

export const dueTimes = sql`
${inScope(sql`
-- See CellDueTimes.
CREATE FUNCTION postern.cell_due_times(p_cell smallint) RETURNS json STABLE ${onIndexes} AS $$
DECLARE
  expiry bigint := ${earliest("expires_at", "outbox WHERE state IN ('held', 'unknown')")};
  ready json;
  held json := '[]';
  unsettled json := '[]';
  bounces json := '[]';
  quarantined json := '[]';
BEGIN
  -- The conditions on the tenant choose the index. Cell 0 has one tenant, and so needs no second index for this.
  IF p_cell = 0 THEN
    ready := ${dueByLane(sql`${readyRows} AND tenant = 0`, readyKey)};
  ELSE
    ready := ${dueByLane(sql`${readyRows} AND tenant <> 0`, readyKey)};
  END IF;
  -- These lists are mostly empty, and starting their statements costs more than finding that out.
  IF expiry IS NOT NULL THEN
    SELECT ${heldLanes}, ${dueByTenant(sql`postern.outbox WHERE state = 'unknown'`)} INTO held, unsettled;
  END IF;
  IF coalesce((SELECT tenant FROM postern.pending_bounces ORDER BY tenant, due_at LIMIT 1),
              (SELECT tenant FROM ${retriedQuarantine} ORDER BY tenant, retry_at LIMIT 1)) IS NOT NULL THEN
    SELECT ${dueByTenant(sql`postern.pending_bounces WHERE true`)}, ${dueByTenant(retriedQuarantine, sql`retry_at`)}
      INTO bounces, quarantined;
  END IF;
  RETURN json_build_object(
    'cell', p_cell, 'ready', ready, 'held', held, 'unknown', unsettled, 'bounces', bounces, 'quarantine', quarantined,
    'changePosts', ${asJsonList(sql`
      SELECT tenant, postern.ms(due_at) AS "dueAt" FROM postern.change_posts WHERE news > 0 ORDER BY due_at LIMIT 8`)},
    'leases', (SELECT postern.ms(min(lease_until)) FROM ${liveClaims} live),
    'expiry', expiry,
    'keptContent', ${earliest("kept_until", "contents_0 WHERE kept_until IS NOT NULL")},
    'journal', (SELECT postern.ms(at) FROM postern.journal ORDER BY id LIMIT 1),
    'noted', (SELECT sum(size) FROM (SELECT size FROM postern.journal ORDER BY id LIMIT 100) oldest),
    'server', postern.worker_server(),
    'ledgerEnd', coalesce((SELECT seq FROM postern.ledger ORDER BY seq DESC LIMIT 1), 0));
END $$;`)}

CREATE FUNCTION postern.cells_due_times(p_in_cells smallint[]) RETURNS json[] STABLE LANGUAGE plpgsql AS $$
BEGIN
  RETURN ARRAY(SELECT postern.cell_due_times(cell) FROM unnest(p_in_cells) AS cell);
END $$;

-- The one query of an idle process. See DueTimes.
CREATE FUNCTION postern.due_times(p_unreachable smallint[] DEFAULT '{}') RETURNS json STABLE ${onIndexes} AS $$
DECLARE
  cells json[] := postern.cells_due_times(ARRAY(SELECT cell FROM (${cellsInUse}) used WHERE cell <> ALL (p_unreachable)));
  holding integer[];
BEGIN
  holding := ARRAY(SELECT DISTINCT (lane ->> 'tenant')::integer FROM unnest(cells) AS cell, json_array_elements(cell -> 'held') AS lane);
  RETURN json_build_object(
    'conditions', ${conditionsOfTenants(sql`holding`)}, 'cells', cells, 'unreachable', p_unreachable,
    'tenantsVersion', coalesce((SELECT max(version) FROM postern.tenants), 0),
    'feeds', (SELECT json_object_agg(provider || '/' || name, postern.ms(greatest(due_at, leased_until))) FROM postern.feeds),
    'submitted', ${earliest("at", "submissions WHERE message IS NOT NULL")},
    'jobs', (SELECT json_object_agg(name, json_build_object('dueAt', postern.ms(due_at), 'idleAt', state->'idleAt')) FROM postern.jobs));
END $$;
`;
