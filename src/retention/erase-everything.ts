// The steps that erase a whole tenant: every readable address, content and reply. They spare what a legal hold covers
// and, unless the tenant has been removed, what it has sent since the erasure began.
import { longRunning, NO_ID } from "../db/pages.js";
import { type Queryable, type Statement, sql } from "../db/queryable.js";
import { byTenantIndex } from "../db/scope.js";
import { isErased, type SourceName } from "../db/sources.js";
import { redactPayload } from "../records/events/payloads.js";
import { dropItems } from "../records/events/quarantine.js";
import { allEvents } from "../records/events/sets.js";
import { deleteContents, messagesUsing } from "../records/messages/contents.js";
import type { Position } from "../records/messages/moves.js";
import { cancelErased, enqueueOwnSubmissions } from "./erase-contents.js";
import { eraseCursors, eraseRefusedSubmissions } from "./erase-raw.js";
import { clearDifferences } from "./erase-records.js";
import { eraseWithdrawnCopies, searchSharedPayloads } from "./erase-shared.js";
import { type EncryptedValue, eraseMessageValues, replaceWithMarks } from "./erase-values.js";
import { type ErasePage, type Erasure, PAGE_ROWS, pageOf } from "./erasure.js";
import { accountsOnLegalHold, eventsOnLegalHold, isOnLegalHold, payloadsOnLegalHold } from "./legal-holds.js";

/** Every statement here takes as $1 the time after which rows are spared. */
const isNew = (time: Statement<never>): Statement<never> => sql`coalesce(${time} > postern.at($1), false)`;

/** A removed tenant sends nothing new, so whatever still arrives for it is erased too. */
const sparedAfter = ({ tenant, startedAt }: Pick<Erasure, "tenant" | "startedAt">): number | null =>
  tenant.removed ? null : startedAt;

/** For a message `m`. */
const isSpared = sql`(${isNew(sql`m.created_at`)} OR ${isOnLegalHold})`;

const selectErasable = sql<{
  id: string;
}>`SELECT id FROM postern.messages m WHERE id = ANY ($2::uuid[]) AND NOT ${isSpared}`;

/** Those of some messages that the erasure of their tenant covers. */
export async function erasableMessages(
  tx: Queryable,
  erasure: Pick<Erasure, "tenant" | "startedAt">,
  ids: readonly string[],
): Promise<string[]> {
  return ids.length === 0 ? [] : (await tx.query(selectErasable, [sparedAfter(erasure), ids])).map(({ id }) => id);
}

const lockUnsent = sql<Position>`
  SELECT id, attempt, provider FROM postern.outbox queued
   WHERE id > $2 AND state IN ('ready', 'held') AND unconfirmed_since IS NULL
     AND (SELECT NOT ${isSpared} FROM postern.messages m WHERE m.id = queued.id)
   ORDER BY id LIMIT $3 FOR UPDATE`;

async function cancelPage(erasure: Erasure, after: string): Promise<Position[]> {
  const page = await erasure.tx.query(lockUnsent, [sparedAfter(erasure), after, 4 * PAGE_ROWS]);
  await cancelErased(erasure, page);
  return page;
}

/** Each is cancelled in the transaction that enqueues it, before a worker can see it. */
const cancelSubmitted: ErasePage = async (erasure, [after = NO_ID] = []) => {
  const page = await enqueueOwnSubmissions(erasure, String(after));
  let cancelled = 0;
  for (let some = page.length > 0 ? await cancelPage(erasure, NO_ID) : []; some.length > 0; ) {
    cancelled += some.length;
    some = await cancelPage(erasure, some.at(-1)?.id ?? NO_ID);
  }
  return pageOf(page, ({ id }) => [id], { cancelled });
};

const cancelUnsent: ErasePage = async (erasure, [after = NO_ID] = []) => {
  const page = await cancelPage(erasure, String(after));
  return pageOf(page, ({ id }) => [id], { cancelled: page.length });
};

/** A page of rows `r` by id. `encrypted` is null where there is nothing to erase. */
const selectValues = <Row>(rows: Statement<never>, column: string, spared: Statement<never>): Statement<Row> => sql`
  SELECT id, CASE WHEN NOT ${isErased(column)} AND NOT (${spared}) THEN r.${{ text: column }} END AS encrypted
    FROM ${rows} r WHERE ${byTenantIndex} AND id > $2 ORDER BY id LIMIT $3`;

function erasingValues(
  source: SourceName,
  rows: Statement<never>,
  column: string,
  spared: Statement<never>,
): ErasePage {
  const select = selectValues<EncryptedValue>(rows, column, spared);
  return async (erasure, [after = NO_ID] = []) => {
    const page = await erasure.tx.query(select, [sparedAfter(erasure), after, PAGE_ROWS]);
    const found = page.filter(({ encrypted }) => encrypted);
    await replaceWithMarks(erasure.keys, erasure.tx, source, found);
    return pageOf(page, ({ id }) => [id], { values: found.length });
  };
}

const selectMessageIds = sql<{ id: string }>`
  SELECT id FROM postern.messages WHERE ${byTenantIndex} AND id > $1 ORDER BY id LIMIT $2`;

