// A real database for each test: Postgres where POSTERN_TEST_DATABASE names a server, else the embedded engine.
import { randomUUID } from "node:crypto";
import pg from "pg";
import { onTestFinished } from "vitest";
import { openEmbedded } from "../../src/db/embedded/open.js";

const SERVER = process.env.POSTERN_TEST_DATABASE;

export const onServer = Boolean(SERVER);

export async function query(url, text, values?) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

async function createDatabase() {
  if (!SERVER) return (await openEmbedded(undefined)).url;
  const name = `postern_test_${randomUUID().slice(0, 8)}`;
  await query(SERVER, `CREATE DATABASE ${name}`);
  return Object.assign(new URL(SERVER), { pathname: name }).href;
}

const free = new Set<string>();
const taken = new Set<string>();

/** Gives this test's databases back. One that needs many, one after another, calls this in between. */
export function releaseDatabases() {
  for (const url of taken) free.add(url);
  taken.clear();
}

/** The URL of an empty database, which is this test's until it ends. */
export async function emptyDatabase() {
  const [url = await createDatabase()] = free;
  free.delete(url);
  taken.add(url);
  await query(url, "DROP SCHEMA IF EXISTS postern CASCADE; DROP SCHEMA public CASCADE; CREATE SCHEMA public");
  onTestFinished(releaseDatabases);
  return url;
}

/** Makes every write of a fact fail, until `DROP FUNCTION fail CASCADE`. */
export const FAIL_INSERTS = `
  CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE EXCEPTION 'disk failed'; END $$;
  CREATE TRIGGER fail BEFORE INSERT ON postern.facts FOR EACH ROW EXECUTE FUNCTION fail()`;
