// What a team would write for the outbox, on the two usual job queues, each set up as its docs advise for speed.
import { Logger, makeWorkerUtils, run } from "graphile-worker";
import { PgBoss } from "pg-boss";

const IN_FLIGHT = 256;

const TABLES = `
  CREATE TABLE suppressions (recipient text PRIMARY KEY, reason text NOT NULL);
  CREATE TABLE attempts (job_id text NOT NULL, at timestamptz NOT NULL DEFAULT now(), provider_id text, PRIMARY KEY (job_id, at))`;

async function startBoss({ url, pool, atEnd }) {
  await pool.query(TABLES);
  const boss = await new PgBoss({ connectionString: url }).start();
  atEnd(() => boss.stop());
  await boss.createQueue("mail");
  return boss;
}

/** Each of these fills its queue, and returns the function that drains it. */
export async function pgBossDrain(stage, mails, send, workers) {
  const { pool, until } = stage;
  const boss = await startBoss(stage);
  for (let start = 0; start < mails.length; start += 1000)
    await boss.insert(
      "mail",
      mails.slice(start, start + 1000).map((data) => ({ data })),
    );
  return async () => {
    const options = {
      batchSize: IN_FLIGHT / workers,
      localConcurrency: workers,
      burstWhenBatchFull: true,
      pollingIntervalSeconds: 0.5,
    };
    let left = mails.length;
    await new Promise((done) =>
      boss.work("mail", options, async (jobs) => {
        const text = "SELECT recipient FROM suppressions WHERE recipient = ANY ($1)";
        const { rows } = await pool.query({ name: "check", text, values: [jobs.map(({ data }) => data.to)] });
        const blocked = new Set(rows.map(({ recipient }) => recipient));
        const allowed = jobs.filter(({ data }) => !blocked.has(data.to));
        const results = await Promise.all(allowed.map(({ id, data }) => send({ id, ...data })));
        const values = [allowed.map(({ id }) => id), results.map(({ providerId }) => providerId)];
        await pool.query({
          name: "attempts",
          text: "INSERT INTO attempts (job_id, provider_id) SELECT * FROM unnest($1::text[], $2::text[])",
          values,
        });
        left -= jobs.length;
        if (left === 0) done();
      }),
    );
    await until("NOT EXISTS (SELECT FROM pgboss.job WHERE state = 'active')");
  };
}

export async function graphileDrain({ url, pool, atEnd, until }, mails, send) {
  await pool.query(TABLES);
  const logger = new Logger(() => () => undefined);
  const utils = await makeWorkerUtils({ connectionString: url, logger });
  await utils.migrate();
  for (let start = 0; start < mails.length; start += 1000)
    await utils.addJobs(mails.slice(start, start + 1000).map((payload) => ({ identifier: "mail", payload })));
  await utils.release();
  return async () => {
    let left = mails.length;
    const finished = Promise.withResolvers();
    async function mail(data, { job }) {
      const { rowCount } = await pool.query({
        name: "check",
        text: "SELECT FROM suppressions WHERE recipient = $1",
        values: [data.to],
      });
      if (rowCount === 0) {
        const { providerId } = await send({ id: job.id, ...data });
        await pool.query({
          name: "attempt",
          text: "INSERT INTO attempts (job_id, provider_id) VALUES ($1, $2)",
          values: [job.id, providerId],
        });
      }
      if (--left === 0) finished.resolve();
    }
    const worker = {
      concurrentJobs: IN_FLIGHT,
      localQueue: { size: 500 },
      completeJobBatchDelay: 0,
      failJobBatchDelay: 0,
    };
    const runner = await run({
      connectionString: url,
      logger,
      noHandleSignals: true,
      taskList: { mail },
      preset: { worker },
    });
    atEnd(() => runner.stop());
    await finished.promise;
    await until("NOT EXISTS (SELECT FROM graphile_worker.jobs)");
  };
}

/** Returns the function that checks and queues one mail in a transaction. */
export async function pgBossEnqueue(stage) {
  const boss = await startBoss(stage);
  return async (mail, client) => {
    const { rowCount } = await client.query({
      name: "check",
      text: "SELECT FROM suppressions WHERE recipient = $1",
      values: [mail.to],
    });
    if (rowCount === 0)
      await boss.send("mail", mail, { db: { executeSql: (text, values) => client.query(text, values) } });
  };
}