const lockContents = sql<{ id: string }>`
  SELECT id FROM postern.contents
   WHERE id = ANY (ARRAY(SELECT unnest(ARRAY[id, content_id]) FROM postern.messages WHERE id = ANY ($1::uuid[])))
   ORDER BY id FOR UPDATE`;

const selectUnneeded = sql<{ id: string }>`
  SELECT id FROM unnest($2::uuid[]) AS given(id) WHERE NOT EXISTS (SELECT FROM ${messagesUsing(sql`given.id`)} m WHERE ${isSpared})`;

const eraseMessages: ErasePage = async (erasure, [after = NO_ID] = []) => {
  const { tx, keys } = erasure;
  const page = await tx.query(selectMessageIds, [after, PAGE_ROWS]);
  const ids = await erasableMessages(
    tx,
    erasure,
    page.map(({ id }) => id),
  );
  const stored = (await tx.query(lockContents, [ids])).map(({ id }) => id);
  const contents = (await tx.query(selectUnneeded, [sparedAfter(erasure), stored])).map(({ id }) => id);
  await deleteContents(tx, contents);
  const values = await eraseMessageValues(keys, tx, ids);
  return pageOf(page, ({ id }) => [id], { contents: contents.length, values });
};

/** For an event `r`. A provider's late report is erased too, unless its recipient has been mailed anew. */
const isNewEvent = sql`
  ${isNew(sql`r.ingested_at`)} AND (r.provider IS NULL OR EXISTS (
    SELECT FROM postern.messages m WHERE (m.recipient = r.recipient OR m.id = r.message_id) AND ${isNew(sql`m.created_at`)}))`;

const selectPayloads = longRunning(sql<{ receivedAt: number; digest: string; erasable: boolean }>`
  SELECT received_at AS "receivedAt", digest,
         body IS NOT NULL AND digest NOT IN (${payloadsOnLegalHold}) AND (NOT ${isNew(sql`received_at`)} OR digest IN (
           SELECT payload_digest FROM ${allEvents} r WHERE ${byTenantIndex} AND ${isNew(sql`ingested_at`)} AND ${isErased("detail")})) AS erasable
    FROM postern.payloads WHERE (received_at, digest) > (postern.at($2), $3) ORDER BY received_at, digest LIMIT $4`);

/** The payloads of its own providers. A new one goes only if it brought a late report. */
const erasePayloads: ErasePage = async (erasure, last = [erasure.searchedUntil, NO_ID]) => {
  const { tx } = erasure;
  const page = await tx.query(selectPayloads, [sparedAfter(erasure), ...last, PAGE_ROWS]);
  const found = page.filter(({ erasable }) => erasable);
  for (const key of found) await redactPayload(tx, key, undefined);
  return pageOf(page, ({ receivedAt, digest }) => [receivedAt, digest], { payloads: found.length });
};

const selectItems = sql<{ id: string }>`
  SELECT id FROM postern.quarantine WHERE id > $2 AND item IS NOT NULL AND NOT ${isNew(sql`first_seen_at`)} ORDER BY id LIMIT $3`;

const eraseQuarantine: ErasePage = async (erasure, [after = NO_ID] = []) => {
  const page = await erasure.tx.query(selectItems, [sparedAfter(erasure), after, PAGE_ROWS]);
  await dropItems(
    erasure.tx,
    page.map(({ id }) => id),
  );
  return pageOf(page, ({ id }) => [id], { quarantined: page.length });
};

/** For places whose rows have no date. A repeat for late reports leaves them alone, since they are new by then. */
function firstTimeOnly(places: Record<string, ErasePage>): Record<string, ErasePage> {
  const once =
    (erasePage: ErasePage): ErasePage =>
    async (erasure, last) =>
      erasure.searchedUntil > 0 ? { searched: 0, counts: {} } : erasePage(erasure, last);
  return Object.fromEntries(Object.entries(places).map(([name, erasePage]) => [name, once(erasePage)]));
}

/** These stop mail from going, and are finished before the call that began the erasure returns. */
export const TENANT_STOPS: Record<string, ErasePage> = {
  unsent: cancelUnsent,
  submissions: cancelSubmitted,
  "refused submissions": eraseRefusedSubmissions,
};

export const TENANT_PLACES: Record<string, ErasePage> = {
  ...TENANT_STOPS,
  messages: eraseMessages,
  quarantine: eraseQuarantine,
  events: erasingValues(
    "events",
    allEvents,
    "detail",
    sql`${isNewEvent} OR r.id IN (SELECT id FROM ${eventsOnLegalHold})`,
  ),
  address_changes: erasingValues(
    "address_changes",
    sql`postern.address_changes`,
    "address",
    sql`${isNew(sql`r.at`)} OR r.account IN (${accountsOnLegalHold})`,
  ),
  // Any audit entry may bear on a legal hold. Those of erasures and removals say why, and stay.
  audit: erasingValues(
    "audit",
    sql`postern.audit`,
    "detail",
    sql`${isNew(sql`r.at`)} OR r.action IN ('erase-tenant', 'remove-tenant') OR EXISTS (SELECT FROM postern.legal_holds)`,
  ),
  ...firstTimeOnly({ ...clearDifferences, cursors: eraseCursors }),
  "withdrawn events": eraseWithdrawnCopies,
  payloads: erasePayloads,
  "shared payloads": searchSharedPayloads,
};
