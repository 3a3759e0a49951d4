// The worker. It starts each task when it is due, and never runs two copies of a task at once.

import { setMaxListeners } from "node:events";
import type { Core } from "../config/core.js";
import { refreshKeys } from "../config/key-refresh.js";
import { isFrozen } from "../policy/origin.js";
import { safeDescription } from "../util/log.js";
import { backoffMs, MINUTE, pause, SECOND, within } from "../util/time.js";
import { type DueTimes, readDueTimes } from "./due-times.js";
import { newServersTask, originTasks, rewindTask } from "./origin-tasks.js";
import type { RewindWatch } from "./rewind-watch.js";
import { Dispatchers } from "./sending-tasks.js";
import { TaskQueue } from "./task-queue.js";
import { outboxTasks, pollingTasks, type Task, upkeepTasks } from "./tasks.js";

const IDLE_CHECK_MS = 250;
const EAGER_CHECK_MS = 5;
/** Time for a slow transaction to commit what it has enqueued, and for the alerts to be looked at again. */
const IDLE_AFTER_MS = 2 * MINUTE;
const TENANT_TASKS_AT_ONCE = 8;
/** One connection seals several times as fast as a process can send. */
const LEDGER_TASKS_AT_ONCE = 2;

export const WORKER_ROLES = ["send", "poll"] as const;
export type WorkerRole = (typeof WORKER_ROLES)[number];

export class Worker {
  readonly #core: Core;
  readonly #rewinds: RewindWatch;
  readonly #stop = new AbortController();
  readonly #dispatchers: Dispatchers;
  readonly #running = new Map<string, Promise<void>>();
  readonly #restingUntil = new Map<string, number>();
  readonly #queues = { tenants: new TaskQueue(TENANT_TASKS_AT_ONCE), ledger: new TaskQueue(LEDGER_TASKS_AT_ONCE) };
  readonly #catchingUp = new Set<string>();
  #wokenAt = Number.NEGATIVE_INFINITY;
  /** When this process last had mail or events to deal with. */
  #activeAt: number;
  /** Work may have been added since the last query for the due times began. */
  #hasNews = false;
  #endRest: (() => void) | undefined;
  #failure: unknown;

  constructor(core: Core, rewinds: RewindWatch) {
    this.#core = core;
    this.#rewinds = rewinds;
    this.#activeAt = core.now();
    setMaxListeners(0, this.stopping);
    this.#dispatchers = new Dispatchers(core, this.stopping);
  }

  get stopping(): AbortSignal {
    return this.#stop.signal;
  }

  /** We cannot see the caller's commit, so after an enqueue we look for work often at first, then less often. */
  wake(): void {
    this.#wokenAt = performance.now();
    this.#activeAt = this.#core.now();
    this.#noteNews();
  }

  /** No new work starts. `serve` and `drain` return once what is running has ended. */
  stop(): void {
    this.#stop.abort();
    this.#noteNews();
  }

  /** Until `polls` have ended, the provider gets only security mail, so that the gate sees what its feeds have to say. */
  sendAfter(provider: string, polls: Promise<unknown>): void {
    const name = `first polls ${provider}`;
    this.#catchingUp.add(provider);
    const ended = Promise.allSettled([polls]).then(() => {
      this.#catchingUp.delete(provider);
      this.#running.delete(name);
      this.#noteNews();
    });
    this.#running.set(name, ended);
  }

