// Compares our verdicts with another system's list, and stores the differences.

import type { z } from "zod";
import type { ConfiguredStore, Core } from "../../config/core.js";
import { cursorPages } from "../../db/pages.js";
import { type Queryable, sql } from "../../db/queryable.js";
import { byTenantIndex } from "../../db/scope.js";
import { domainOf } from "../../policy/address.js";
import type { Fact, History } from "../../policy/facts.js";
import { readUpTo } from "../../policy/routing.js";
import { recordAudit } from "../../records/audit.js";
import { historiesOf, wholeHistory } from "../../records/events/facts.js";
import { keysOf, recipientKey } from "../../records/identifiers/recipient-keys.js";
import { addressesOf } from "../../records/messages/addresses.js";
import { duration } from "../../util/time.js";
import { standingOf } from "../check.js";
import { disagreement, looseSpelling, type Terms } from "./cause.js";
import { type DifferenceDetail, differencesInput, differencesResult, listDifferences } from "./differences.js";
import { actionsOf, factFor, type ListRow } from "./files/entry.js";
import { type Bytes, ListReader, readingResult } from "./files/reader.js";
import { assumptionsOf, listOptions, moment, timeOf } from "./options.js";

export const compareOptions = listOptions.extend({
  asOf: moment.optional().describe("when the file was exported, if not just now"),
  delay: duration.prefault("15m").describe("how long a change may take to reach the other side"),
  limit: differencesInput.shape.limit,
});

export const compareResult = readingResult.extend(differencesResult.shape);
type CompareResult = z.output<typeof compareResult>;

// The file is sorted in the database, so that neither list has to fit in memory.
const begin = sql`
  SELECT pg_advisory_xact_lock(hashtext('postern.comparison'));
  CREATE TEMPORARY TABLE their_list (recipient uuid, domain uuid, entry json, detail text) ON COMMIT DROP;
  DELETE FROM postern.differences;
  DELETE FROM postern.comparison`;

const stageEntries = sql`
  INSERT INTO pg_temp.their_list SELECT * FROM json_to_recordset($1) AS e(recipient uuid, domain uuid, entry json, detail text)`;

const selectOurRecipients = sql<{ recipient: string }>`
  SELECT DISTINCT recipient FROM postern.facts WHERE ${byTenantIndex} AND NOT lift AND recipient IS NOT NULL`;

/** These rows have no entry. They make sure that a recipient whom only we list is compared too. */
const stageOurRecipients = sql`INSERT INTO pg_temp.their_list (recipient) SELECT unnest($1::uuid[])`;

const selectStaged = sql<Omit<Pair, "ours">>`
  SELECT recipient, min(domain::text) AS domain, json_agg(entry) FILTER (WHERE entry IS NOT NULL) AS entries, min(detail) AS detail
    FROM pg_temp.their_list GROUP BY recipient`;

const selectOurs = sql<Pick<Pair, "ours">>`
  SELECT ${wholeHistory(sql`pair.recipient`, sql`pair.domain`)} AS ours
    FROM unnest($1::uuid[], $2::uuid[]) WITH ORDINALITY AS pair(recipient, domain, position) ORDER BY position`;

const PAIRS_PER_PAGE = 2000;

interface Pair {
  recipient: string;
  /** These three are null for a recipient that is not in the file. */
  domain: string | null;
  entries: ListRow[] | null;
  detail: string | null;
  ours: Fact[] | null;
}

// A decision counts if it was made on a stream about which the two sides disagree.
const insertDifferences = sql`
  INSERT INTO postern.differences (cell, tenant, recipient, alike, cause, reason_here, reason_there, here, there, detail, observed)
  SELECT CURRENT_CELL, CURRENT_TENANT,
         recipient, alike, cause, here->>'reason', there->>'reason', here->'streams', there->'streams', decode(detail, 'base64'),
         (SELECT count(*) FROM (
            SELECT stream FROM postern.observations WHERE recipient = d.recipient
            UNION ALL
            SELECT stream FROM postern.messages m WHERE recipient = d.recipient
               AND EXISTS (SELECT FROM postern.transitions WHERE message_id = m.id AND (reason LIKE 'would-%' OR state = 'blocked') OFFSET 0)) decision
           WHERE (here->'streams' ? stream) <> (there->'streams' ? stream))
    FROM json_to_recordset($1) AS d(recipient uuid, alike uuid, cause text, here jsonb, there jsonb, detail text)`;

/** Alike addresses, of which each side blocks only its own. It joins nothing, since the planner knows nothing of these new rows. */
const selectRespelt = sql<{ recipient: string }>`
  SELECT recipient FROM (
    SELECT recipient, here, there, bool_or(here = '[]') OVER spellings AND bool_or(there = '[]') OVER spellings AS is_respelt
      FROM postern.differences WHERE alike IS NOT NULL WINDOW spellings AS (PARTITION BY alike)) difference
   WHERE is_respelt AND (here = '[]' OR there = '[]')`;

const markRespelt = sql`UPDATE postern.differences SET cause = 'address-normalisation' WHERE recipient = ANY ($1::uuid[])`;

const finish = sql`
  INSERT INTO postern.comparison (cell, tenant, compared_at, agreed) VALUES (CURRENT_CELL, CURRENT_TENANT, postern.at($1), $2)`;

const factsOf = (entries: readonly ListRow[], recipient: string): Fact[] =>
  entries.flatMap((entry) => actionsOf(entry, "").map((action) => factFor(action, recipient)));

