// The caller's transaction. Postern passes it text and reads only text back, so any driver can stand here.
import type { Core } from "../core.js";
import { isEmbedded } from "../db/open.js";
import { isPgPool, type PgClient, type Queryable, type Statement } from "../db/queryable.js";
import { codeOf, PosternError } from "../errors.js";

export interface Transaction {
  query(text: string, values: string[]): PromiseLike<{ rows: unknown[] }>;
}

const MISSING_SCHEMA = "3F000";

const refusal = (problem: string): PosternError => new PosternError("invalid_transaction", `tx ${problem}.`);

/** Transactions that `postern.transaction` gave out and that are still open. */
const ownTransactions = new WeakSet<object>();

export function ownTransaction<T>(core: Core, work: (tx: PgClient) => Promise<T>): Promise<T> {
  return core.db.plainTransaction(async (client) => {
    const tx: PgClient = {
      async query(...query) {
        if (ownTransactions.has(tx)) return client.query(...query);
        throw refusal("has ended. Await every call inside the callback of postern.transaction");
      },
    };
    ownTransactions.add(tx);
    try {
      return await work(tx);
    } finally {
      ownTransactions.delete(tx);
    }
  });
}

export function inCallerTransaction(core: Core, given: unknown): Queryable {
  if (isPgPool(given))
    throw refusal("is a Pool, whose queries join no transaction. Pass the client on which you ran BEGIN");
  const tx = given as Transaction | null;
  if (typeof tx?.query !== "function") throw refusal("is not a transaction. Pass the pg client on which you ran BEGIN");
  if (isEmbedded(core.settings.database) && !ownTransactions.has(tx)) {
    throw refusal(
      "is not open on the embedded database, which cannot join another database's transaction. " +
        "Use postern.transaction(fn), or set `database` to your own Postgres",
    );
  }
  return {
    async query<Row>({ text }: Statement<Row>, values: readonly unknown[] = []): Promise<Row[]> {
      try {
        return (await tx.query(text, values as string[])).rows as Row[];
      } catch (error) {
        if (codeOf(error) !== MISSING_SCHEMA) throw error;
        throw refusal(
          "belongs to a database without Postern's schema. Set `database` to the one that your application uses",
        );
      }
    },
  };
}
