// An operator's poll: reads feeds to their end whether or not they are due.
import { z } from "zod";
import { type Core, feedsOf, providerNamed } from "../core.js";
import { sql } from "../db/queryable.js";
import { recordAudit } from "../evidence/audit.js";
import { MINUTE, pause } from "../util/time.js";
import { name, note } from "../util/validate.js";
import { isThrottled } from "./feed-lease.js";
import type { Source } from "./feed-page.js";
import { addCounts, emptyReport, type PollReport, pollFeed, UNREADABLE_STREAK } from "./poller.js";

const BUDGET_MS = 10 * MINUTE;
const TURN_CHECK_MS = 200;

export const pollInput = z
  .strictObject({
    provider: name.optional().describe("only this provider"),
    acceptGap: z
      .boolean()
      .optional()
      .describe("accept that events were lost, and go on from what the provider still has"),
    note: note.optional().describe("why the gap is accepted"),
  })
  .refine((input) => !input.acceptGap || input.note, {
    path: ["note"],
    error: "is missing; say why the gap is accepted",
  });

/** A lost cursor is set aside, into the audit trail, so that the feed is read from the oldest that the provider has. */
const acceptGap = sql<{ cursor: string | null; gapSince: number | null }>`
  UPDATE postern.feeds feed
     SET gap_since = NULL, unreadable = 0, problem = NULL, fence = feed.fence + 1, leased_until = NULL,
         cursor = CASE WHEN feed.problem IS DISTINCT FROM 'cursor-lost' THEN feed.cursor END
    FROM postern.feeds earlier
   WHERE (feed.provider, feed.name) = ($1, $2) AND (earlier.provider, earlier.name) = ($1, $2)
     AND (feed.gap_since IS NOT NULL OR feed.unreadable >= $3)
  RETURNING encode(earlier.cursor, 'base64') AS cursor, earlier.gap_since AS "gapSince"`;

async function readToEnd(core: Core, source: Source, signal: AbortSignal): Promise<PollReport> {
  let total = emptyReport(source);
  while (!total.complete && !total.problem && !signal.aborted) {
    // Once under way, the feed's own pauses between pages are kept.
    const run = await pollFeed(core, source, signal, total.pages === 0);
    if (run) {
      addCounts(run, total);
      total = run;
    } else if (await isThrottled(core, total.provider, total.feed)) {
      return { ...total, problem: "rate-limited", detail: "the provider asked for a pause, which has not ended" };
    } else {
      await pause(TURN_CHECK_MS, signal);
    }
  }
  return total;
}

export async function pollNow(
  core: Core,
  input: z.output<typeof pollInput>,
  actor: string,
): Promise<{ feeds: PollReport[] }> {
  const wanted = input.provider && providerNamed(core, input.provider);
  const sources = feedsOf(core.providers).filter(({ provider }) => !wanted || provider === wanted);
  for (const { provider, feed } of input.acceptGap ? sources : []) {
    await core.db.transaction(async (tx) => {
      const [before] = await tx.query(acceptGap, [provider.name, feed.name, UNREADABLE_STREAK]);
      const target = `${provider.name}/${feed.name}`;
      if (before)
        await recordAudit(core, tx, { actor, action: "accept-gap", target, detail: { ...before, note: input.note } });
    });
  }
  const signal = AbortSignal.timeout(BUDGET_MS);
  const feeds = await Promise.all(sources.map((source) => readToEnd(core, source, signal)));
  core.wake();
  return { feeds };
}
