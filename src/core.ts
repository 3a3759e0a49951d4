import { type ConfiguredProvider, resolveProviders, resolveStreams, type Stream } from "./config/resolve.js";
import { configSchema, type Settings } from "./config/schema.js";
import type { Database } from "./db/database.js";
import type { Keyring } from "./db/keyring.js";
import { loadKeyring, REFRESH_KEYS_MS, readKeys } from "./db/keys.js";
import { migrate, requireCurrentSchema } from "./db/migrate.js";
import { openDatabase } from "./db/open.js";
import { sql } from "./db/queryable.js";
import { PosternError } from "./errors.js";
import { Tally } from "./ledger/tally.js";
import { type Logger, openLog } from "./log.js";
import { pauseIfLoadedFromDump } from "./recovery/restored.js";
import { validate } from "./util/validate.js";

/** What every operation works with. */
export interface Core {
  settings: Settings;
  providers: ReadonlyMap<string, ConfiguredProvider>;
  streams: ReadonlyMap<string, Stream>;
  db: Database;
  keys: Keyring;
  log: Logger;
  tally: Tally;
  /** Tells this installation's mail from another's on a shared provider account. */
  installation: string;
  /** This process's clock, for signatures. Decisions use the database's. */
  now(): number;
  /** Tells this process's worker that work has been added, or will be at the caller's commit. */
  wake(): void;
}

export interface CoreOptions {
  /** Reach an embedded database through the process that holds it. */
  share?: boolean;
  now?: () => number;
}

const register = sql`
  WITH policy AS (INSERT INTO postern.policies (version, rules) VALUES ($1, $2) ON CONFLICT DO NOTHING),
  -- A new database has nothing to prune, and a short-lived process should not look.
  pruning AS (INSERT INTO postern.jobs (name, due_at) VALUES ('prune', postern.now() + interval '10 minutes') ON CONFLICT DO NOTHING),
  providers AS (
    INSERT INTO postern.providers (name) SELECT json_array_elements_text($3) ORDER BY 1 ON CONFLICT DO NOTHING)
  INSERT INTO postern.feeds (provider, name)
  SELECT * FROM json_to_recordset($4) AS feed(provider text, name text) ORDER BY 1, 2 ON CONFLICT DO NOTHING`;

export const feedsOf = (providers: Core["providers"]) =>
  [...providers.values()].flatMap((provider) => provider.polled.map((feed) => ({ provider, feed })));

export async function openCore(config: unknown, options: CoreOptions = {}): Promise<Core> {
  const settings = validate(configSchema, config, "invalid_config");
  let keys: Keyring;
  const providers = await resolveProviders(settings, (text) => keys.hash("provider-mark", text).replaceAll("-", ""));
  const streams = resolveStreams(settings, providers);
  const db = openDatabase(settings.database, options.share);
  try {
    await (settings.migrate ? migrate(db) : requireCurrentSchema(db));
    keys = await loadKeyring(db, settings.keys);
    const feeds = feedsOf(providers).map(({ provider, feed }) => ({ provider: provider.name, name: feed.name }));
    const values = [settings.policy, [...providers.keys()], feeds].map((value) => JSON.stringify(value));
    await db.transaction(async (tx) => {
      await tx.query(register, [settings.policy.version, ...values]);
      await pauseIfLoadedFromDump({ keys }, tx);
    });
    return {
      ...{ settings, providers, streams, db, keys },
      tally: new Tally(db),
      log: await openLog(settings.log),
      installation: keys.hash("installation", "").slice(0, 8),
      now: options.now ?? Date.now,
      wake: () => undefined,
    };
  } catch (error) {
    await db.close();
    throw error;
  }
}

const keysReadAt = new WeakMap<Keyring, number>();

/** Takes up a rotation's new key. Throws `wrong_key`, each time, once the configured keys no longer open the database. */
export async function refreshKeys({ db, keys, settings, now }: Core): Promise<void> {
  if (Math.abs(now() - (keysReadAt.get(keys) ?? 0)) < REFRESH_KEYS_MS) return;
  keys.update(await readKeys(db, settings.keys));
  keysReadAt.set(keys, now());
}

export async function closeCore(core: Core): Promise<void> {
  await Promise.allSettled([...core.providers.values()].map(async ({ adapter }) => adapter.close?.()));
  await core.tally.flush();
  await core.db.close();
}

function named<T>(field: string, all: ReadonlyMap<string, T>, wanted: string): T {
  const found = all.get(wanted);
  if (found) return found;
  const known = [...all.keys()].join(", ");
  throw new PosternError(
    "invalid_input",
    `Invalid input. ${field}: "${wanted}" is not configured; use one of ${known}.`,
  );
}

export const streamNamed = (core: Core, name: string): Stream => named("stream", core.streams, name);

export const providerNamed = (core: Core, name: string): ConfiguredProvider => named("provider", core.providers, name);
