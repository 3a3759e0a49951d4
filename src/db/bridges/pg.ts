import { isPgPool } from "../queryable.js";
import { type Bridge, hasMethods, refusal, rootHandle } from "./bridge.js";

/** A `pg` client on which BEGIN has run, or the application's own wrapper around another library's transaction. */
export interface PgTransaction {
  query(text: string, values: string[]): PromiseLike<{ rows: unknown[] }>;
  /** Older releases of `pg` cannot tell. */
  getTransactionStatus?(): string | null;
  /** A Pool has this. */
  totalCount?: never;
}

/** In a transaction, or in one that has failed, which Postgres itself will say. */
const OPEN = new Set<string | null>(["T", "E"]);

export const pgBridge: Bridge = (tx) => {
  if (isPgPool(tx)) throw rootHandle("a Pool", "the client on which you ran BEGIN");
  // What can start a transaction is another library's handle, and its `query` may well run outside of any.
  if (["transaction", "tx"].some((name) => hasMethods(tx, name))) return undefined;
  if (!hasMethods<PgTransaction>(tx, "query")) return undefined;
  return async (text, values) => {
    if (tx.getTransactionStatus && !OPEN.has(tx.getTransactionStatus()))
      throw refusal("has ended or has not begun. Await BEGIN first, and every call to Postern before COMMIT");
    return (await tx.query(text, values)).rows;
  };
};
