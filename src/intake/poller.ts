// The poll lane: reads one feed page by page, under a lease and within a budget.
import { z } from "zod";
import type { Core } from "../config/core.js";
import { refreshKeys } from "../config/key-refresh.js";
import type { ConfiguredProvider } from "../config/resolve.js";
import type { FeedProblem } from "../providers/contract.js";
import { advanceCursor, cursorOf, type FeedLease, releaseLease, takeLease } from "../records/providers/feeds.js";
import { PosternError } from "../util/errors.js";
import { backoffMs, pause, SECOND } from "../util/time.js";
import { asFeedError, type FeedSource, isFeedError, type ReadPage, readFeedPage } from "./feed-page.js";
import { type IngestNeeds, ingestOne } from "./ingest.js";
import { excusedRestMs, restAfterFailureMs, restAfterPassMs } from "./poll-schedule.js";
import { type Prepared, prepareReceived } from "./prepare.js";

export type PollNeeds = IngestNeeds & Pick<Core, "db" | "log" | "now" | "tally">;

export const pollReport = z.object({
  provider: z.string(),
  feed: z.string(),
  advisory: z.boolean().describe("An extra feed, whose failure holds no mail."),
  pages: z.int(),
  stored: z.int(),
  duplicates: z.int(),
  quarantined: z.int(),
  complete: z.boolean().describe("Whether the feed was read to its end."),
  resumesInMs: z.int().optional().describe("How long an unfinished feed rests, to stay within its provider's limits."),
  problem: z.custom<FeedProblem>().optional(),
  detail: z.string().optional(),
});
export type PollReport = z.output<typeof pollReport>;

export const emptyReport = ({ provider, feed }: FeedSource): PollReport => ({
  provider: provider.name,
  feed: feed.name,
  advisory: feed.advisory ?? false,
  pages: 0,
  stored: 0,
  duplicates: 0,
  quarantined: 0,
  complete: false,
});

type Counts = Pick<PollReport, "pages" | "stored" | "duplicates" | "quarantined">;

export function addCounts(total: Counts, more: Counts): void {
  for (const count of ["pages", "stored", "duplicates", "quarantined"] as const) total[count] += more[count];
}

const PAGES_PER_RUN = 500;
const TRIES_PER_RUN = 3;
/** A longer wait gives up the lease and becomes the feed's next due time. */
const LONGEST_WAIT_MS = 3 * SECOND;
/** After this many new items in a row that cannot be read, the provider has probably changed its format. */
export const UNREADABLE_STREAK = 3;

const leaseMs = ({ timeout }: ConfiguredProvider): number => timeout + 10 * SECOND;

interface Fetched {
  page: ReadPage;
  prepared: Prepared;
  askedAt: number;
}

class PollRun {
  readonly report: PollReport;
  readonly #core: PollNeeds;
  readonly #source: FeedSource;
  readonly #stopping: AbortSignal;
  readonly #startedAt: number;
  readonly #seen = { readable: 0, unreadable: 0 };
  #lease: FeedLease;
  #ahead: Promise<Fetched> | undefined;

  constructor(core: PollNeeds, source: FeedSource, lease: FeedLease, stopping: AbortSignal) {
    this.#core = core;
    this.#source = source;
    this.#lease = lease;
    this.#stopping = stopping;
    this.#startedAt = lease.now;
    this.report = emptyReport(source);
  }

