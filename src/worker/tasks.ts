// Every kind of background work but sending, and when it is due.

import type { Core } from "../config/core.js";
import { followJournal } from "../evidence/ledger/follow.js";
import { watchReputation } from "../health/breaker.js";
import { announceAlerts } from "../health/notify/alerts.js";
import { postChanges } from "../health/notify/changes.js";
import { pollFeed } from "../intake/poller.js";
import type { HeldLane } from "../outbox/claim/lanes.js";
import { moveSubmissions, retryAnyQuarantined } from "../outbox/enqueue/submissions.js";
import { reapAbandoned } from "../outbox/follow-up/abandoned.js";
import { resendAfterBounces } from "../outbox/follow-up/after-bounce.js";
import { expireWaiting, releaseFor, releaseHeld, releaseProbe } from "../outbox/follow-up/holds.js";
import { reviewUnknown } from "../outbox/follow-up/unknown-sends.js";
import { probeByCall } from "../outbox/handoff/probes.js";
import { conditionsOf } from "../policy/conditions.js";
import { changePosts } from "../records/change-posts.js";
import { type Job, runJob } from "../records/jobs.js";
import { wipeKeptContent } from "../records/messages/contents.js";
import { finishErasures } from "../retention/erase-job.js";
import { pruneJob } from "../retention/prune.js";
import { correctListRows } from "../suppression/wrong-list-rows.js";
import { groupBy } from "../util/collections.js";
import { allFinished } from "../util/promises.js";
import { SECOND } from "../util/time.js";
import type { CellDueTimes, DueTimes, TenantsDue } from "./due-times.js";
import { tidy } from "./tidy.js";

export interface Task {
  name: string;
  dueAt: number | null | undefined;
  run(): Promise<unknown>;
  /** Called whenever the task is due, even if it is running already. */
  onDue?(): void;
  /**
   * For database work that thousands of tenants may have at once, as after an outage, or that every cell's ledger may have.
   * Only a few tasks of each kind run at a time, in the order in which they fell due, so that they do not take every connection.
   */
  takesTurnsWith?: "tenants" | "ledger";
  /** What it makes due can wait for the worker's next regular check, as long as other work is running. */
  leavesNothingUrgent?: boolean;
  /** The least time between two starts. */
  spacingMs?: number;
  /**
   * For work that comes round even when nothing happens, and so does not count as activity. An idle worker wakes for
   * the first kind, and leaves the second until it is awake anyway.
   */
  periodic?: "on time" | "when awake";
}

const FOLLOW_AFTER_MS = SECOND;
const FOLLOW_AT_RECORDS = 2000;
/**
 * A cell's journal is followed after FOLLOW_AFTER_MS, or once it has FOLLOW_AT_RECORDS. With several busy cells, the time
 * is multiplied by their number and the count is divided by it, so that together they cost about what one cell would.
 * That number goes no higher than this, so that no record waits long for the ledger.
 */
const MOST_BUSY_CELLS = 5;
const PROBING_TENANTS = 3;
/** Time for a released probe to be claimed. If the gate stops it instead, another is released after this long. */
const PROBE_RELEASE_SPACING_MS = 2 * SECOND;
/** Submissions for a cell that is down stay due, and must not keep the worker spinning. */
const STUCK_SUBMISSIONS_SPACING_MS = 100;

export function pollingTasks({ feeds, providers }: DueTimes, stopping: AbortSignal): Task[] {
  return [...providers.values()].flatMap(({ owner, provider }) =>
    provider.polled.map((feed): Task => {
      const key = `${provider.name}/${feed.name}`;
      return {
        name: `poll ${key}`,
        dueAt: feeds?.[key],
        run: () => pollFeed(owner, { provider, feed }, stopping),
        periodic: "on time",
      };
    }),
  );
}

function releaseTasks({ cells, conditions, owners }: DueTimes): Task[] {
  const releases = cells.flatMap(({ held }) =>
    held.flatMap(
      (lane) => releaseFor(owners.get(lane.tenant) as Core, lane, conditionsOf(conditions, lane.tenant)) ?? [],
    ),
  );
  const ownerOf = ({ lane }: { lane: HeldLane }): Core => owners.get(lane.tenant) as Core;
  return [...groupBy(releases, ({ probes }) => probes)].flatMap(([circuit, waiting]): Task[] => {
    if (!circuit) {
      return waiting.map((release) => ({
        name: `release ${release.lane.tenant} ${release.lane.stream} ${release.lane.sender}`,
        dueAt: conditions.now,
        run: () => releaseHeld(ownerOf(release), release),
        takesTurnsWith: "tenants",
      }));
    }
    // A few tenants each offer their mail, so that one whose mail is refused cannot take every probe.
    const offering = [
      ...groupBy(
        waiting.toSorted((a, b) => a.lane.dueAt - b.lane.dueAt),
        ownerOf,
      ),
    ].slice(0, PROBING_TENANTS);
    const run = (): Promise<unknown> =>
      allFinished(offering.map(([owner, own]) => releaseProbe(owner, circuit.provider, own)));
    const name = `probe ${circuit.provider} ${circuit.sender}`;
    return [{ name, dueAt: conditions.now, run, spacingMs: PROBE_RELEASE_SPACING_MS }];
  });
}

