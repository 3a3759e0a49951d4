import { type Bridge, ended, hasMethods, rootHandle, withLowerCaseColumns } from "./bridge.js";

/** What `knex.transaction` gives its callback, or returns. */
export interface KnexTransaction {
  raw(text: string, bindings: string[]): PromiseLike<unknown>;
  isCompleted(): boolean;
}

export const knexBridge: Bridge = (tx) => {
  if (!hasMethods<KnexTransaction>(tx, "raw", "queryBuilder")) return undefined;
  if (!tx.isCompleted) throw rootHandle("the root `knex`", "the argument of knex.transaction(async (tx) => ...)");
  return async (text, values) => {
    if (tx.isCompleted()) throw ended();
    // Knex reads every bare `?` as the next value, so a value that is used twice is given twice.
    const bindings: string[] = [];
    const positional = text.replaceAll("?", "\\?").replace(/\$(\d+)/g, (_, position: string) => {
      bindings.push(values[Number(position) - 1] as string);
      return "?";
    });
    const result = (await tx.raw(positional, bindings)) as { rows: object[] } | object[];
    // An application's `postProcessResponse` may have unwrapped the rows.
    return withLowerCaseColumns(Array.isArray(result) ? result : result.rows);
  };
};
