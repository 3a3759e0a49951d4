import type { Core } from "../../config/core.js";
import type { ConfiguredProvider } from "../../config/resolve.js";
import type { KnownName } from "../../config/stream-names.js";
import { OWN_SCOPE } from "../../db/cells.js";
import { BEGIN } from "../../db/connections.js";
import { type Queryable, queryOne, sql } from "../../db/queryable.js";
import type { ManyConditions } from "../../policy/conditions.js";
import { isFrozen, isWorkerInterrupted } from "../../policy/origin.js";
import { startClaim } from "../../records/messages/claims.js";
import { keepContentForFailover } from "../../records/messages/contents.js";
import { applyMoves } from "../../records/messages/moves.js";
import { redirectToNewAddress } from "../address-change.js";
import { ProbeSlots } from "../handoff/probes.js";
import { LEASE_MS, mayFailOverAfterDrop } from "../steps.js";
import { type Claim, decideOnEach, type Room, streamsOf } from "./decide.js";
import { lockDue, readSmallContents } from "./due.js";
import { claimableAt, type DueLane, takeTurns } from "./lanes.js";
import { lockRateLimit } from "./rate-limit.js";
import { setAsideRecovered } from "./recovered.js";
import { Siblings } from "./siblings.js";
import { TenantLimits } from "./tenant-limits.js";
import { nextPages, priorityCutShort, type TenantPages } from "./tenant-pages.js";

export interface Claimed {
  claims: Claim[];
  /** How many messages moved, the claimed ones included. */
  moved: number;
  /** The cell has more mail that could have been taken. */
  more: boolean;
  /** The last priority that the claim reached. */
  priority?: number;
  /** Which tenants the cell's next claim should list. */
  pages?: TenantPages;
  /** Set when the provider's rate allows no hand-off for this long. */
  providerWaitMs?: number;
  /** Set when a tenant's rate has held its mail back for this long. */
  tenantWaitMs?: number;
}

export interface ClaimRequest {
  provider: Pick<ConfiguredProvider, "name" | "rateLimit" | "timeout"> & Partial<Pick<ConfiguredProvider, "adapter">>;
  /** Default: that of the installation's own tenant. */
  cell?: number;
  /** What can be handed off now. With no room, the claim only moves aside the mail that this provider cannot take. */
  room: Room;
  securityOnly?: boolean;
  /** By stream: a number that is higher the more recently it had a turn. */
  lastServed?: ReadonlyMap<string, number>;
  pages?: TenantPages;
}

export type Claimer = Pick<Core, "db" | "keys" | "providers" | "streams" | "tenants">;

export const NO_ROOM: Room = { messages: 0, bytes: 0 };

const MOVE_ASIDE_BATCH = 500;

/** The queue's statistics are always out of date, and must not lead the planner to scan the whole table. */
const BEGIN_ON_INDEXES = sql`${BEGIN}; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off`;

const selectOutlook = sql<{
  outlook: { conditions: ManyConditions; lanes: DueLane[]; renames: KnownName[] | null };
}>`SELECT postern.outlook(CURRENT_CELL, $1, $2, $3) AS outlook`;

/** Takes the claimed messages out of the queue, and gives each its content if that is small. */
async function beginHandoffs(tx: Queryable, claims: Claim[]): Promise<void> {
  const mayBeDropped = claims.filter((each) => each.stream.class === "security" && mayFailOverAfterDrop(each));
  await keepContentForFailover(
    tx,
    mayBeDropped.map(({ id }) => id),
  );
  await startClaim(tx, claims, LEASE_MS);
  const contents = await readSmallContents(tx, claims);
  for (const each of claims) each.content = contents.get(each.contentRow);
}

async function claimIn(core: Claimer, tx: Queryable, request: ClaimRequest): Promise<Claimed> {
  const { provider, room, securityOnly, lastServed = new Map(), pages = {} } = request;
  const most = room.messages || MOVE_ASIDE_BATCH;
  const { conditions, lanes, renames } = (
    await queryOne(tx, selectOutlook, [provider.name, most, JSON.stringify(pages)])
  ).outlook;
  if (isFrozen(conditions) || isWorkerInterrupted(conditions, lanes[0]?.server))
    return { claims: [], moved: 0, more: false };
  const { now } = conditions;
  const slots = await ProbeSlots.open(tx, provider, conditions);
  const rate =
    room.messages > 0 && provider.rateLimit ? await lockRateLimit(tx, provider.name, provider.rateLimit) : undefined;
  const limit = Math.min(most, rate?.allowed ?? most);
  if (limit === 0) return { claims: [], moved: 0, more: false, providerWaitMs: rate?.waitMs };

  const claimable = lanes.filter(
    (lane) => claimableAt(core, { ...lane, provider: provider.name }, securityOnly) <= now,
  );
  const cutShort = priorityCutShort(claimable, pages);
  const dueLanes = claimable.filter(({ priority }) => priority <= (cutShort ?? priority));
  const owners = await core.tenants.numbered(
    dueLanes.map(({ tenant }) => tenant),
    tx,
  );
  // Mail that only moves aside is not held to its tenant's rate.
  const limits = await TenantLimits.lock(
    core.keys,
    tx,
    room.messages > 0 ? [...owners.values()].map(({ tenant }) => tenant) : [],
    now,
  );
  const turns = takeTurns(dueLanes, limit, lastServed, (tenant) => limits.allowanceOf(tenant));
  const locked = await lockDue(tx, provider.name, limit, turns);
  const siblings = new Siblings(core, provider.adapter?.limits?.audience);
  const gathered = await siblings.gather(tx, locked);
  const streamOf = streamsOf(owners, renames);
  const rows = await setAsideRecovered(core, tx, gathered, (row) => streamOf(row)?.stream, conditions);
  const context = { provider: provider.name, room, now, streamOf, limits, slots, siblings };
  const { claims, moves } = await decideOnEach(core, tx, rows, context);

  const redirected = moves.filter(({ reason }) => reason === "redirected").map(({ message }) => message);
  await redirectToNewAddress(core, tx, redirected);
  await applyMoves(core, tx, moves);
  await siblings.save(
    tx,
    claims,
    moves.map(({ message }) => message),
  );
  await beginHandoffs(tx, claims);
  await slots.save();
  await rate?.spend(claims.length);
  const decided = moves.length + claims.length;
  return {
    claims,
    moved: decided + gathered.length - rows.length,
    more:
      locked.length === limit ||
      cutShort !== undefined ||
      siblings.deferred ||
      decided < rows.length ||
      redirected.length > 0,
    priority: dueLanes.findLast(({ stream }) => stream === locked.at(-1)?.stream)?.priority,
    pages: nextPages(pages, dueLanes, locked, limit),
    tenantWaitMs: await limits.save(tx),
  };
}

/** Claims only as many as can be handed off now, so that no verdict is out of date by the time of its hand-off. */
export const claim = (core: Claimer, request: ClaimRequest): Promise<Claimed> =>
  core.db
    .within({ cell: request.cell ?? OWN_SCOPE.cell })
    .transaction((tx) => claimIn(core, tx, request), BEGIN_ON_INDEXES);
