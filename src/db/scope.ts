// Keeps statements to the rows of one tenant, or of one cell. It does what row-level security would, but also for the
// owner of the tables and in the application's own transaction. And it names the cell as a constant on every table,
// which is what lets Citus send a whole statement to one worker.
//
// The text of a statement is rewritten. For tenant 7, in cell 7, it works like this (the constants also get casts):
//   SELECT id FROM postern.TABLE t
//     becomes SELECT id FROM (SELECT * FROM postern.TABLE WHERE TABLE.cell = 7 AND TABLE.tenant = 7) t
//   DELETE FROM postern.TABLE WHERE a OR b
//     becomes DELETE FROM postern.TABLE WHERE TABLE.cell = 7 AND TABLE.tenant = 7 AND ( a OR b)
// A table is found only if it is written as `postern.name`, and a keyword only if it is in capitals.

import { type Queryable, type Statement, sql } from "./queryable.js";
import { VIEWS } from "./views.js";

/** Without `tenant`, all the tenants of the cell. */
export interface RowScope {
  cell: number;
  tenant?: number;
}

/** Each row of these belongs to one tenant, and names it and its cell. */
export const TENANT_TABLES = `
  messages transitions events audit address_changes milestones observations corrections outbox contents payloads facts
  quarantine quarantine_counts allowances security_retries pending_bounces counts legal_holds erasures imports import_batches
  comparison differences difference_notes tenant_usage change_posts`.match(/\w+/g) as string[];

/** Each row of these belongs to one cell, and may be about several of its tenants. */
export const CELL_TABLES = ["journal", "ledger", "seals", "prunings", "claims", "watermarks", "nonces"];

/**
 * A condition that every row meets, for a statement that goes through a tenant's messages, events, facts or audit entries.
 * Their indexes by tenant serve only statements that have it. Postgres takes a tenant that is missing from its statistics
 * to have one row, and would otherwise read a new tenant's every row for each look-up by address.
 */
export const byTenantIndex = sql`CASE WHEN CURRENT_CELL = 0 THEN tenant = 0 ELSE abs(tenant) <> 0 END`;

/** A word, or any single sign. Comments and quoted text are matched whole, so that nothing in them counts. */
const TOKEN = /--.*|'(?:[^']|'')*'|"[^"]*"|[\w.]+|\S/g;

/** What can follow a table's name, other than an alias. */
const NO_ALIAS =
  /^(\W|WHERE|SET|USING|RETURNING|ON|JOIN|LEFT|RIGHT|FULL|INNER|CROSS|GROUP|HAVING|ORDER|LIMIT|OFFSET|FOR|UNION|EXCEPT|INTERSECT|LOOP)$/;

interface Token {
  text: string;
  start: number;
  end: number;
}

interface Edit {
  start: number;
  end: number;
  text: string;
}

const insertAt = (at: number, text: string): Edit => ({ start: at, end: at, text });

const isView = (name: string): name is keyof typeof VIEWS => Object.hasOwn(VIEWS, name);

/** The columns that keep a table to a scope. A number at the end of its name is that of a partition. */
function columnsOf(table: string, byTenant: boolean): string[] {
  const name = table.replace(/_\d+$/, "");
  if (TENANT_TABLES.includes(name) || isView(name)) return byTenant ? ["cell", "tenant"] : ["cell"];
  return CELL_TABLES.includes(name) ? ["cell"] : [];
}

const conditionOn = (name: string, columns: readonly string[]): string =>
  columns.map((column) => `${name}.${column} = CURRENT_${column.toUpperCase()}`).join(" AND ");

/** Adds a condition to the UPDATE or DELETE that `tokens` are the rest of, beginning with its table. */
function restrictWrite(tokens: readonly Token[], condition: string): Edit[] {
  let [depth, last] = [0, tokens[0] as Token];
  let where: Token | undefined;
  for (const token of tokens) {
    if (depth === 0 && [")", ";", "RETURNING"].includes(token.text)) break;
    if (depth === 0 && token.text === "WHERE") where = token;
    depth += Number(token.text === "(") - Number(token.text === ")");
    last = token;
  }
  if (!where) return [insertAt(last.end, ` WHERE ${condition}`)];
  return [insertAt(where.end, ` ${condition} AND (`), insertAt(last.end, ")")];
}

