// Lists messages by filter, newest first.

import { z } from "zod";
import type { Core } from "../../config/core.js";
import { findStream, namesOf } from "../../config/stream-names.js";
import { databaseNow, queryOne, type Statement, sql } from "../../db/queryable.js";
import { readInCell } from "../../db/routines/in-cell.js";
import { byTenantIndex } from "../../db/scope.js";
import { MAILBOX_PROVIDERS } from "../../policy/mailbox-providers.js";
import { OUTCOMES, type Outcome } from "../../policy/outcome.js";
import { MESSAGE_STATES, type MessageState } from "../../policy/vocabulary.js";
import { messagesWithTrouble } from "../../records/events/searches.js";
import { mailboxOf } from "../../records/messages/addresses.js";
import { outcomeOfMessage } from "../../records/messages/outcomes.js";
import { tagSearchKeys } from "../../records/messages/tags.js";
import { recordOf } from "../../util/bounded.js";
import { compact } from "../../util/collections.js";
import { LIMITS } from "../../util/limits.js";
import { moment, periodOf } from "../../util/moment.js";
import { iso, isoIfSet, SECOND } from "../../util/time.js";
import { name, optionalText, plainId, wholeNumber } from "../../util/validate.js";

type MessageListNeeds = Pick<Core, "db" | "keys" | "streams">;

const tagText = z
  .string()
  .trim()
  .min(1)
  .max(2 * LIMITS.lineLength);

/** One tag in either form that `enqueue` takes: `{ name: "plan", value: "gold" }` or `{ plan: "gold" }`. */
const tagPair = z
  .union([
    z.strictObject({ name: tagText, value: z.string() }).transform((tag) => [[tag.name, tag.value]]),
    recordOf(tagText, z.string(), 1).transform(Object.entries),
  ])
  .transform(([pair = []]) => pair.join("="))
  .refine(Boolean, "is empty; give one tag");

export const messageFilter = z.strictObject({
  state: z.enum(MESSAGE_STATES).optional(),
  reason: plainId.trim().optional().describe("why it is in that state"),
  stream: name.optional(),
  outcome: z.enum(OUTCOMES).optional().describe("what the provider reported"),
  tag: z.union([tagText, tagPair]).optional().describe('"name=value", or only a name or a value'),
  mailboxProvider: z.enum(MAILBOX_PROVIDERS).optional().describe("who runs the mailbox"),
  since: moment.optional().describe('requested from this time, day or age on, such as "6h"'),
  until: moment.optional().describe("requested before this time, day or age"),
});
type MessageFilter = z.output<typeof messageFilter>;

export const messagesInput = messageFilter.extend({
  cursor: z.guid("must be a cursor from the page before").optional(),
  limit: wholeNumber(1, 500).default(50),
});

export const listedMessage = z.object({
  id: z.string(),
  createdAt: z.string(),
  stream: z.string(),
  to: optionalText,
  ref: optionalText,
  state: z.enum(MESSAGE_STATES),
  reason: optionalText,
  outcome: z.enum(OUTCOMES).optional(),
  scheduledAt: optionalText,
});
export type ListedMessage = z.output<typeof listedMessage>;

export const messagesResult = z.object({
  messages: z.array(listedMessage),
  cursor: optionalText.describe("Set while there are older matches, or when the search stopped after ten seconds."),
});

/** A search that no index narrows reads in batches, so that no statement runs long, and gives up after this long. */
const SEARCH_MS = 10 * SECOND;
const MAX_BATCH = 20_000;

const inStream = sql`($10::text[] IS NULL OR stream = ANY ($10))`;

const fitsRequest = sql`
  pruned_as IS NULL AND ${inStream} AND ($4::uuid[] IS NULL OR tag_keys && $4)
  AND ($5::bigint IS NULL OR created_at >= postern.at($5)) AND ($6::bigint IS NULL OR created_at < postern.at($6))`;

/** The queries that find candidates for a filter. Each uses an index, and includes every message that can match. */
const SOURCES = {
  all: sql`SELECT id FROM postern.messages WHERE ${byTenantIndex} AND ${fitsRequest}`,
  waiting: sql`SELECT id FROM postern.waiting WHERE state = $7 AND ${inStream}`,
  unsent: sql`
    SELECT DISTINCT message_id AS id FROM postern.transitions
     WHERE state IN ('blocked', 'failed', 'expired', 'cancelled') AND state = $7`,
  trouble: messagesWithTrouble(sql`$9`, sql`$1`, sql`$2`),
};