function probeCallTasks({ conditions, providers }: DueTimes, stopping: AbortSignal): Task[] {
  return (conditions.circuits ?? []).flatMap(({ provider: name, needsCall, probeAt }): Task[] => {
    const owned = providers.get(name);
    if (!owned || !needsCall) return [];
    const run = (): Promise<void> => probeByCall({ db: owned.owner.db.inBackground }, owned.provider, stopping);
    return [{ name: `probe call ${name}`, dueAt: probeAt, run }];
  });
}

const inTurn = (task: Task): Task => ({ ...task, takesTurnsWith: "tenants" });

/** Each tenant has a task of its own, so that none waits for another's provider. */
function forEachTenant(
  { cells, owners }: DueTimes,
  name: string,
  pick: (cell: CellDueTimes) => TenantsDue,
  run: (owner: Core) => Promise<unknown>,
): Task[] {
  return cells
    .flatMap(pick)
    .map(({ tenant, dueAt }) => ({ name: `${name} ${tenant}`, dueAt, run: () => run(owners.get(tenant) as Core) }));
}

const inCell = ({ db, keys, log }: Core, cell: number): Pick<Core, "db" | "keys" | "log"> => ({
  db: db.within({ cell }),
  keys,
  log,
});

export function outboxTasks(core: Core, due: DueTimes, stopping: AbortSignal): Task[] {
  return [
    ...releaseTasks(due),
    ...probeCallTasks(due, stopping),
    {
      name: "submissions",
      dueAt: due.submitted,
      run: () => moveSubmissions(core),
      spacingMs: due.unreachable.length > 0 ? STUCK_SUBMISSIONS_SPACING_MS : 0,
    },
    ...forEachTenant(
      due,
      "review",
      ({ unknown }) => unknown,
      (owner) => reviewUnknown(owner, stopping),
    ),
    ...forEachTenant(due, "resend after bounces", ({ bounces }) => bounces, resendAfterBounces).map(inTurn),
    ...due.cells.flatMap(({ cell, leases, keptContent, expiry }) => [
      { name: `reap ${cell}`, dueAt: leases, run: () => reapAbandoned(inCell(core, cell)) },
      { name: `wipe ${cell}`, dueAt: keptContent, run: () => wipeKeptContent(inCell(core, cell).db) },
      { name: `expire ${cell}`, dueAt: expiry, run: () => expireWaiting(inCell(core, cell)) },
    ]),
  ];
}

/**
 * How many posts of changes one round of the worker starts. Those that are under way do not count, since they are no
 * longer due. So slow endpoints cannot keep other tenants' posts from starting.
 */
const POSTS_BEGUN_AT_ONCE = 16;

function changePostTasks({ cells, owners }: DueTimes, stopping: AbortSignal): Task[] {
  const tasks = cells.flatMap(({ changePosts: waiting, ledgerEnd }) =>
    waiting.flatMap(({ tenant, dueAt }) => {
      const owner = owners.get(tenant) as Core;
      const run = (): Promise<void> => runJob(owner, postChanges(ledgerEnd), stopping, changePosts);
      return owner.settings.notify.changes ? [{ name: `post changes ${tenant}`, dueAt, run }] : [];
    }),
  );
  return tasks.sort((a, b) => a.dueAt - b.dueAt).slice(0, POSTS_BEGUN_AT_ONCE);
}

const JOBS: Job[] = [watchReputation, announceAlerts, tidy, pruneJob, finishErasures, correctListRows];

/** With `eager`, the journal is followed at once. Otherwise a few notes gather for a moment, and share an entry. */
export function upkeepTasks(core: Core, due: DueTimes, eager: boolean, stopping: AbortSignal): Task[] {
  const ledgerEnd = due.cells.find(({ cell }) => cell === 0)?.ledgerEnd;
  const changes = postChanges(ledgerEnd ?? 0);
  // While the cell is down its changes cannot be read, and the job keeps its place.
  const hasNews =
    core.settings.notify.changes && ledgerEnd !== undefined && due.jobs?.[changes.name]?.idleAt !== ledgerEnd;
  const unfollowed = due.cells.filter(({ journal }) => journal !== null);
  const busyCells = Math.min(unfollowed.length, MOST_BUSY_CELLS);
  return [
    ...forEachTenant(due, "quarantine", ({ quarantine }) => quarantine, retryAnyQuarantined).map(inTurn),
    ...changePostTasks(due, stopping),
    ...unfollowed.map(({ cell, journal, noted }) => ({
      name: `ledger ${cell}`,
      dueAt:
        journal && journal + (eager || (noted ?? 0) * busyCells >= FOLLOW_AT_RECORDS ? 0 : FOLLOW_AFTER_MS * busyCells),
      run: () => followJournal(inCell(core, cell)),
      takesTurnsWith: "ledger" as const,
      leavesNothingUrgent: (noted ?? 0) < FOLLOW_AT_RECORDS,
    })),
    ...[...JOBS, ...(hasNews ? [changes] : [])].map((job) => ({
      name: job.name,
      dueAt: due.jobs?.[job.name]?.dueAt ?? 0,
      run: () => runJob(core, job, stopping),
      periodic: job === changes ? undefined : ("when awake" as const),
    })),
  ];
}
