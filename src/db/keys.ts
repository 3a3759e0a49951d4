import { createHmac, randomBytes } from "node:crypto";
import { PosternError } from "../errors.js";
import type { Database } from "./database.js";
import { Keyring, seal, unseal } from "./keyring.js";
import { type Queryable, sql } from "./queryable.js";

interface DataKey {
  id: number;
  purpose: "hash" | "encrypt";
  secret: Buffer;
}

interface WrappedKey extends Omit<DataKey, "secret"> {
  wrappedBy: string;
  wrapped: Buffer;
}

const takeTurn = sql`SELECT pg_advisory_xact_lock(hashtext('postern.keys'))`;
const selectKeys = sql<WrappedKey>`SELECT id, purpose, wrapped_by AS "wrappedBy", wrapped FROM postern.keys`;
const insertKey = sql`INSERT INTO postern.keys (id, purpose, wrapped_by, wrapped) VALUES ($1, $2, $3, $4)`;

const derive = (key: Buffer, purpose: string): Buffer => createHmac("sha256", key).update(purpose).digest();
const fingerprint = (key: Buffer): string => derive(key, "fingerprint").toString("hex", 0, 8);
const context = ({ id, purpose }: Omit<DataKey, "secret">): string => `key ${id} ${purpose}`;

/** The hashing key is derived, so that a replay into an empty database with the same key gives the same snapshot. */
const firstKeys = (configured: Buffer): DataKey[] => [
  { id: 1, purpose: "hash", secret: derive(configured, "hash") },
  { id: 2, purpose: "encrypt", secret: randomBytes(32) },
];

function unwrap(stored: WrappedKey[], configured: readonly Buffer[]): DataKey[] {
  const wrappers = new Map(configured.map((key) => [fingerprint(key), derive(key, "wrap")]));
  return [...new Set(stored.map(({ id }) => id))].map((id) => {
    const row = stored.find((each) => each.id === id && wrappers.has(each.wrappedBy));
    if (row) {
      return {
        id,
        purpose: row.purpose,
        secret: unseal(wrappers.get(row.wrappedBy) as Buffer, row.wrapped, context(row)),
      };
    }
    throw new PosternError(
      "wrong_key",
      "None of the configured `keys` opens this database. Add the key that it was set up with; " +
        "without it no suppression can be checked, so Postern will not start.",
    );
  });
}

async function wrap(tx: Queryable, key: DataKey, configured: Buffer): Promise<void> {
  const wrapped = seal(derive(configured, "wrap"), key.secret, context(key));
  await tx.query(insertKey, [key.id, key.purpose, fingerprint(configured), wrapped]);
}

/** Makes the data keys at the first start, and wraps them with the newest configured key if they are not yet. */
export function loadKeyring(db: Database, configured: readonly [Buffer, ...Buffer[]]): Promise<Keyring> {
  const [newest] = configured;
  return db.transaction(async (tx) => {
    await tx.query(takeTurn);
    const stored = await tx.query(selectKeys);
    const keys = stored.length > 0 ? unwrap(stored, configured) : firstKeys(newest);
    for (const key of keys) {
      const done = stored.some(({ id, wrappedBy }) => id === key.id && wrappedBy === fingerprint(newest));
      if (!done) await wrap(tx, key, newest);
    }
    const secrets = (purpose: DataKey["purpose"]): [number, Buffer][] =>
      keys.filter((key) => key.purpose === purpose).map(({ id, secret }) => [id, secret]);
    return new Keyring(secrets("hash")[0]?.[1] as Buffer, new Map(secrets("encrypt")));
  });
}
