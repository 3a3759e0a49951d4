// An installation with two tenants, for the tests of what keeps them apart.
import { CELLS } from "../../src/db/cells.js";
import { genericProvider, signedRequest } from "../support/generic.js";
import { harness, receipt } from "../support/harness.js";

/** Adds the row of a removed tenant, so that the next tenant's number falls in the cell of the last one. */
export const skipOtherCells = (h) =>
  h.sql(`
    INSERT INTO postern.tenants (number, version, removed_at, has_providers, id)
    SELECT max(number) + ${CELLS - 2}, max(version) + 1, postern.now(), false, '' FROM postern.tenants`);

/** With `inOneCell`, only their numbers keep the two apart. */
export async function withTenants({ inOneCell = false, ...options } = {}) {
  const h = await harness(options);
  for (const id of ["acme", "bolt"]) {
    if (inOneCell && id === "bolt") await skipOtherCells(h);
    await h.postern.putTenant({ id, name: id.toUpperCase(), streams: { receipts: { from: `billing@${id}.test` } } });
  }
  return {
    ...h,
    verdictOf: async (tenant, stream = "receipts", to = "ann@example.com", account?) =>
      (await h.postern.check({ tenant, stream, to, account })).verdict,
    queue: (tenant, count, fields = {}) =>
      h.postern.enqueueMany(
        Array.from({ length: count }, (_, n) => receipt({ tenant, to: `${tenant}${n}@example.com`, ...fields })),
      ),
    /** Sends the tenant's receipts through a fake provider of its own. */
    async giveProvider(id, settings = {}) {
      const remote = await genericProvider();
      await h.postern.putTenant({
        id,
        providers: { own: { ...remote.settings, ...settings } },
        streams: { receipts: { from: `billing@${id}.test`, provider: "own" } },
      });
      const webhook = (payload) =>
        h.postern.fetch(signedRequest(payload, { at: h.clock.now(), provider: `${id}/own` }));
      return { remote, webhook };
    },
  };
}

/** Also "next", which shares cell 1 with Acme, and a tenant in every other cell. */
export async function withNeighbours(options = {}) {
  const h = await withTenants(options);
  for (let number = 3; number < CELLS; number++) await h.postern.putTenant({ id: `filler-${number}` });
  await h.postern.putTenant({ id: "next" });
  return h;
}