  /** Reads until the end, the budget or a failure, and returns how long the feed should then rest. */
  async read(): Promise<number> {
    const { provider, feed } = this.#source;
    let resumeAt = 0;
    for (let failures = 0; this.report.pages < PAGES_PER_RUN && !this.#stopping.aborted; ) {
      let waitMs: number;
      try {
        const { ended, pauseMs } = await this.#storeNextPage();
        if (ended) return restAfterPassMs(provider, feed, pauseMs);
        if (pauseMs > LONGEST_WAIT_MS) {
          this.report.resumesInMs = pauseMs;
          return pauseMs;
        }
        waitMs = pauseMs;
      } catch (error) {
        if (!isFeedError(error)) throw error;
        if (this.#stopping.aborted) break;
        const { problem, message, retryAfterMs = 0 } = error;
        waitMs = Math.max(retryAfterMs, backoffMs(++failures, 100, SECOND));
        const passing = problem === "unavailable" || problem === "rate-limited";
        if (!passing || failures >= TRIES_PER_RUN || waitMs > LONGEST_WAIT_MS) {
          Object.assign(this.report, { problem, detail: message });
          return Math.max(retryAfterMs, restAfterFailureMs(provider, feed, this.#lease.failures + 1));
        }
      }
      resumeAt = Date.now() + waitMs;
      if (waitMs > 0) await pause(waitMs, this.#stopping);
    }
    return Math.max(0, resumeAt - Date.now());
  }

  async #fetch(cursor: unknown): Promise<Fetched> {
    const askedAt = this.#lease.now;
    const page = await readFeedPage(this.#core, this.#source, cursor, askedAt, this.#stopping);
    const { readings, body } = page;
    const provider = this.#source.provider.name;
    return { page, askedAt, prepared: await prepareReceived(this.#core, { provider, lane: "poll", readings, body }) };
  }

  /** The next page is fetched while this one commits, unless asking for it has to wait. */
  async #nextPage(): Promise<Fetched> {
    const fetching = this.#ahead ?? this.#fetch(cursorOf(this.#core, this.#lease));
    this.#ahead = undefined;
    const fetched = await fetching;
    const { more, committed, pauseMs, cursor } = fetched.page;
    if (more && !committed && !pauseMs && this.report.pages + 1 < PAGES_PER_RUN) {
      // The cursor goes through JSON, so that the feed gets what it would get from storage.
      this.#ahead = this.#fetch(cursor && JSON.parse(JSON.stringify(cursor)));
      this.#ahead.catch(() => undefined);
    }
    return fetched;
  }

  async #storeNextPage(): Promise<{ ended: boolean; pauseMs: number }> {
    const core = this.#core;
    const { provider } = this.#source;
    const lease = this.#lease;
    const { page, prepared, askedAt } = await this.#nextPage();
    const unreadable = prepared.unreadable.filter(({ reason }) => reason === "unreadable").length;
    const readable = page.readings.length - prepared.unreadable.length;
    this.#seen.readable += readable;
    this.#seen.unreadable += unreadable;
    const newestAt = prepared.events.reduce((newest, { occurredAt }) => Math.max(newest, occurredAt ?? 0), 0);
    const upTo = Math.min(page.upTo ?? askedAt, askedAt);
    // A pass that an earlier run began has read the feed only up to the time at which it began, so a new one follows at
    // once.
    const ended = !page.more && upTo >= this.#startedAt;

    await core.db.inBackground.transaction(async (tx) => {
      const counts = await ingestOne(core, tx, prepared);
      const streak = readable > unreadable ? 0 : lease.unreadable + Math.min(unreadable, counts.quarantined);
      const understood = streak < UNREADABLE_STREAK && (this.#seen.readable > 0 || this.#seen.unreadable === 0);
      const completeAt = !page.more && understood ? upTo : undefined;
      const excusedMs = excusedRestMs(provider, page.quotaRestMs);
      const excusedUntil = completeAt && excusedMs > 0 ? askedAt + excusedMs : undefined;
      const gap = Boolean(page.gap);
      const progress = { cursor: page.cursor, unreadable: streak, gap, completeAt, excusedUntil, newestAt };
      const renewed = await advanceCursor(core, tx, lease, leaseMs(provider), progress);
      if (!renewed) throw new PosternError("wrong_state", `Another process took over polling ${lease.provider}.`);
      this.#lease = renewed;
      addCounts(this.report, { ...counts, pages: 1 });
      this.report.complete = ended && understood;
      if (ended && !understood)
        Object.assign(this.report, { problem: "unreadable", detail: "its items cannot be read" });
    });
    await page.committed?.(AbortSignal.timeout(provider.timeout)).catch((error) => Promise.reject(asFeedError(error)));
    return { ended, pauseMs: page.pauseMs ?? 0 };
  }
}

/** One run over a feed. Returns nothing if it is not due or another process is reading it. */
export async function pollFeed(
  core: PollNeeds,
  source: FeedSource,
  stopping: AbortSignal,
  force = false,
): Promise<PollReport | undefined> {
  const db = core.db.inBackground;
  const lease = await takeLease({ db }, source.provider.name, source.feed.name, leaseMs(source.provider), force);
  if (!lease) return undefined;
  const ended = new AbortController();
  const run = new PollRun(core, source, lease, AbortSignal.any([stopping, ended.signal]));
  const { report } = run;
  try {
    // A command can poll for minutes, during which another process may encrypt the cursor with a new key.
    await refreshKeys(core);
    const restMs = await run.read();
    await releaseLease({ db }, lease, restMs, report.problem);
  } catch (error) {
    // If this fails too, the lease runs out by itself.
    await releaseLease({ db }, lease, SECOND).catch(() => undefined);
    throw error;
  } finally {
    // Cancels the page that was being fetched ahead.
    ended.abort();
  }
  core.tally.add("duplicate-event", { provider: report.provider, reason: "poll" }, report.duplicates);
  if (report.problem) core.log.warn(report, "a poll failed");
  else if (report.stored > 0) core.log.info(report, "a poll found new events");
  return report;
}
