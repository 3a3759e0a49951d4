// Which recipients a bulk lift covers.
import { type Queryable, sql } from "../../db/queryable.js";
import { byTenantIndex } from "../../db/scope.js";
import type { Fact } from "../../policy/facts.js";
import { shownReason, unlifted } from "../../policy/suppression.js";
import type { SuppressionReason } from "../../policy/vocabulary.js";
import { factColumns, wholeHistory } from "../../records/events/facts.js";
import { eventWithId } from "../../records/events/sets.js";
import { isUnexpired } from "./facts.js";
import { entriesFromFailures, type Judge } from "./repeated-failures.js";

export interface Selection {
  reason: SuppressionReason;
  since: number;
  until: number | undefined;
  provider: string | undefined;
  imported: boolean;
  /** It selects among the facts that hold for all tenants, whichever tenant's mail met them. */
  allTenants?: boolean;
  /** What was stored after this time is left out. It is the time of the preview, if there was one. */
  storedBy: number;
}

export interface LiftCandidate {
  recipient: string;
  /** Its facts that the selection covers, lifted or not. */
  selected: (Fact & { origin?: number })[];
  facts: Fact[];
  now: number;
  /** "keep": a lift would reach beyond the selection. "over": nothing of the reason stands any more. "none": nothing ever did. */
  verdict: "lift" | "keep" | "over" | "none";
}

export const PAGE = 500;

const selectCandidates = sql<{ recipient: string; selected: string[]; facts: Fact[]; now: number }>`
  SELECT *, ${wholeHistory(sql`page.recipient`)} AS facts, postern.now() AS now FROM (
    SELECT f.recipient, json_agg(f.event_id) AS selected
      FROM postern.facts f, LATERAL (
        SELECT ingested_at, CASE WHEN NOT $5 THEN f.effective_at WHEN lane = 'import' THEN ingested_at END AS at
          FROM ${eventWithId(sql`f.event_id`)} e LIMIT 1) known
     WHERE ${byTenantIndex} AND f.recipient > $6 AND NOT f.lift
       AND (f.reason = $1 OR (f.listed AND $1 = 'provider-suppressed') OR (f.reason = 'ambiguous' AND $1 = 'bounce-permanent'))
       AND ($4::text IS NULL OR f.provider = $4) AND known.ingested_at <= postern.at($8)
       AND known.at >= postern.at($2) AND ($3::bigint IS NULL OR known.at < postern.at($3))
     GROUP BY f.recipient ORDER BY f.recipient LIMIT $7) page
   ORDER BY recipient`;

/** The installation's own facts come too, because the lift would end those as well. */
const selectSharedCandidates = sql<{ recipient: string; selected: string[]; facts: Fact[]; now: number }>`
  SELECT *, postern.now() AS now, (
    SELECT json_agg(entry) FROM (
      SELECT to_json(fact) FROM (
        SELECT ${factColumns}, origin, true AS shared
          FROM postern.shared_facts, (SELECT NULL::text AS account, NULL::uuid AS message_id, NULL::text AS stream) private
         WHERE recipient = page.recipient) fact
      UNION ALL
      SELECT to_json(fact) FROM (
        SELECT ${factColumns} FROM postern.facts f WHERE recipient = page.recipient
           AND NOT EXISTS (SELECT FROM postern.shared_facts WHERE event_id = f.event_id)) fact) entries(entry)) AS facts
    FROM (
      SELECT recipient, json_agg(event_id) AS selected FROM postern.shared_facts
       WHERE recipient > $5 AND NOT lift AND (reason = $1 OR (listed AND $1 = 'provider-suppressed'))
         AND ($4::text IS NULL OR provider = $4) AND effective_at BETWEEN postern.at($2) AND postern.at($7)
         AND ($3::bigint IS NULL OR effective_at < postern.at($3))
       GROUP BY recipient ORDER BY recipient LIMIT $6) page
   ORDER BY recipient`;

/**
 * A lift ends every older fact of its reason, so it is withheld where that would reach beyond the selection.
 * A provider's later list entry only repeats the selected failure, and goes with it.
 */
function judge(
  { recipient, selected, facts, now }: Omit<LiftCandidate, "verdict">,
  { reason, since }: Selection,
): LiftCandidate["verdict"] {
  const standing = unlifted(facts).filter(
    (fact) =>
      fact.recipient === recipient &&
      (fact.reason === reason || shownReason(fact) === reason) &&
      isUnexpired(fact, now),
  );
  // The query also selects ambiguous failures that never added up to a block.
  if (standing.length === 0)
    return facts.some((fact) => fact.reason === reason || shownReason(fact) === reason) ? "over" : "none";
  const outside = standing.filter((fact) => !selected.includes(fact));
  const isRepeat = (fact: Fact): boolean => fact.listed && fact.reason === reason && fact.effectiveAt >= since;
  return outside.length < standing.length && outside.every(isRepeat) ? "lift" : "keep";
}

/** The next page of recipients, in the order of their keys. A page shorter than `PAGE` is the last. */
export async function candidatesAfter(
  core: Judge,
  db: Queryable,
  selection: Selection,
  after: string,
): Promise<LiftCandidate[]> {
  const { reason, since, until, provider, imported, storedBy } = selection;
  const rows = await (selection.allTenants
    ? db.query(selectSharedCandidates, [reason, since, until, provider, after, PAGE, storedBy])
    : db.query(selectCandidates, [reason, since, until, provider, imported, after, PAGE, storedBy]));
  const failures =
    reason === "bounce-permanent"
      ? rows.flatMap(({ facts }) => facts).filter((fact) => fact.reason === "ambiguous")
      : [];
  const entries = await entriesFromFailures(core, db, failures, rows[0]?.now ?? 0);
  return rows.map((row) => {
    // A failure that began a block is replaced by the list's entry for that block.
    const facts = row.facts.map((fact) => entries.get(fact.eventId) ?? fact);
    const candidate = { ...row, facts, selected: facts.filter(({ eventId }) => row.selected.includes(eventId)) };
    return { ...candidate, verdict: judge(candidate, selection) };
  });
}
