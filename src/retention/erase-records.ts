// Erases the encrypted values of records that are about one address or name it. The records and their seals stay.

import { NO_ID } from "../db/pages.js";
import { type Statement, sql } from "../db/queryable.js";
import { byTenantIndex } from "../db/scope.js";
import { idOf, isErased, SOURCE_NAMES, SOURCES, type SourceName, seqOf, tableOf } from "../db/sources.js";
import { type EncryptedValue, replaceWithMarks } from "./erase-values.js";
import { type ErasePage, PAGE_ROWS, pageOf } from "./erasure.js";

const ownMessages = sql`ARRAY(SELECT id FROM postern.messages WHERE recipient = $1)`;

/** The values that are the person's own, which are erased whether or not they contain the address. */
const OWN: Partial<Record<SourceName, Statement<never>>> = {
  messages: sql`r.recipient = $1 AND r.created_at <= given.started`,
  address_changes: sql`r.recipient = $1 AND r.at <= given.started`,
  events: sql`r.recipient = $1 OR r.recipient IS NULL AND r.message_id = ANY (${ownMessages})`,
  // The provider's id for accepted mail is proof, and stays.
  transitions: sql`r.stage = 'handoff' AND r.state <> 'accepted' AND r.message_id = ANY (${ownMessages})`,
};

const valueColumns = (name: SourceName, secret: string): Statement<never> =>
  sql`${idOf(name)} AS id, ${seqOf(name)} AS seq, r.${{ text: secret }} AS encrypted`;

/** An erased value no longer matches, so each page is the first of what is left. */
function erasingOwn(name: SourceName, secret: string, own: Statement<never>): ErasePage {
  const select = sql<EncryptedValue>`
    WITH own AS MATERIALIZED (
      SELECT ${valueColumns(name, secret)} FROM (SELECT postern.at($2) AS started) given, ${tableOf(name)} r
       WHERE (${own}) AND NOT ${isErased(secret)})
    SELECT * FROM own LIMIT $3`;
  return async ({ tx, keys, recipient, startedAt }) => {
    const found = await tx.query(select, [recipient, startedAt, 4 * PAGE_ROWS]);
    await replaceWithMarks(keys, tx, name, found);
    return pageOf(found, () => [], { values: found.length });
  };
}

/** A page counts the rows without a value too, so that its cost is bounded where few have one. */
function searching(name: SourceName, secret: string): ErasePage {
  // Transitions are reached through their messages, since only those have an index by tenant.
  const select: Statement<EncryptedValue> =
    name === "transitions"
      ? sql`SELECT m.id, r.seq, r.detail AS encrypted
              FROM (SELECT id FROM postern.messages WHERE ${byTenantIndex} AND id > $2 ORDER BY id LIMIT $1) m
              LEFT JOIN LATERAL (SELECT * FROM postern.transitions WHERE message_id = m.id OFFSET 0) r ON true ORDER BY m.id`
      : sql`SELECT ${valueColumns(name, secret)} FROM ${tableOf(name)} r WHERE ${byTenantIndex} AND r.id > $2 ORDER BY r.id LIMIT $1`;
  return async ({ tx, keys, isIn }, [after = NO_ID] = []) => {
    const page = await tx.query(select, [PAGE_ROWS, after]);
    const found = page.filter(({ id, encrypted }) => isIn(encrypted, id));
    await replaceWithMarks(keys, tx, name, found);
    return pageOf(page, ({ id }) => [id], { values: found.length });
  };
}

const selectTags = sql<{ id: string; contentId: string; tags: Buffer | null; at: number }>`
  SELECT id, content_id AS "contentId", tags, created_at AS at FROM postern.messages
   WHERE ${byTenantIndex} AND id > $1 ORDER BY id LIMIT $2`;
const eraseTags = sql`SELECT postern.erase_values(CURRENT_CELL, 'tags', $1, NULL, NULL)`;

/** The tags of the person's own messages go with their address. Another message's can name the person too. */
const searchTags: ErasePage = async ({ tx, isIn, startedAt }, [after = NO_ID] = []) => {
  const page = await tx.query(selectTags, [after, PAGE_ROWS]);
  const found = page.filter(({ contentId, tags, at }) => at <= startedAt && isIn(tags, `tags ${contentId}`));
  if (found.length > 0) await tx.query(eraseTags, [found.map(({ id }) => id)]);
  return pageOf(page, ({ id }) => [id], { values: found.length });
};

/** Tables that are not evidence, with their key, which is also the context of their encrypted column. */
const WORKING_VALUES = [
  ["differences", "recipient", "detail"],
  ["difference_notes", "recipient", "detail"],
  ["form_posts", "id", "answer"],
] as const;

function erasingWorking(table: string, key: string, column: string): { own: ErasePage; search: ErasePage } {
  const select = {
    text: `SELECT ${key} AS id, ${column} AS encrypted FROM postern.${table} WHERE ${key} > $1 ORDER BY 1 LIMIT $2`,
  };
  const clear = {
    text: `UPDATE postern.${table} SET ${column} = NULL WHERE ${key} = ANY ($1::uuid[]) AND ${column} IS NOT NULL RETURNING 1`,
  };
  return {
    own: async ({ tx, recipient }) => ({
      searched: 0,
      counts: { values: (await tx.query(clear, [[recipient]])).length },
    }),
    async search({ tx, isIn }, [after = NO_ID] = []) {
      const page = await tx.query<EncryptedValue>(select, [after, PAGE_ROWS]);
      const found = page.filter(({ id, encrypted }) => isIn(encrypted, id)).map(({ id }) => id);
      if (found.length > 0) await tx.query(clear, [found]);
      return pageOf(page, ({ id }) => [id], { values: found.length });
    },
  };
}

/** By the name of the place. */
export const eraseOwnValues: Record<string, ErasePage> = {};
/** For a whole tenant, whose erasure finds an address in each of these. */
export const clearDifferences: Record<string, ErasePage> = {};
export const searchValues: Record<string, ErasePage> = { tags: searchTags };

for (const name of SOURCE_NAMES) {
  const [{ secret }, own] = [SOURCES[name], OWN[name]];
  if (secret && own) eraseOwnValues[`own ${name}`] = erasingOwn(name, secret, own);
  // An address column holds its own recipient alone, but a detail can name anyone.
  if (secret && secret !== "address") searchValues[name] = searching(name, secret);
}

for (const [table, key, column] of WORKING_VALUES) {
  const { own, search } = erasingWorking(table, key, column);
  if (key === "recipient") eraseOwnValues[`own ${table}`] = own;
  if (key === "recipient") clearDifferences[table] = search;
  searchValues[table] = search;
}
