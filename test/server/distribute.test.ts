// Putting an installation on a Citus cluster, and what is particular to living there.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import pg from "pg";
import { describe, expect, onTestFinished, test } from "vitest";
import { readCluster } from "../../src/db/cluster/state.js";
import { migrationFile, SCHEMA_VERSION } from "../../src/db/migrate.js";
import { createLibrary } from "../../src/doors/library/library.js";
import { checkCluster } from "../../src/health/doctor/cluster.js";
import { openDay } from "../../src/records/partitions.js";
import { backup } from "../../src/recovery/backup.js";
import { drill } from "../../src/recovery/drill.js";
import { openCore } from "../../src/recovery/open.js";
import { restore } from "../../src/recovery/restore.js";
import { makeStaging } from "../../src/recovery/staging.js";
import { DAY } from "../../src/util/time.js";
import { livedInConfig } from "../dumps/lived-in.js";
import { known, livedInDatabase } from "../dumps/load.js";
import { nodesOf } from "../support/citus.js";
import { BIN, cli, projectWith, scratchFolder } from "../support/cli.js";
import { emptyDatabase, migratedDatabase, onCitus, query } from "../support/database.js";
import { embeddedFolder } from "../support/folder.js";
import { genericProvider } from "../support/generic.js";
import { configFor, receipt } from "../support/harness.js";
import { nameServer } from "../support/name-server.js";
import { withTenants } from "../tenants/support.js";

const LOCALLY = "SET citus.enable_ddl_propagation = off";

const projectOn = async (url) => projectWith(configFor(url, (await genericProvider()).settings));

async function begun(url) {
  const client = new pg.Client(url);
  await client.connect();
  onTestFinished(() => client.end());
  await client.query("BEGIN");
  return client;
}

async function firstWorkerOf(url) {
  const [, { host, port }] = await nodesOf(url);
  const workerUrl = Object.assign(new URL(url), { hostname: host, port });
  return { host, port, url: workerUrl.href, database: workerUrl.pathname.slice(1) };
}

const troubleIn = async (database) => (await checkCluster({ database })).filter(({ status }) => status !== "ok");

test("distribute refuses a database without Citus", async () => {
  const { code, stderr } = await cli(["distribute"], { cwd: await projectOn(await embeddedFolder()) });
  expect([code, stderr]).toEqual([1, expect.stringContaining("CREATE EXTENSION citus")]);
});

