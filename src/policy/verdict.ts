import type { Fact } from "./facts.js";
import type { Policy } from "./rules.js";
import { type Line, type Stop, type Subject, stopsFor } from "./suppression.js";

/** The state of the installation at one moment of the database's clock. */
export interface Conditions {
  now: number;
  /** By "provider/feed": the time up to which the feed has been read. */
  readTo: Record<string, number | null> | null;
  /** By provider, while it refuses our account: when a message may try again. */
  probeAt: Record<string, number> | null;
}

export interface Route {
  name: string;
  /** The feeds that must be fresh for mail to go. */
  feeds: readonly string[];
  staleAfter: number;
}

export interface GatedStream extends Line {
  routes: readonly [Route, ...Route[]];
  onStale: "hold" | "send";
}

export interface GateInput {
  policy: Policy;
  stream: GatedStream;
  subject: Subject;
  facts: readonly Fact[];
  conditions: Conditions;
  /** False for an address outside `allowRecipients`. */
  allowed: boolean;
  /** The provider to try first, if not the stream's first. */
  prefer?: string;
}

export type HoldReason = "stale" | "provider-fault";

export type Verdict =
  | { verdict: "send"; provider: string; reason?: "degraded" }
  | {
      verdict: "block" | "hold";
      reason: Stop["reason"] | HoldReason | "not-allowed";
      eventId?: string;
      until?: number | null;
    };

/** The time up to which all of a provider's outcomes are known. A provider with no feed is never behind. */
export function readUpTo(route: Route, { now, readTo }: Conditions): number {
  return Math.min(now, ...route.feeds.map((feed) => readTo?.[`${route.name}/${feed}`] ?? 0));
}

export const isStale = (route: Route, conditions: Conditions): boolean =>
  conditions.now - readUpTo(route, conditions) > route.staleAfter;

function chooseRoute({ stream, conditions, prefer }: GateInput): Verdict {
  const start = Math.max(
    0,
    stream.routes.findIndex(({ name }) => name === prefer),
  );
  const working = [...stream.routes.slice(start), ...stream.routes.slice(0, start)].filter(
    ({ name }) => !((conditions.probeAt?.[name] ?? 0) > conditions.now),
  );
  const fresh = working.find((route) => !isStale(route, conditions));
  if (fresh) return { verdict: "send", provider: fresh.name };
  const [stale] = working;
  if (!stale) return { verdict: "hold", reason: "provider-fault" };
  if (stream.onStale === "hold") return { verdict: "hold", reason: "stale" };
  return { verdict: "send", provider: stale.name, reason: "degraded" };
}

/** The gate. */
export function decide(input: GateInput): Verdict {
  if (!input.allowed) return { verdict: "block", reason: "not-allowed" };
  const { policy, facts, subject, stream, conditions } = input;
  const stop = facts.length > 0 ? stopsFor(policy, facts, subject, stream, conditions.now)[0] : undefined;
  return stop ?? chooseRoute(input);
}