  /** Works until stopped, through any failure. */
  async serve(roles: readonly WorkerRole[]): Promise<void> {
    for (let failures = 0; !this.stopping.aborted; ) {
      try {
        const nextDueMs = await this.#startDueTasks(roles, false);
        failures = 0;
        const sinceWakeMs = performance.now() - this.#wokenAt;
        await this.#rest(Math.min(nextDueMs, this.#idleWaitMs() ?? Math.min(sinceWakeMs / 8, IDLE_CHECK_MS)));
      } catch (error) {
        this.#core.log.error({ error: safeDescription(error) }, "the worker cannot read the queue");
        await pause(backoffMs(++failures, IDLE_CHECK_MS, 5 * SECOND), this.stopping);
      }
    }
    await Promise.all(this.#running.values());
  }

  /**
   * Works, without polling, until nothing is due or it is stopped. A task that fails is not tried again, and the others go
   * on, so that one tenant's trouble holds up no other mail. The first failure is thrown at the end.
   */
  async drain(): Promise<void> {
    try {
      while (!this.stopping.aborted) {
        const nextDueMs = await this.#startDueTasks(["send"], true);
        if (this.#running.size === 0 && !this.#hasNews) break;
        await this.#rest(Math.min(nextDueMs, IDLE_CHECK_MS));
      }
    } finally {
      this.stop();
      await Promise.all(this.#running.values());
    }
    if (this.#failure) throw this.#failure;
  }

  /** The configured `idleWait`, once nothing has happened for a while. It lets a database scale to zero. */
  #idleWaitMs(): number | undefined {
    const { now, settings } = this.#core;
    return now() - this.#activeAt > IDLE_AFTER_MS ? settings.idleWait : undefined;
  }

  #noteNews(): void {
    this.#hasNews = true;
    this.#endRest?.();
  }

  /** It always waits at least a short while, so that many enqueues share one query for the due times. */
  async #rest(ms: number): Promise<void> {
    await pause(EAGER_CHECK_MS);
    const restMs = ms - EAGER_CHECK_MS;
    if (this.#hasNews || restMs <= 0) return;
    const news = new Promise<void>((resolve) => {
      this.#endRest = resolve;
    });
    await within(restMs, news, undefined);
  }

  #tasks(due: DueTimes, roles: readonly WorkerRole[], draining: boolean): Task[] {
    const core = this.#core;
    if (this.#rewinds.hasGoneBack(due)) return [rewindTask(core, due.conditions)];
    if (isFrozen(due.conditions)) return originTasks(core, due.conditions);
    const newServers = newServersTask(core, due);
    if (newServers) return [newServers];
    const tasks = [
      ...(roles.includes("send")
        ? [...this.#dispatchers.tasks(due, this.#catchingUp), ...outboxTasks(core, due, this.stopping)]
        : []),
      ...(roles.includes("poll") ? pollingTasks(due, this.stopping) : []),
    ];
    const busy = this.#running.size > 0 || tasks.some(({ dueAt }) => dueAt != null && dueAt <= due.conditions.now);
    tasks.push(...upkeepTasks(core, due, draining && !busy, this.stopping));
    return tasks;
  }

  /** Starts what is due, and returns the time until the next task that is not. */
  async #startDueTasks(roles: readonly WorkerRole[], draining: boolean): Promise<number> {
    const core = this.#core;
    this.#hasNews = false;
    await refreshKeys(core);
    const due = await readDueTimes(core);
    const tasks = this.#tasks(due, roles, draining);
    // No task has a due time for a probe that lies ahead, so the next probe's time is taken into account here.
    if (due.cells.some(({ held }) => held.length > 0) && due.conditions.circuits?.length) this.#activeAt = core.now();
    const idle = this.#idleWaitMs() !== undefined;
    let nextDueMs = Number.POSITIVE_INFINITY;
    for (const task of tasks) {
      const dueInMs = (task.dueAt ?? Number.POSITIVE_INFINITY) - due.conditions.now;
      if (dueInMs <= 0 && !this.stopping.aborted) this.#start(task, draining);
      if (dueInMs <= 0 && !task.periodic) this.#activeAt = core.now();
      if (dueInMs > 0 && !(idle && task.periodic === "when awake")) nextDueMs = Math.min(nextDueMs, dueInMs);
    }
    return nextDueMs;
  }

  #start({ name, run, onDue, takesTurnsWith, leavesNothingUrgent, spacingMs = 0 }: Task, draining: boolean): void {
    onDue?.();
    const core = this.#core;
    if (this.#running.has(name) || (this.#restingUntil.get(name) ?? 0) > core.now()) return;
    if (spacingMs > 0) this.#restingUntil.set(name, core.now() + spacingMs);
    else this.#restingUntil.delete(name);
    const queue = takesTurnsWith && this.#queues[takesTurnsWith];
    const ended = (queue ? queue.run(async () => this.stopping.aborted || run()) : run())
      .catch((error) => {
        this.#failure ??= error;
        this.#restingUntil.set(name, draining ? Number.POSITIVE_INFINITY : core.now() + SECOND);
        core.log.error(
          { task: name, error: safeDescription(error) },
          "background work failed, and will be tried again",
        );
      })
      .then(() => {
        this.#running.delete(name);
        // What it did may have made more work due. Asking costs a read of every cell, so a task leaves that to a later one
        // if its queue is full or nothing that it did is urgent. The last task to end always asks.
        if (this.#running.size === 0 || !(queue?.isFull || leavesNothingUrgent)) this.#noteNews();
      });
    this.#running.set(name, ended);
  }
}
