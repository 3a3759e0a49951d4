// What one process knows of the tenants. Their rows are read at first need and then only as they change, and a tenant's
// settings are decrypted when it is first used. An application that names no tenant never has them read.
import { type Core, ownProvidersOf, type Tenants } from "../config/core.js";
import { learnNewKeys } from "../config/key-refresh.js";
import type { Tenant } from "../config/tenant.js";
import type { Queryable } from "../db/queryable.js";
import { settingsOf, type TenantRow, tenantsChangedSince } from "../records/tenants.js";
import { PosternError } from "../util/errors.js";
import { pause, SECOND } from "../util/time.js";
import { tenantCore } from "./tenant-core.js";

/** How long a process may go on with a tenant's old settings. */
const FRESH_FOR_MS = SECOND;

interface Entry {
  row: TenantRow;
  tenant?: Tenant;
  core?: Promise<Core>;
}

export const noSuchTenant = (id: string): PosternError =>
  new PosternError("not_found", `There is no tenant "${id}". Create it with putTenant.`);

export class TenantDirectory implements Tenants {
  readonly #installation: () => Core;
  readonly #byNumber = new Map<number, Entry>();
  readonly #byId = new Map<string, Entry>();
  readonly #withProviders = new Set<Entry>();
  readonly #closing = new Set<Promise<void>>();
  #closed = new AbortController();
  #version = 0;
  #readAt = Number.NEGATIVE_INFINITY;

  /** The installation's own Core has this directory, so it is asked for only once both exist. */
  constructor(installation: () => Core) {
    this.#installation = installation;
  }

  async named(id: string, db?: Queryable): Promise<Core> {
    if (!this.#byId.has(id) || this.#isStale()) await this.#read(db);
    const entry = this.#byId.get(id);
    if (!entry) throw noSuchTenant(id);
    return this.#coreOf(entry);
  }

  async numbered(numbers: Iterable<number>, db?: Queryable): Promise<Map<number, Core>> {
    const cores = new Map<number, Core>();
    for (const number of new Set(numbers)) {
      if (number !== 0 && (!this.#byNumber.has(number) || this.#isStale())) await this.#read(db);
      const entry = this.#byNumber.get(number);
      if (number !== 0 && !entry) throw noSuchTenant(`number ${number}`);
      cores.set(number, entry ? await this.#coreOf(entry) : this.#installation());
    }
    return cores;
  }

  async all(db?: Queryable): Promise<Tenant[]> {
    if (this.#isStale()) await this.#read(db);
    return [...this.#byId.values()].map((entry) => this.#tenantOf(entry));
  }

  async exist(db?: Queryable): Promise<boolean> {
    if (this.#version === 0 && this.#isStale()) await this.#read(db);
    return this.#version > 0;
  }

  withProviders(): Promise<Core[]> {
    return Promise.all([...this.#withProviders].map((entry) => this.#coreOf(entry)));
  }

  async refresh(version?: number): Promise<void> {
    if (version === this.#version) this.#readAt = this.#installation().now();
    else if (version !== undefined && version < this.#version) await this.#startOver();
    else await this.#read();
  }

  async close(): Promise<void> {
    for (const entry of this.#withProviders) this.#release(entry);
    this.#closed.abort();
    await Promise.all(this.#closing);
    this.#closed = new AbortController();
  }

  #isStale(): boolean {
    return Math.abs(this.#installation().now() - this.#readAt) >= FRESH_FOR_MS;
  }

  async #read(db: Queryable = this.#installation().db): Promise<void> {
    const startedAt = this.#installation().now();
    const rows = await tenantsChangedSince(db, this.#version);
    // Their settings may be encrypted with a new key, and are decrypted only once.
    if (rows.length > 0) await learnNewKeys(this.#installation(), db);
    this.#learn(rows);
    this.#readAt = startedAt;
  }

  #learn(rows: readonly TenantRow[]): void {
    for (const row of rows) {
      // Another read may have ended meanwhile.
      if (row.version <= this.#version) continue;
      this.#version = row.version;
      this.#forget(row.number);
      const entry = { row };
      this.#byNumber.set(row.number, entry);
      if (!row.removed) this.#byId.set(row.id, entry);
      if (row.hasProviders) this.#withProviders.add(entry);
    }
  }

  /**
   * For a version below the known one. Usually a tenant has changed since that version was read, so the rows are compared.
   * But the database may also have been restored, and have lost tenants.
   */
  async #startOver(): Promise<void> {
    const { db } = this.#installation();
    if ((await tenantsChangedSince(db, this.#version - 1)).length > 0) return this.#read();
    // The rows are read before any is forgotten, so that no other call finds the directory empty.
    const rows = await tenantsChangedSince(db, 0);
    for (const number of [...this.#byNumber.keys()]) this.#forget(number);
    this.#version = 0;
    this.#learn(rows);
  }

  #forget(number: number): void {
    const entry = this.#byNumber.get(number);
    if (!entry) return;
    this.#byNumber.delete(number);
    if (this.#byId.get(entry.row.id) === entry) this.#byId.delete(entry.row.id);
    if (this.#withProviders.delete(entry)) this.#release(entry);
  }

  /** Closes a tenant's providers, once the calls that are under way have had their time. */
  #release(entry: Entry): void {
    const closeAll = async (core: Core): Promise<void> => {
      for (const { adapter, timeout } of ownProvidersOf(core).values()) {
        if (adapter.close) await pause(2 * timeout, this.#closed.signal);
        await adapter.close?.();
      }
    };
    const closing = Promise.allSettled([entry.core?.then(closeAll)]).then(() => void this.#closing.delete(closing));
    this.#closing.add(closing);
    entry.core = undefined;
  }

  /** A tenant whose settings cannot be read is treated as removed, which holds its mail. */
  #tenantOf(entry: Entry): Tenant {
    const { number, id, removed } = entry.row;
    if (!entry.tenant) {
      const settings = settingsOf(this.#installation().keys, entry.row);
      entry.tenant = { number, id, removed: removed || !settings, settings: settings ?? {} };
    }
    return entry.tenant;
  }

  #coreOf(entry: Entry): Promise<Core> {
    entry.core ??= tenantCore(this.#installation(), this.#tenantOf(entry));
    return entry.core;
  }
}
