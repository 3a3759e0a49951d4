// A restored outbox may hold mail that has gone since the backup, so it sends nothing until it is reconciled.
import type { Core } from "../core.js";
import { type Queryable, sql } from "../db/queryable.js";
import { recordAudit } from "../evidence/audit.js";
import { ALL_STREAMS } from "../policy/switches.js";

const pause = sql`
  INSERT INTO postern.switches (name, stream, active, since) VALUES ('restore', '*', true, postern.now())
  ON CONFLICT (name, stream) DO UPDATE SET active = true, since = excluded.since`;

const selectPause = sql<{ since: number }>`SELECT since FROM postern.switches WHERE name = 'restore' AND active`;

// Where only the schema was loaded, as for logical replication, the view has no rows and cannot be read.
const selectComputed = sql`SELECT FROM pg_class WHERE oid = 'postern.created'::regclass AND relispopulated`;
const adoptOrigin = sql`UPDATE postern.origin o SET at = c.at FROM postern.created c WHERE o.at <> c.at RETURNING 1`;

/** When the restore that has not been reconciled was made, if there is one. */
export const restoredAt = async (db: Queryable): Promise<number | undefined> => (await db.query(selectPause))[0]?.since;

export async function pauseRestored(
  core: Pick<Core, "keys">,
  tx: Queryable,
  actor: string,
  note: string,
): Promise<void> {
  await tx.query(pause);
  await recordAudit(core, tx, { actor, action: "restore", target: ALL_STREAMS, detail: { note } });
}

/** Call in a transaction, at start-up. */
export async function pauseIfLoadedFromDump(core: Pick<Core, "keys">, tx: Queryable): Promise<void> {
  const loaded = (await tx.query(selectComputed)).length > 0 && (await tx.query(adoptOrigin)).length > 0;
  if (loaded) await pauseRestored(core, tx, "postern", "The database was loaded from a dump.");
}
