import { onTestFinished, vi } from "vitest";

/** A promise that the test settles when it chooses. */
export function deferred() {
  const pending = {};
  pending.promise = new Promise((resolve) => {
    pending.resolve = resolve;
  });
  return pending;
}

/**
 * A time limit that ends when the test calls `expire`. A short real one could end before the work that it is meant to cut
 * off has begun. Give `setting` to the code under test, whose timers are then known by their unusual length.
 */
export function manualTimeout() {
  const lengthMs = 117_001;
  const running = [];
  const realSetTimeout = globalThis.setTimeout;
  const spy = vi.spyOn(globalThis, "setTimeout").mockImplementation((callback, ms, ...args) => {
    const timer = realSetTimeout(callback, ms, ...args);
    if (ms === lengthMs) running.push({ timer, end: () => callback(...args) });
    return timer;
  });
  onTestFinished(() => spy.mockRestore());
  return {
    setting: `${lengthMs}ms`,
    countRunning: () => running.length,
    /** Ends the oldest timers, and by default all of them. */
    expire(count = running.length) {
      for (const { timer, end } of running.splice(0, count)) {
        clearTimeout(timer);
        end();
      }
    },
  };
}