function sourceFor({ state, outcome, tag }: MessageFilter): Statement<never> {
  if (state && ["ready", "held", "sending", "unknown"].includes(state)) return SOURCES.waiting;
  if (state && state !== "accepted") return SOURCES.unsent;
  return outcome && outcome !== "delivered" && !tag ? SOURCES.trouble : SOURCES.all;
}

const selectMatches = (source: Statement<never>) => sql<{ ids: string[] | null; read: number; last: string }>`
  WITH candidates AS MATERIALIZED (SELECT id FROM (${source}) source WHERE id < $1 ORDER BY id DESC LIMIT $2)
  SELECT (SELECT count(*) FROM candidates) AS read, (SELECT id FROM candidates ORDER BY id LIMIT 1) AS last,
         (SELECT json_agg(id ORDER BY id DESC) FROM (
            SELECT m.id FROM (SELECT id FROM candidates ORDER BY id DESC) candidate, LATERAL (
              SELECT * FROM postern.message_states
               WHERE id = candidate.id AND ${fitsRequest} AND ($7::text IS NULL OR state = $7) AND ($8::text IS NULL OR reason = $8)
                 AND ($11::text IS NULL OR mailbox_provider = $11) OFFSET 0) m
             WHERE $9::text IS NULL OR ${outcomeOfMessage} = $9 ORDER BY candidate.id DESC LIMIT $3) matches) AS ids`;

const AFTER_EVERY_ID = "ffffffff-ffff-ffff-ffff-ffffffffffff";

/** The ids of the newest `limit` matches before `cursor`, and a cursor if there are or may be more. */
export async function findMessages(
  { db, keys, streams }: MessageListNeeds,
  filter: MessageFilter,
  limit: number,
  cursor: string = AFTER_EVERY_ID,
): Promise<{ ids: string[]; cursor?: string }> {
  const { state, reason, stream, outcome, tag, mailboxProvider } = filter;
  const { since, until } = periodOf(filter, await databaseNow(db));
  const streamNames = stream && namesOf(findStream(streams, stream) ?? { name: stream, formerly: [] });
  const wanted = [tag && tagSearchKeys(keys, tag), since, until, state, reason, outcome, streamNames, mailboxProvider];
  const select = selectMatches(sourceFor(filter));
  const stopAt = performance.now() + SEARCH_MS;
  const ids: string[] = [];
  let before = cursor;
  // One more match than the page holds tells whether there is another page.
  for (let batch = limit + 1; performance.now() < stopAt; batch = Math.min(8 * batch, MAX_BATCH)) {
    const found = await queryOne(db, select, [before, batch, limit + 1 - ids.length, ...wanted]);
    ids.push(...(found.ids ?? []));
    if (ids.length > limit) return { ids: ids.slice(0, limit), cursor: ids[limit - 1] };
    if (found.read < batch) return { ids };
    before = found.last;
  }
  return { ids, cursor: before };
}

interface ListedMessageRow {
  id: string;
  createdAt: number;
  scheduledAt: number | null;
  stream: string;
  address: Buffer | null;
  ref: string | null;
  state: MessageState;
  reason: string | null;
  outcome: Outcome | null;
}

const selectRows = readInCell(
  sql<ListedMessageRow>`
  SELECT id, created_at AS "createdAt", scheduled_at AS "scheduledAt", stream, address, ref, state, reason,
         ${outcomeOfMessage} AS outcome
    FROM postern.message_states m WHERE id = ANY ($1::uuid[]) AND pruned_as IS NULL ORDER BY id DESC`,
  sql`id uuid, "createdAt" timestamptz, "scheduledAt" timestamptz, stream text, address bytea, ref text, state text, reason text, outcome text`,
);

export async function listedMessages({ db, keys }: MessageListNeeds, ids: readonly string[]): Promise<ListedMessage[]> {
  return (await db.query(selectRows, [ids])).map(({ address, createdAt, scheduledAt, ...row }) =>
    compact({
      ...row,
      createdAt: iso(createdAt),
      scheduledAt: isoIfSet(scheduledAt),
      to: mailboxOf(keys, { id: row.id, address })?.address,
    }),
  );
}

export async function listMessages(
  core: MessageListNeeds,
  { cursor: before, limit, ...filter }: z.output<typeof messagesInput>,
): Promise<z.output<typeof messagesResult>> {
  const { ids, cursor } = await findMessages(core, filter, limit, before);
  return { messages: await listedMessages(core, ids), ...(cursor && { cursor }) };
}
