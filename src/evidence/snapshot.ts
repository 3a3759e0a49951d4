import { hash } from "node:crypto";
import { z } from "zod";
import type { Queryable } from "../db/queryable.js";
import { ends } from "../policy/suppression.js";
import { type StandingFact, standingFacts } from "../suppression/standing.js";

export const snapshotResult = z.object({ hash: z.string(), entries: z.int() });
export type Snapshot = z.output<typeof snapshotResult>;

/** No lane, event id, sequence number or time of arrival. */
function digestOf(fact: StandingFact): bigint {
  const { recipient, account, reason, listed, scope, stream, occurredAt, expiresAt } = fact;
  const partial = (fact.lifts ?? []).filter((lift) => lift.provider === null && ends({ ...lift, scope: null }, fact));
  const liftedIn = [...new Set(partial.map((lift) => lift.scope))].sort();
  return BigInt(
    `0x${hash("sha256", JSON.stringify([recipient, account, reason, listed, scope, stream, occurredAt, expiresAt, liftedIn]))}`,
  );
}

/** A hash of the suppression state. It sums its entries, so their order cannot matter. Call in a transaction. */
export async function snapshot(tx: Queryable): Promise<Snapshot> {
  let sum = 0n;
  let entries = 0;
  for await (const page of standingFacts(tx)) {
    for (const fact of page) sum += digestOf(fact);
    entries += page.length;
  }
  return { hash: hash("sha256", `${entries} ${sum}`), entries };
}
