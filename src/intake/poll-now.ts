// An operator's poll: reads feeds to their end whether or not they are due.

import { z } from "zod";
import { feedsOf, ownProvidersOf, providerNamed } from "../config/core.js";
import { describeCopy } from "../policy/origin.js";
import { isTenantProvider, storedProviderName } from "../policy/provider-names.js";
import { recordAudit } from "../records/audit.js";
import { copyKind } from "../records/origin.js";
import { acceptGap, isThrottled } from "../records/providers/feeds.js";
import { instant, MINUTE, pause, positiveDuration } from "../util/time.js";
import { note, providerName } from "../util/validate.js";
import { type FeedSource, isFeedError } from "./feed-page.js";
import { addCounts, emptyReport, type PollNeeds, type PollReport, pollFeed, UNREADABLE_STREAK } from "./poller.js";
import { LONGEST_REST_MS, readAside } from "./read-aside.js";

const BUDGET_MS = 10 * MINUTE;
const TURN_CHECK_MS = 200;

export const pollInput = z
  .strictObject({
    provider: providerName.optional().describe("only this provider"),
    since: z
      .union([instant, positiveDuration.transform((ms) => -ms)], {
        error: 'must be an ISO time with a zone, or a duration such as "6h"',
      })
      .optional()
      .describe('read again from this time, or from this long ago, such as "6h"'),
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

async function readToEnd(core: PollNeeds, source: FeedSource, signal: AbortSignal): Promise<PollReport> {
  let total = emptyReport(source);
  while (!total.complete && !total.problem && !signal.aborted) {
    // Once under way, the feed's own pauses between pages are kept.
    const run = await pollFeed(core, source, signal, total.pages === 0);
    if (run) {
      addCounts(run, total);
      total = run;
      if ((run.resumesInMs ?? 0) > LONGEST_REST_MS) break;
    } else if (await isThrottled(core, total.provider, total.feed)) {
      return { ...total, problem: "rate-limited", detail: "the provider asked for a pause, which has not ended" };
    } else {
      await pause(TURN_CHECK_MS, signal);
    }
  }
  return total;
}

/** A feed that cannot seek is read from its start. */
async function readAgain(core: PollNeeds, source: FeedSource, since: number, signal: AbortSignal): Promise<PollReport> {
  const report = emptyReport(source);
  const cursor = source.feed.cursorAt?.(since < 0 ? core.now() + since : since);
  try {
    for await (const { counts, more } of readAside(core, source, cursor, signal)) {
      addCounts(report, { ...counts, pages: 1 });
      report.complete = !more;
    }
    return report;
  } catch (error) {
    if (!isFeedError(error)) throw error;
    return { ...report, problem: error.problem, detail: error.message };
  }
}

export async function pollNow(
  core: PollNeeds,
  input: z.output<typeof pollInput>,
  actor: string,
): Promise<{ feeds: PollReport[] }> {
  const { provider: named } = input;
  const stored = named && (isTenantProvider(named) ? named : storedProviderName(core.tenant.id, named));
  const wanted = stored && providerNamed({ providers: ownProvidersOf(core) }, stored);
  const sources = feedsOf(ownProvidersOf(core)).filter(({ provider }) => !wanted || provider === wanted);
  const copy = await copyKind(core.db);
  if (copy) {
    const detail = `${describeCopy(copy)} A copy reads no feed until "postern reconcile".`;
    return { feeds: sources.map((source) => ({ ...emptyReport(source), problem: "unavailable", detail })) };
  }
  for (const { provider, feed } of input.acceptGap ? sources : []) {
    await core.db.transaction(async (tx) => {
      const before = await acceptGap(tx, provider.name, feed.name, UNREADABLE_STREAK);
      const target = `${provider.name}/${feed.name}`;
      if (before)
        await recordAudit(core, tx, { actor, action: "accept-gap", target, detail: { ...before, note: input.note } });
    });
  }
  const { since } = input;
  const signal = AbortSignal.timeout(BUDGET_MS);
  const feeds = await Promise.all(
    sources.map((source) =>
      since === undefined ? readToEnd(core, source, signal) : readAgain(core, source, since, signal),
    ),
  );
  core.wakeup.notify();
  return { feeds };
}
