// Some providers put an address on their list of dead ones after any refusal that they call permanent, and the list does
// not give the reply. Where Postern has that reply and it spares the address, the row is removed there and lifted here.

import { classifyReply } from "../bounces/reply.js";
import { type Core, ownProvidersOf } from "../config/core.js";
import type { ConfiguredProvider } from "../config/resolve.js";
import { cellOfTenant, readCellsInUse } from "../db/cells.js";
import { databaseNow, sql } from "../db/queryable.js";
import { byTenantIndex } from "../db/scope.js";
import { factsIn } from "../policy/facts.js";
import { unlifted } from "../policy/suppression.js";
import { detailOf, type WithDetail } from "../records/events/events.js";
import { shownReasonOfFact, wholeHistoryOf } from "../records/events/facts.js";
import { lastSparingFailure } from "../records/events/searches.js";
import type { Job } from "../records/jobs.js";
import { groupBy } from "../util/collections.js";
import { allFinished } from "../util/promises.js";
import { MINUTE, SECOND, withTimeout } from "../util/time.js";
import { recordActions } from "./suppress.js";
import { unlistAt } from "./unlist.js";

/** A row that is dated this close to a failure was made for that failure. */
const SAME_FAILURE_MS = 5 * MINUTE;
const JOB_BUDGET_MS = 20 * SECOND;

/** A provider whose list Postern may change, with the Core of the tenant that owns it. */
interface List {
  owner: Core;
  provider: ConfiguredProvider;
}

interface Row {
  recipient: string;
  provider: string;
  listedAt: number;
}

type SparingFailure = Omit<Row, "listedAt"> & WithDetail & { failedAt: number };

/** The bounce rows of the last day that have not been lifted. */
const selectRows = sql<Row>`
  SELECT recipient, provider, effective_at AS "listedAt" FROM postern.facts f
   WHERE NOT lift AND ${shownReasonOfFact} = 'provider-suppressed' AND effective_at > postern.now() - interval '1 day'
     AND reason = 'bounce-permanent' AND provider = ANY ($1::text[])
     AND tenant = ANY ($2::integer[]) AND ${byTenantIndex}
     AND NOT EXISTS (SELECT FROM postern.facts later
                      WHERE later.lift AND later.recipient = f.recipient AND later.tenant = f.tenant
                        AND later.effective_at > f.effective_at)`;

/** For each row: a failure of our own mail at that time which did not end the address. */
const selectFailures = sql<SparingFailure>`
  SELECT DISTINCT ON (entry.recipient, entry.provider) entry.recipient, entry.provider, failure.*
    FROM json_to_recordset($1) AS entry(recipient uuid, provider text, "listedAt" bigint),
         LATERAL ${lastSparingFailure(sql`entry`, sql`postern.at("listedAt" - $2::bigint)`, sql`postern.at("listedAt" + $2::bigint)`)} failure`;

/** For the lists of one cell's tenants. Those of the installation, in cell 0, are about every tenant's mail. */
async function findFailures({ db }: Pick<Core, "db">, home: number, lists: readonly List[]): Promise<SparingFailure[]> {
  const rows = await db
    .within({ cell: home })
    .query(selectRows, [lists.map(({ provider }) => provider.name), lists.map(({ provider }) => provider.tenant)]);
  if (rows.length === 0) return [];
  const values = [JSON.stringify(rows), SAME_FAILURE_MS];
  const found: SparingFailure[][] = [];
  for (const cell of home === 0 ? await readCellsInUse(db) : [home])
    found.push(await db.within({ cell }).query(selectFailures, values));
  return found.flat();
}

/** A refusal for now puts nobody on such a list, so the row would be about some other mail. */
function explainsRow(diagnostic: string): boolean {
  const { recognized, kind, ambiguous, status } = classifyReply(diagnostic);
  return (
    recognized &&
    kind !== "bounce-permanent" &&
    !ambiguous &&
    !/^\s*4\d\d\b/.test(diagnostic) &&
    !status?.startsWith("4")
  );
}

/** Returns false if the provider could not be asked. */
async function correctRow({ owner: core, provider }: List, failure: SparingFailure): Promise<boolean> {
  const { address, diagnostic = "" } = detailOf(core.keys, failure);
  if (!address || !explainsRow(diagnostic)) return true;
  // The lift is dated before the facts are read, so that it cannot end a bounce that happens meanwhile.
  const occurredAt = await databaseNow(core.db);
  const history = await wholeHistoryOf(core.db, { recipient: failure.recipient, domain: null, account: null });
  const isFromThisFailure = unlifted(factsIn(history))
    .filter(({ reason }) => reason === "bounce-permanent")
    .every(
      (fact) =>
        fact.listed && fact.provider === provider.name && fact.effectiveAt >= failure.failedAt - SAME_FAILURE_MS,
    );
  if (!isFromThisFailure) return true;
  // While the provider keeps the row it drops the mail anyway, so the block stands until then.
  const { result } = await unlistAt(core, provider, address, "bounce-permanent");
  if (result !== "removed" && result !== "absent") return false;
  const note = `${provider.name} listed the address for a refusal whose reply does not say that it is dead.`;
  await recordActions(core, core.db, "operator", [
    {
      kind: "lift",
      reason: "bounce-permanent",
      identity: address,
      allTenants: provider.tenant === 0,
      occurredAt,
      actor: "the policy",
      note,
    },
  ]);
  return true;
}

/** Lists are corrected side by side, so that a provider that hangs cannot use up the others' time. */
async function correctInCell(core: Core, cell: number, lists: readonly List[], deadline: AbortSignal): Promise<void> {
  const failures = groupBy(await findFailures(core, cell, lists), ({ provider }) => provider);
  await allFinished(
    lists.map(async (list) => {
      for (const failure of failures.get(list.provider.name) ?? [])
        if (deadline.aborted || !(await correctRow(list, failure))) break;
    }),
  );
}

export const correctListRows: Job = {
  name: "list-rows",
  async run(core, _state, stopping) {
    const deadline = withTimeout(stopping, JOB_BUDGET_MS);
    const lists = [core, ...(await core.tenants.withProviders())]
      .flatMap((owner) => [...ownProvidersOf(owner).values()].map((provider) => ({ owner, provider })))
      .filter(({ provider }) => provider.adapter.unlist && provider.unlistOnLift);
    const byCell = groupBy(lists, ({ provider }) => cellOfTenant(provider.tenant));
    await allFinished([...byCell].map(([cell, own]) => correctInCell(core, cell, own, deadline)));
    return { restMs: MINUTE };
  },
};
