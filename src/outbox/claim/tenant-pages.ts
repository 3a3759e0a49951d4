// A claim lists the tenants that have mail due a page at a time, and the cell's next claim goes on where it ended.

import { groupBy } from "../../util/collections.js";
import type { DueLane } from "./lanes.js";

interface TenantPage {
  /** The tenant that had the stream's last turn. */
  after: number;
  /** Without it, the page has a tenant for each message that the claim may take. */
  size?: number;
}

/** By stream. */
export type TenantPages = Record<string, TenantPage>;

/** Listing a tenant costs a step through the queue's index, so a page is only a little longer than the last claim needed. */
const pageSizeFor = (tenantsServed: number): number => Math.ceil(tenantsServed * 1.25) + 4;

/**
 * The most urgent priority at which a short page may have left tenants out. The claim must take nothing less urgent,
 * and another claim must follow it.
 */
export function priorityCutShort(lanes: readonly DueLane[], pages: TenantPages): number | undefined {
  const priorities = [...groupBy(lanes, ({ stream }) => stream)].flatMap(([stream, own]) =>
    own.length >= (pages[stream]?.size ?? Number.POSITIVE_INFINITY) ? own.map(({ priority }) => priority) : [],
  );
  return priorities.length > 0 ? Math.min(...priorities) : undefined;
}

/**
 * After a full claim, each stream goes on after the last tenant served. Otherwise it goes on after all that were listed,
 * and no page is short any longer.
 */
export function nextPages(
  pages: TenantPages,
  lanes: readonly DueLane[],
  taken: readonly Pick<DueLane, "stream" | "tenant">[],
  limit: number,
): TenantPages {
  const isFull = taken.length >= limit;
  const served = new Set(taken.map(({ stream, tenant }) => `${stream} ${tenant}`));
  const reached = isFull ? lanes.filter(({ stream, tenant }) => served.has(`${stream} ${tenant}`)) : lanes;
  return Object.fromEntries([
    ...Object.entries(pages).map(([stream, { after }]) => [stream, { after }]),
    ...[...groupBy(reached, ({ stream }) => stream)].map(([stream, own]) => [
      stream,
      { after: own.at(-1)?.tenant, size: isFull ? pageSizeFor(own.length) : undefined },
    ]),
  ]);
}
