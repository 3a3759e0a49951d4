// Works out what a piece of pasted text names: an address, an account, a reference or a message.

import { unescape as decodePercents } from "node:querystring";
import { z } from "zod";
import { longRunning } from "../../db/pages.js";
import { type Queryable, sql } from "../../db/queryable.js";
import { byTenantIndex } from "../../db/scope.js";
import { hasEventsOfAccount } from "../../records/events/searches.js";
import { identityOrDomain } from "../../suppression/target.js";
import { isId } from "../../util/ids.js";
import { LIMITS } from "../../util/limits.js";

export const findInput = z.strictObject({
  query: z
    .string()
    .max(LIMITS.lineLength)
    .transform((text) =>
      text
        .replace(/[\p{Cc}\u200b\u200e\u200f\u202a-\u202e\ufeff]/gu, "")
        .trim()
        .toWellFormed(),
    )
    .refine(Boolean, "is empty")
    .describe("an address, an account, a reference, or a message's id or its last eight characters"),
});

const match = z.object({ type: z.enum(["address", "account", "ref", "message"]), value: z.string() });
export type Match = z.output<typeof match>;

export const findResult = z.object({ matches: z.array(match).describe("Each can be given to `explain`.") });

/** The first word with an "@" in it, without what a sentence, a link or a spreadsheet puts around an address. */
export function addressIn(text: string): string | undefined {
  const plain = /mailto:/i.test(text) ? decodePercents(text.replace(/^.*mailto:|\?.*$/gi, "")) : text;
  const word =
    /<([^<>]*@[^<>]*)>/.exec(plain)?.[1] ?? plain.split(/[\s,;:()[\]<>]+/).find((each) => each.includes("@"));
  const trimmed = word?.replace(/^['"`“‘«„]+(?=[^"]*@)|[.!?'"`”’»…]+$/g, "");
  return trimmed?.includes(".") ? identityOrDomain(trimmed) : undefined;
}

const selectNamed = sql<Match>`
  SELECT 'message' AS type, id::text AS value FROM postern.messages WHERE id = $2 AND pruned_as IS NULL
  UNION ALL
  SELECT 'ref', $1::text WHERE EXISTS (SELECT FROM postern.messages WHERE ref = $1)
                            OR EXISTS (SELECT FROM postern.milestones WHERE ref = $1)
  UNION ALL
  SELECT 'account', $1 WHERE EXISTS (SELECT FROM postern.messages WHERE account = $1 AND pruned_as IS NULL)
                          OR ${hasEventsOfAccount(sql`$1`)}
                          OR EXISTS (SELECT FROM postern.address_changes WHERE account = $1)
                          OR EXISTS (SELECT FROM postern.milestones WHERE account = $1)`;

/** It reads every id. An index on their ends would slow each enqueue for the sake of a rare search. */
const selectByEnd = longRunning(sql<Match>`
  SELECT 'message' AS type, id::text AS value FROM postern.messages
   WHERE ${byTenantIndex} AND substring(uuid_send(id) FROM 13) = decode($1, 'hex') AND pruned_as IS NULL`);

export async function find(db: Queryable, { query }: z.output<typeof findInput>): Promise<{ matches: Match[] }> {
  const address = addressIn(query);
  if (address) return { matches: [{ type: "address", value: address }] };
  const bare = query.replace(/^[\s.…'"`(]+|[\s.,;'"`)]+$/g, "");
  const matches = await db.query(selectNamed, [query, isId(bare) ? bare : null]);
  if (/^[0-9a-f]{8}$/i.test(bare)) matches.push(...(await db.query(selectByEnd, [bare])));
  return { matches };
}
