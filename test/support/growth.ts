// Measures work by the rows that Postgres reads, which a busy machine does not change.

import { vi } from "vitest";
import { BEGIN, Connections } from "../../src/db/connections.js";
import { receipt } from "./harness.js";

const selectRowsRead = {
  text: `SELECT coalesce(sum(pg_stat_get_xact_tuples_returned(oid)), 0) AS read FROM pg_class WHERE relnamespace = 'postern'::regnamespace`,
};

/** While `work` runs, each of Postern's statements is in a transaction, and `around` runs in each transaction. */
export async function aroundTransactions(around, work) {
  const { transaction } = Connections.prototype;
  function wrapped(inner, begin) {
    return transaction.call(this, (tx) => around(tx, () => inner(tx)), begin);
  }
  const spies = [
    vi.spyOn(Connections.prototype, "transaction").mockImplementation(wrapped),
    vi.spyOn(Connections.prototype, "query").mockImplementation(function (statement, values) {
      return wrapped.call(this, (tx) => tx.query(statement, values), BEGIN);
    }),
  ];
  try {
    await work();
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
}

/** As `rowsRead`, once the tables have been vacuumed and Postgres has fresh statistics. */
export async function rowsReadBy({ sql }, work) {
  await sql("VACUUM ANALYZE");
  return rowsRead(work);
}

/** The rows and index entries that `work` reads through Postern's own connections. */
export async function rowsRead(work) {
  let read = 0;
  await aroundTransactions(async (tx, inner) => {
    const [before] = await tx.query(selectRowsRead);
    const result = await inner();
    const [after] = await tx.query(selectRowsRead);
    read += after.read - before.read;
    return result;
  }, work);
  return read;
}

let numbered = 0;

/** Each to an address of its own. Unless `fields` says otherwise, they are scheduled for a year from now. */
export async function enqueueReceipts({ postern, clock }, count, fields = {}) {
  const scheduledAt = new Date(clock.now() + 365 * 86_400_000);
  for (let left = count; left > 0; left -= 1000) {
    const next = () => receipt({ to: `reader${++numbered}@example.org`, scheduledAt, ...fields });
    await postern.enqueueMany(Array.from({ length: Math.min(left, 1000) }, next));
  }
}
