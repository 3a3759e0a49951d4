// Walks the whole projection in bounded memory.
import { type Queryable, sql } from "../db/queryable.js";
import type { Fact } from "../policy/facts.js";
import { ends } from "../policy/suppression.js";

export interface StandingFact extends Fact {
  /** The provider's own time, which no arrival time can change. */
  occurredAt: number | null;
  /** The lifts that share its address or account. */
  lifts: Fact[] | null;
}

const declareFacts = sql`
  DECLARE standing NO SCROLL CURSOR FOR
  WITH fact AS NOT MATERIALIZED (
    SELECT event_id AS "eventId", recipient, account, reason, lift, listed, scope, stream, provider,
           postern.ms(effective_at) AS "effectiveAt", postern.ms(expires_at) AS "expiresAt" FROM postern.facts)
  SELECT f.*, (SELECT occurred_at FROM postern.events WHERE id = f."eventId") AS "occurredAt",
         (SELECT json_agg(l) FROM fact l WHERE l.lift AND (l.recipient = f.recipient OR l.account = f.account)) AS lifts
    FROM fact f WHERE NOT f.lift`;
const fetchFacts = sql<StandingFact>`FETCH 5000 FROM standing`;

/** Pages of the facts that no lift has wholly ended, as of one moment. Call in a transaction, once. */
export async function* standingFacts(tx: Queryable): AsyncGenerator<StandingFact[]> {
  await tx.query(declareFacts);
  for (let page = await tx.query(fetchFacts); page.length > 0; page = await tx.query(fetchFacts)) {
    yield page.filter((fact) => !fact.lifts?.some((lift) => ends(lift, fact)));
  }
}
