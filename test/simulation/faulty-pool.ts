// A process's connections, through which every statement can fail before or after it runs, stall, or end the process.

const lost = () => Object.assign(new Error("connection lost"), { code: "ECONNRESET" });
const forever = () => new Promise(() => undefined);

/** `world` gives `fault()`, `stall()` and `moment()`. */
export function faultyPool(pool, world, process) {
  async function connect() {
    if (process.dead) await forever();
    const client = await pool.connect();
    let inTransaction = false;
    let released = false;
    const release = () => {
      if (!released) client.release();
      released = true;
    };

    async function strike(fault) {
      if (inTransaction) await client.query("ROLLBACK");
      inTransaction = false;
      if (fault !== "crash") throw lost();
      release();
      process.die();
      await forever();
    }

    async function query(statement, values) {
      const text = statement.text ?? statement;
      const { kind, after } = world.fault();
      if (kind && kind !== "stall" && !after) await strike(kind);
      if (text.startsWith("BEGIN")) {
        inTransaction = true;
        process.began = world.moment();
      }
      const result = await client.query(statement, values);
      if (/(COMMIT|ROLLBACK)$/.test(text)) inTransaction = false;
      // Others can act only while this process holds no locks.
      if (kind === "stall" && !inTransaction) await world.stall();
      else if (kind && kind !== "stall") await strike(kind);
      return result;
    }

    return { query, release, on: () => undefined, off: () => undefined };
  }
  return { connect, totalCount: 0 };
}
