// Compiled, never run: each library's transaction is a `tx`, and its root handle is not.
import type { NodePgDatabase } from "drizzle-orm/node-postgres";
import type { PostgresJsDatabase } from "drizzle-orm/postgres-js";
import type { Knex } from "knex";
import type { Kysely } from "kysely";
import type { Client, Pool } from "pg";
import type { Sql } from "postgres";
import type { Transaction } from "../../src/db/bridges/index.js";
import type { PgClient } from "../../src/db/queryable.js";

declare function join(tx: Transaction): Promise<void>;
declare const own: PgClient;
declare const client: Client;
declare const pool: Pool;
declare const sql: Sql;
declare const drizzleOnPg: NodePgDatabase;
declare const drizzleOnPostgresJs: PostgresJsDatabase;
declare const kysely: Kysely<{ payments: { id: string } }>;
declare const knex: Knex;

await join(own);
await join(client);
await join(await pool.connect());
await sql.begin((tx) => join(tx));
await drizzleOnPg.transaction((tx) => join(tx));
await drizzleOnPostgresJs.transaction((tx) => join(tx));
await kysely.transaction().execute((tx) => join(tx));
await join(await kysely.startTransaction().execute());
await knex.transaction((tx) => join(tx));
await join(await knex.transaction());

// @ts-expect-error
await join(pool);
// @ts-expect-error
await join(sql);
// @ts-expect-error
await join(drizzleOnPg);
// @ts-expect-error
await join(drizzleOnPostgresJs);
// @ts-expect-error
await join(kysely);
// @ts-expect-error
await join(knex);