describe.runIf(onCitus)("on a cluster", () => {
  test("an empty database is distributed once its cluster is ready, and a second run repairs its routines", async () => {
    const url = await emptyDatabase();
    const cwd = await projectOn(url);
    const [coordinator, ...workers] = await nodesOf(url);
    const worker = await firstWorkerOf(url);
    const refusal = async () => (await cli(["distribute"], { cwd })).stderr;
    const add = ({ host, port }) => query(url, "SELECT citus_add_node($1, $2)", [host, port]);

    for (const { host, port } of [...workers, coordinator])
      await query(url, "SELECT citus_remove_node($1, $2)", [host, port]);
    expect(await refusal()).toContain("citus_set_coordinator_host");
    await query(url, "SELECT citus_set_coordinator_host($1, $2)", [coordinator.host, coordinator.port]);
    expect(await refusal()).toContain("citus_add_node");
    for (const each of workers) await add(each);
    for (const setting of ["synchronous_commit", "standard_conforming_strings"]) {
      await query(worker.url, `${LOCALLY}; ALTER DATABASE ${worker.database} SET ${setting} = off`);
      expect(await refusal()).toMatch(new RegExp(`Nothing was changed.*${worker.port}.*${setting}`));
      await query(worker.url, `${LOCALLY}; ALTER DATABASE ${worker.database} RESET ${setting}`);
    }
    expect(await troubleIn(url)).toMatchObject([{ check: "distribution", status: "warning" }]);

    const first = await cli(["distribute", "--json"], { cwd });
    expect(first.stderr).toMatch(/Moved 0 of (\d+) tables.*Moved \1 of \1 tables/s);
    expect(first.json().moved).toBe(true);
    expect(first.json().workers.flatMap(({ cells }) => cells)).toHaveLength(32);

    await query(url, "DROP FUNCTION postern.lock_due");
    await query(url, "ALTER FUNCTION postern.lock_due_on_worker RENAME TO lock_due");
    expect(await troubleIn(url)).toContainEqual(
      expect.objectContaining({ message: expect.stringContaining("lock_due") }),
    );
    expect((await cli(["distribute"], { cwd })).stdout).toContain("on the workers already");
    const { checks } = (await cli(["doctor", "--json", "--dns-server", await nameServer({})], { cwd })).json();
    const statusesOf = (name) => checks.filter(({ check }) => check === name).map(({ status }) => status);
    expect(["distribution", "cells", "worker", "prepared-transactions"].map(statusesOf)).toEqual([
      ["ok"],
      ["ok"],
      workers.map(() => "ok"),
      workers.map(() => "ok"),
    ]);
  });

  test("a full installation is the same after a run that is killed halfway, and after one that ends", async () => {
    const { url, aheadMs } = await livedInDatabase();
    const remote = await genericProvider();
    const config = livedInConfig(url, new URL(remote.settings.sendUrl).origin);
    const core = await openCore(config, { now: () => Date.now() + aheadMs });
    const postern = createLibrary(core);
    onTestFinished(() => postern.stop());
    await core.db.transaction(async (tx) => {
      await openDay(tx, "payloads", Math.floor(core.now() / DAY));
      // A content's day is that of its message's id, which follows the real clock.
      await openDay(tx, "contents", Math.floor(Date.now() / DAY));
    });
    const tenants = ["acme", "bolt"];
    const waiting = [];
    for (const tenant of tenants) {
      await postern.putTenant({ id: tenant, streams: { receipts: { from: `billing@${tenant}.test` } } });
      await postern.suppress({ tenant, address: "gone@example.com", note: "asked" });
      waiting.push({ tenant, id: (await postern.enqueue(receipt({ tenant }))).id });
    }
    const state = async () => ({
      verified: { ...(await postern.verify({ checkpoint: known.checkpoint.checkpoint })), unsealed: undefined },
      snapshots: await Promise.all([undefined, ...tenants].map((tenant) => postern.snapshot({ tenant }))),
      contents: await query(url, "SELECT part, count(*) FROM postern.contents GROUP BY 1 ORDER BY 1"),
    });
    const before = await state();
    expect(before).toMatchObject({ verified: { ok: true }, contents: [{ part: 0 }, { part: 1, count: "2" }] });

    // A table of the same name on a worker, not yet committed, stops the run when it comes to the queue.
    const worker = await firstWorkerOf(url);
    await query(worker.url, `${LOCALLY}; CREATE SCHEMA IF NOT EXISTS postern`);
    const obstacle = await begun(worker.url);
    await obstacle.query(`${LOCALLY}; CREATE TABLE postern.outbox ()`);
    const cwd = projectWith(config);
    const child = spawn(process.execPath, [BIN, "distribute"], { cwd, stdio: "ignore" });
    const blocked = "SELECT FROM pg_locks WHERE NOT granted AND $1 = ANY (pg_blocking_pids(pid))";
    await expect.poll(() => query(worker.url, blocked, [obstacle.processID]), { timeout: 120_000 }).toHaveLength(1);
    child.kill("SIGKILL");
    await once(child, "exit");
    await obstacle.query("ROLLBACK");
    expect([await state(), (await readCluster(core.db)).distributed]).toEqual([before, false]);

    expect((await cli(["distribute", "--json"], { cwd })).json().moved).toBe(true);
    expect(await state()).toEqual(before);
    await postern.poll();
    await postern.run();
    for (const message of waiting) expect((await postern.message(message)).state).toBe("accepted");
    expect((await postern.verify()).ok).toBe(true);
  });

  test("an enqueue commits and rolls back with the application's distributed and local tables", async () => {
    const { postern, url, sql, count } = await withTenants();
    await sql("CREATE TABLE orders (shop integer); CREATE TABLE invoices (shop integer)");
    await sql("SELECT create_distributed_table('orders', 'shop')");
    const counts = async () => [
      ...(await sql("SELECT count(*)::integer FROM orders")),
      ...(await sql("SELECT count(*)::integer FROM invoices")),
      { count: await count("outbox") },
    ];
    for (const [end, expected] of [
      ["ROLLBACK", 0],
      ["COMMIT", 2],
    ]) {
      const tx = await begun(url);
      await postern.enqueue(receipt({ tenant: "acme" }), { tx });
      await tx.query("INSERT INTO orders VALUES (1), (2); INSERT INTO invoices VALUES (1), (2)");
      await postern.enqueue(receipt({ tenant: "bolt" }), { tx });
      await tx.query(end);
      expect(await counts()).toEqual(Array(3).fill({ count: expected }));
    }

    // The coordinator refuses this commit only at its very end.
    await sql("ALTER TABLE invoices ADD UNIQUE (shop) DEFERRABLE INITIALLY DEFERRED");
    const tx = await begun(url);
    await tx.query("INSERT INTO invoices VALUES (1)");
    await postern.enqueue(receipt({ tenant: "acme" }), { tx });
    await expect(tx.query("COMMIT")).rejects.toMatchObject({ code: "23505" });
    expect(await count("outbox")).toBe(2);
  });

  test("the journal keeps the order of writing, whichever node wrote and wherever the cell has moved", async () => {
    const { postern, sql, url } = await withTenants();
    const [, ...workers] = await nodesOf(url);
    const shard = "get_shard_id_for_distribution_column('postern.journal', 1::smallint)";
    const moveTo = ({ host, port }) =>
      sql(
        `SELECT citus_move_shard_placement(shardid, nodename, nodeport, $1, $2, 'block_writes') FROM pg_dist_shard_placement
          WHERE shardid = ${shard} AND (nodename, nodeport) <> ($1, $2)`,
        [host, port],
      );
    const [home] = await sql(
      `SELECT nodename AS host, nodeport AS port FROM pg_dist_shard_placement WHERE shardid = ${shard}`,
    );
    onTestFinished(() => moveTo(home));
    for (const worker of [workers[1], workers[0]]) {
      await moveTo(worker);
      await postern.enqueue(receipt({ tenant: "acme" }));
      await postern.record({ tenant: "acme", ref: "order:1", milestone: "available" });
    }
    const notes = await sql("SELECT id, source FROM postern.journal WHERE cell = 1 AND source <> 'audit' ORDER BY id");
    expect(notes.map(({ source }) => source)).toEqual(["messages", "milestones", "messages", "milestones"]);
    expect(notes.every(({ id }) => Number.isSafeInteger(Number(id)))).toBe(true);
    expect((await postern.verify()).ok).toBe(true);
  });

  test("a backup goes into one server and into another cluster, which can become staging", async () => {
    const h = await withTenants();
    for (const tenant of [undefined, "acme", "bolt"]) {
      await h.postern.enqueue(receipt({ tenant, ref: "a\\b@" }));
      await h.postern.suppress({ tenant, address: "gone@example.com", note: "asked" });
      await h.queue(tenant, 3);
    }
    const file = join(scratchFolder(), "backup");
    await backup(h.core, file, "ops");
    expect((await drill(h.settings, file, undefined)).ok).toBe(true);

    const database = await migratedDatabase();
    await restore({ ...h.settings, database }, file, "ops");
    const { postern, core } = await h.open({ database });
    expect((await readCluster(core.db)).distributed).toBe(true);
    expect(await postern.snapshot()).toEqual(await h.postern.snapshot());
    expect((await postern.verify()).ok).toBe(true);

    const staging = { database, environment: "staging", keys: [Buffer.alloc(32, 9).toString("base64")] };
    expect((await makeStaging({ ...h.settings, ...staging }, "ops")).cancelled).toBeGreaterThanOrEqual(3);
    expect((await (await h.open(staging)).postern.verify()).ok).toBe(true);
    expect(await query(database, "SELECT ref FROM postern.messages WHERE ref LIKE '%@%'")).toEqual([]);
  });

  test("a role that gets its rights after the distribution can send, erase, prune and back up", async () => {
    const h = await withTenants();
    const username = `postern_${randomUUID().slice(0, 8)}`;
    await h.sql(`CREATE ROLE ${username} LOGIN`);
    onTestFinished(() => h.sql(`DROP OWNED BY ${username}; DROP ROLE ${username}`));
    await h.sql(migrationFile(SCHEMA_VERSION, username));
    const database = Object.assign(new URL(h.url), { username }).href;
    const { postern, core } = await h.open({ database });
    await postern.enqueue(receipt({ tenant: "bolt" }));
    await postern.run();
    expect(await postern.erase({ tenant: "bolt", address: "ann@example.com" })).toMatchObject({ contents: 1 });
    await h.clock.advance("8y");
    expect((await postern.prune()).pruned).toMatchObject({ messages: 1 });
    await backup(core, join(scratchFolder(), "backup"), "ops");
    const rewrite = query(database, "SET postern.amending = on; UPDATE postern.policies SET rules = '{}'");
    await expect(rewrite).rejects.toThrow(/append-only/);
    expect((await postern.verify()).ok).toBe(true);
    expect((await troubleIn(database)).filter(({ check }) => check !== "durability")).toEqual([]);
  });
});