/** Returns the entries that list a whole domain, by "@domain". */
async function stage(
  core: Pick<Core, "keys">,
  tx: Queryable,
  batches: AsyncIterable<ListRow[]>,
): Promise<Map<string, ListRow[]>> {
  const domains = new Map<string, ListRow[]>();
  for await (const entries of batches) {
    const rows = entries.flatMap(({ identity: address, ...entry }) => {
      if (!address) return [];
      if (address.startsWith("@")) domains.set(address, [...(domains.get(address) ?? []), entry]);
      const keys = keysOf(core, address);
      return [
        { ...keys, entry, detail: core.keys.encryptJson({ address } satisfies DifferenceDetail, keys.recipient) },
      ];
    });
    await tx.query(stageEntries, [JSON.stringify(rows)]);
  }
  return domains;
}

/** Every recipient of either list, with what both say. A temporary table cannot be joined with a cell's tables on Citus. */
async function* pairPages(tx: Queryable): AsyncGenerator<Pair[]> {
  for await (const page of cursorPages(tx, selectOurRecipients))
    await tx.query(stageOurRecipients, [page.map(({ recipient }) => recipient)]);
  for await (const page of cursorPages(tx, selectStaged, PAIRS_PER_PAGE)) {
    const found = await tx.query(selectOurs, [
      page.map(({ recipient }) => recipient),
      page.map(({ domain }) => domain),
    ]);
    yield page.map((theirs, index) => ({ ...theirs, ours: found[index]?.ours ?? null }));
  }
}

async function termsOf(
  core: Pick<Core, "providers" | "settings" | "streams">,
  tx: Queryable,
  { asOf, delay }: z.output<typeof compareOptions>,
): Promise<Terms> {
  const { conditions } = await standingOf(tx, { recipient: null, domain: null, account: null });
  const { now } = conditions;
  // A feed that has never been read is ignored here. Otherwise every difference would be put down to delay.
  const read = [...core.providers.values()].map((provider) => readUpTo(provider, conditions) || now);
  return {
    ...{ now, policy: core.settings.policy, streams: [...core.streams.values()] },
    sentUpTo: (timeOf(asOf, now) ?? now) - delay,
    heardUpTo: Math.min(now - delay, ...read),
  };
}

/** By recipient. Ambiguous failures can add up to a block, and only what the gate reads is enough to judge that. */
async function gateHistories(tx: Queryable, pairs: readonly Pair[]): Promise<Map<string, History>> {
  const subjects = pairs
    .filter(({ ours }) => ours?.some(({ reason }) => reason === "ambiguous"))
    .map(({ recipient, domain }) => ({ recipient, domain, account: null }));
  const histories = new Map<string, History>();
  for await (const [{ recipient }, history] of historiesOf(tx, subjects)) histories.set(recipient, history);
  return histories;
}

/** Stores the page's differences, and returns how many of its recipients both sides block alike. */
async function comparePage(
  core: Pick<Core, "keys">,
  tx: Queryable,
  terms: Terms,
  domains: Map<string, ListRow[]>,
  pairs: Pair[],
): Promise<number> {
  const addresses = await addressesOf(
    core,
    tx,
    pairs.flatMap(({ entries, ours }) => (entries ? [] : (ours ?? []))),
  );
  const histories = await gateHistories(tx, pairs);
  let agreed = 0;
  const rows = pairs.flatMap(({ recipient, domain, entries, detail, ours }) => {
    const address = detail
      ? core.keys.decryptJson<DifferenceDetail>(Buffer.from(detail, "base64"), recipient)?.address
      : addresses.get(recipient);
    const listed = [...(entries ?? []), ...(domains.get(`@${domainOf(address ?? "")}`) ?? [])];
    const history = histories.get(recipient) ?? ours ?? [];
    const found = disagreement(terms, { recipient, domain, account: null }, history, factsOf(listed, recipient));
    if (found === "agreed") agreed++;
    if (typeof found === "string") return [];
    // A row without a reason was judged as a manual block, but that reason is our assumption and is not shown.
    if (!listed.some(({ reason }) => reason)) found.there.reason = undefined;
    const alike = address && recipientKey(core, looseSpelling(address));
    return [
      { ...found, recipient, alike, detail: detail ?? (address && core.keys.encryptJson({ address }, recipient)) },
    ];
  });
  await tx.query(insertDifferences, [JSON.stringify(rows)]);
  return agreed;
}

/** Replaces the stored comparison, all at once or not at all. It changes no suppression. */
export async function compareList(
  core: ConfiguredStore & Pick<Core, "now" | "providers">,
  bytes: Bytes,
  options: z.output<typeof compareOptions>,
  actor: string,
): Promise<CompareResult> {
  const reader = new ListReader(assumptionsOf(core, options), { needsReason: false });
  await core.db.transaction(async (tx) => {
    await tx.query(begin);
    const domains = await stage(core, tx, reader.entries(bytes));
    const terms = await termsOf(core, tx, options);
    let agreed = 0;
    for await (const page of pairPages(tx)) agreed += await comparePage(core, tx, terms, domains, page);
    for await (const page of cursorPages(tx, selectRespelt))
      await tx.query(markRespelt, [page.map(({ recipient }) => recipient)]);
    await tx.query(finish, [terms.now, agreed]);
    await recordAudit(core, tx, { actor, action: "compare", detail: { rows: reader.reading.rows, agreed } });
  });
  return { ...reader.reading, ...(await listDifferences(core, { limit: options.limit })) };
}
