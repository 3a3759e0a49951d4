import { type Bridge, hasMethods, rootHandle } from "./bridge.js";
import { pgBridge } from "./pg.js";
import { postgresJsBridge } from "./postgres-js.js";

/** What `db.transaction` gives its callback. */
export interface DrizzleTransaction {
  readonly _: { readonly session: object };
  rollback: unknown;
}

/** Goes to the driver underneath, since a statement with parameters can only be given to Drizzle by importing it. */
export const drizzleBridge: Bridge = (tx) => {
  if (!hasMethods<DrizzleTransaction>(tx, "execute", "$with")) return undefined;
  if (!tx.rollback) throw rootHandle("Drizzle's root `db`", "the argument of db.transaction(async (tx) => ...)");
  const { client } = tx._.session as { client?: unknown };
  return postgresJsBridge(client) ?? pgBridge(client);
};
