// Everything that operators did, from the three tables that record it.

import { z } from "zod";
import type { Core, Store } from "../../config/core.js";
import { NO_ID } from "../../db/pages.js";
import { sql } from "../../db/queryable.js";
import { byTenantIndex } from "../../db/scope.js";
import { operatorEvents } from "../../records/events/searches.js";
import { compact } from "../../util/collections.js";
import { iso, SECOND } from "../../util/time.js";
import { optionalText, plainId, wholeNumber } from "../../util/validate.js";

export const auditInput = z.strictObject({
  actor: plainId.trim().optional().describe("only what this token or person did"),
  action: plainId.trim().optional().describe('only this action, such as "lift" or "lift complaint"'),
  cursor: z
    .string()
    .regex(/^\d{1,15}_[\da-f-]{36}$/, "must be a cursor from the page before")
    .optional(),
  limit: wholeNumber(1, 500).default(50),
});

const auditEntry = z.object({
  at: z.string(),
  actor: optionalText,
  action: z.string(),
  target: optionalText,
  scope: optionalText,
  messageId: optionalText,
  note: optionalText,
  file: optionalText.describe("The name of an imported file."),
  counts: z.record(z.string(), z.int()).optional().describe("What an import, or undoing one, did."),
});
type AuditTrailEntry = z.output<typeof auditEntry>;

export const auditResult = z.object({ entries: z.array(auditEntry), cursor: optionalText });

interface AuditTrailRow {
  id: string;
  at: number;
  actor: string | null;
  action: string;
  target: string | null;
  scope: string | null;
  messageId: string | null;
  detail: Buffer | null;
}

const nextMatches = sql`
  (at, id) < (postern.at($1), $2::uuid) AND ($4::text IS NULL OR lower($4) IN (action, split_part(action, ' ', 1)))
  ORDER BY at DESC, id DESC LIMIT $3`;

const selectEntries = sql<AuditTrailRow>`
  (SELECT id, at, actor, action, target, NULL AS scope, detail,
          CASE WHEN action IN ('resend', 'read-content', 'read-attachment') THEN target END AS "messageId"
     FROM postern.audit WHERE ${byTenantIndex} AND ${nextMatches})
  UNION ALL
  (SELECT * FROM (SELECT id, ingested_at AS at, NULL, kind || ' ' || reason AS action, account, scope, detail, NULL
                    FROM ${operatorEvents}) e WHERE ${nextMatches})
  UNION ALL
  (SELECT * FROM (SELECT message_id AS id, at, NULL,
                         CASE reason WHEN 'settled' THEN 'settle' WHEN 'operator-retry' THEN 'retry' ELSE 'cancel' END AS action,
                         NULL, NULL, detail, message_id::text
                    FROM postern.transitions WHERE stage = 'operator') t WHERE ${nextMatches})
  ORDER BY at DESC, id DESC LIMIT $3`;

const IMPORT_COUNTS = ["rows", "accepted", "stored", "known", "bad", "ended", "kept"] as const;

type Detail = Partial<
  Record<"actor" | "address" | "note" | "text" | "file", string> & Record<(typeof IMPORT_COUNTS)[number], number>
>;

function importCounts(detail: Detail = {}): Record<string, number> {
  return Object.fromEntries(
    IMPORT_COUNTS.flatMap((name) => (detail[name] === undefined ? [] : [[name, detail[name]]])),
  );
}

function entryOf(
  { keys }: Pick<Core, "keys">,
  { id, at, actor, target, detail, ...row }: AuditTrailRow,
): AuditTrailEntry {
  const encrypted = keys.decryptJson<Detail>(detail, id);
  return compact({
    ...row,
    at: iso(at),
    actor: actor ?? encrypted?.actor,
    target: encrypted?.address ?? target,
    note: encrypted?.note ?? encrypted?.text,
    ...(row.action.endsWith("import") && { file: encrypted?.file, counts: importCounts(encrypted) }),
  });
}

const SEARCH_MS = 10 * SECOND;
const SEARCH_BATCH = 2000;

/** Newest first. Two of the tables keep the actor encrypted, so that filter is applied here. */
export async function auditTrail(
  core: Store,
  { actor, action, cursor, limit }: z.output<typeof auditInput>,
): Promise<z.output<typeof auditResult>> {
  const entries: AuditTrailEntry[] = [];
  const batch = actor ? SEARCH_BATCH : limit + 1;
  const stopAt = performance.now() + SEARCH_MS;
  let passed = cursor ?? `${Date.UTC(9999, 0)}_${NO_ID}`;
  while (performance.now() < stopAt) {
    const rows = await core.db.query(selectEntries, [...passed.split("_"), batch, action]);
    for (const row of rows) {
      const entry = entryOf(core, row);
      const matches = !actor || entry.actor?.toLowerCase() === actor.toLowerCase();
      if (matches && entries.length === limit) return { entries, cursor: passed };
      if (matches) entries.push(entry);
      passed = `${row.at}_${row.id}`;
    }
    if (rows.length < batch) return { entries };
  }
  return { entries, cursor: passed };
}
