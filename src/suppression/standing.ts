// Walks every suppression that still stands, in bounded memory.
import { type Queryable, sql } from "../db/queryable.js";
import { byTenantIndex } from "../db/scope.js";
import { liftEnds } from "../policy/suppression.js";
import { factColumns, type LiftableFact, liftsOfFact } from "../records/events/facts.js";
import { eventWithId } from "../records/events/sets.js";

export interface StandingFact extends LiftableFact {
  /** The time that the provider gave. Unlike `effectiveAt`, it does not depend on when the event arrived. */
  occurredAt: number | null;
}

/** The scopes of the lifts that end a fact on some streams only. */
export function liftedIn(fact: LiftableFact): string[] {
  const partial =
    fact.lifts?.filter((lift) => lift.provider === null && liftEnds({ ...lift, scope: null }, fact)) ?? [];
  return [...new Set(partial.flatMap(({ scope }) => scope ?? []))].sort();
}

const declareFacts = sql`
  DECLARE standing NO SCROLL CURSOR FOR
  SELECT ${factColumns}, (SELECT occurred_at FROM ${eventWithId(sql`f.event_id`)} e) AS "occurredAt", ${liftsOfFact} AS lifts
    FROM postern.facts f WHERE ${byTenantIndex} AND NOT lift`;
const fetchFacts = sql<StandingFact>`FETCH 5000 FROM standing`;

/** Pages of the facts that no lift has wholly ended, as of one moment. Call in a transaction, and read to the end. */
export async function* standingFacts(tx: Queryable): AsyncGenerator<StandingFact[]> {
  await tx.query(declareFacts);
  for (let page = await tx.query(fetchFacts); page.length > 0; page = await tx.query(fetchFacts)) {
    yield page.filter((fact) => !fact.lifts?.some((lift) => liftEnds(lift, fact)));
  }
  await tx.query(sql`CLOSE standing`);
}
