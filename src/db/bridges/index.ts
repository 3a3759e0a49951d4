import { type Bridge, type Run, refusal } from "./bridge.js";
import { type DrizzleTransaction, drizzleBridge } from "./drizzle.js";
import { type KnexTransaction, knexBridge } from "./knex.js";
import { type KyselyTransaction, kyselyBridge } from "./kysely.js";
import { type PgTransaction, pgBridge } from "./pg.js";
import { type PostgresJsTransaction, postgresJsBridge } from "./postgres-js.js";
import { type PrismaTransaction, prismaBridge } from "./prisma.js";

/** An open transaction, as its library gives it. */
export type Transaction =
  PgTransaction | PostgresJsTransaction | DrizzleTransaction | KyselyTransaction | KnexTransaction | PrismaTransaction;

/** `pg` is last, because it takes nearly anything that has a `query`. */
const BRIDGES: readonly Bridge[] = [prismaBridge, drizzleBridge, kyselyBridge, knexBridge, postgresJsBridge, pgBridge];

export function bridgeTo(given: unknown): Run {
  for (const bridge of BRIDGES) {
    const run = bridge(given);
    if (run) return run;
  }
  throw refusal(
    "is not a transaction of pg, postgres.js, Drizzle, Kysely, Knex or Prisma. " +
      "Pass one of those, or wrap another library's as { query: async (text, values) => ({ rows }) }",
  );
}