/** The edits that keep the token at `index` to the scope, if it names a table that is read, updated or deleted from. */
function editsFor(tokens: readonly Token[], index: number, byTenant: boolean): Edit[] {
  const { text, start, end } = tokens[index] as Token;
  const table = /^postern\.(\w+)$/.exec(text)?.[1] ?? "";
  const columns = columnsOf(table, byTenant);
  if (columns.length === 0) return [];
  const at = (offset: number): string => tokens[index + offset]?.text ?? ";";
  const alias = at(1) === "AS" ? at(2) : NO_ALIAS.test(at(1)) ? undefined : at(1);
  if (at(-1) === "UPDATE" || (at(-2) === "DELETE" && at(-1) === "FROM"))
    return restrictWrite(tokens.slice(index), conditionOn(alias ?? table, columns));
  if (!["FROM", "JOIN", "USING", ","].includes(at(-1))) return [];
  const rows = isView(table) ? `(${restrict(VIEWS[table].text, byTenant)}) ${table}` : text;
  return [
    { start, end, text: `(SELECT * FROM ${rows} WHERE ${conditionOn(table, columns)})${alias ? "" : ` ${table}`}` },
  ];
}

/** Keeps every read, update and delete of a tenant's table to CURRENT_CELL, and if asked to CURRENT_TENANT. */
function restrict(text: string, byTenant: boolean): string {
  const tokens = [...text.matchAll(TOKEN)]
    .map(({ 0: word, index }) => ({ text: word, start: index, end: index + word.length }))
    .filter((token) => !token.text.startsWith("--"));
  const edits = tokens.flatMap((_, index) => editsFor(tokens, index, byTenant));
  let [result, copied] = ["", 0];
  for (const edit of edits.sort((a, b) => a.start - b.start)) {
    result += text.slice(copied, edit.start) + edit.text;
    copied = edit.end;
  }
  return result + text.slice(copied);
}

/** Puts SQL expressions in place of CURRENT_CELL and CURRENT_TENANT. */
const fillIn = (text: string, cell: string, tenant = "NULL::integer"): string =>
  text.replaceAll("CURRENT_CELL", cell).replaceAll("CURRENT_TENANT", tenant);

/** For a routine: `cell` and `tenant` are SQL expressions, by default its parameter `p_cell`. */
export const inScope = (
  { text }: Statement<unknown>,
  { cell = "p_cell", tenant }: { cell?: string; tenant?: string } = {},
): Statement<never> => ({ text: fillIn(restrict(text, tenant !== undefined), cell, tenant) });

/** For a statement that is meant to reach all tenants, whichever scope it runs in. */
export const everywhere = <Row>(statement: Statement<Row>): Statement<Row> => ({
  ...statement,
  hasScope: true,
  needs: "all cells",
});

/** As `everywhere`, for a statement that is still of use without the cells whose Citus worker is down. */
export const whereverUp = <Row>(statement: Statement<Row>): Statement<Row> => ({
  ...everywhere(statement),
  needs: "the cells that are up",
});

/** Rewriting is slow, so each statement keeps its rewritten text, which is the same for all tenants and cells. */
const restricted = { byTenant: new WeakMap<object, string>(), byCell: new WeakMap<object, string>() };

/**
 * The statement as it runs in a scope. One that has a scope already keeps it. An INSERT is not rewritten, and must give
 * its rows CURRENT_CELL and CURRENT_TENANT itself.
 */
export function applyScope<Row>(statement: Statement<Row>, { cell, tenant }: RowScope): Statement<Row> {
  if (statement.hasScope) return statement;
  const known = tenant === undefined ? restricted.byCell : restricted.byTenant;
  const { wrap = (restrictedText) => restrictedText } = statement;
  const text = known.get(statement) ?? wrap(restrict(statement.text, tenant !== undefined));
  known.set(statement, text);
  const filled = fillIn(text, `'${cell}'::smallint`, tenant === undefined ? undefined : `'${tenant}'::integer`);
  const needs = statement.needs ?? (text.includes("CURRENT_CELL") ? [cell] : undefined);
  return { text: filled, longRunning: statement.longRunning, hasScope: true, needs };
}

/** The same connection or transaction under another scope, which replaces any that it has. */
export const within = (db: Queryable, scope: RowScope): Queryable => ({
  query: (statement, values) => db.query(applyScope(statement, scope), values),
});

/** The same connection or transaction with no scope. */
export const unscoped = (db: Queryable): Queryable => ({
  query: (statement, values) => db.query(everywhere(statement), values),
});
