// Which of a stream's providers a message can go through now.

import { MINUTE } from "../util/time.js";
import { type CircuitCause, openCircuits, takesProbeMessage } from "./circuits.js";
import type { Conditions } from "./conditions.js";
import { lastInterruptionAt } from "./origin.js";
import type { StreamClass } from "./vocabulary.js";

export interface Route {
  name: string;
  /** The feeds that must be fresh for mail to go. */
  feeds: readonly string[];
  /** The other feeds, if only they can show that the provider had a message which met no failure. */
  tracingFeeds?: readonly string[];
  staleAfter: number;
}

export interface RoutedStream {
  class: StreamClass;
  routes: readonly [Route, ...Route[]];
  onStale: "hold" | "send";
}

export interface RouteInput {
  stream: RoutedStream;
  conditions: Conditions;
  /** The provider to try first, if not the stream's first. */
  prefer?: string;
  /** Another provider has just failed to take the message, so that one's fresher feed is no reason to go back to it. */
  failedOver?: boolean;
  /** The key of the From address. Without it, no sender's circuit applies. */
  sender?: string;
  /** Whether this message may be the probe of an open circuit. Default: true. */
  mayProbe?: boolean;
}

type RouteChoice =
  | { verdict: "send"; provider: string; reason?: "degraded" }
  | { verdict: "hold"; reason: "stale" | CircuitCause; eventId?: undefined };

/** The time up to which all of a provider's outcomes are known. A provider with no feed is never behind. */
export function readUpTo(route: Route, { now, readTo }: Conditions): number {
  return Math.min(now, ...route.feeds.map((feed) => readTo?.[`${route.name}/${feed}`] ?? 0));
}

export const isStale = (route: Route, conditions: Conditions): boolean =>
  conditions.now - readUpTo(route, conditions) > route.staleAfter;

const TRACING_WAIT_MS = 2 * MINUTE;

/**
 * Whether a feed has yet to say what was sent before the database's last interruption. A feed that fails is waited for
 * only until its provider is stale, so that one dead feed does not keep mail from the stream's other providers.
 */
export function awaitsFeeds(routes: readonly Route[], conditions: Conditions): boolean {
  const { now, readTo, origin } = conditions;
  const since = lastInterruptionAt(conditions);
  return routes.some((route) => {
    const isUnread = (feed: string): boolean => (readTo?.[`${route.name}/${feed}`] ?? 0) < since;
    const works = (feed: string): boolean => !origin?.failingFeeds?.includes(`${route.name}/${feed}`);
    const tracing = now - since < TRACING_WAIT_MS ? (route.tracingFeeds ?? []) : [];
    const awaited = [
      ...route.feeds.filter((feed) => works(feed) || !isStale(route, conditions)),
      ...tracing.filter(works),
    ];
    return awaited.some(isUnread);
  });
}

/** The first fresh route that no open circuit holds, starting from the preferred one. */
export function chooseRoute(input: RouteInput): RouteChoice {
  const { stream, conditions, prefer, failedOver, sender, mayProbe = true } = input;
  const start = Math.max(
    0,
    stream.routes.findIndex(({ name }) => name === prefer),
  );
  const routes = [...stream.routes.slice(start), ...stream.routes.slice(0, start)];
  const obstacles = routes
    .flatMap(({ name }) => openCircuits(conditions.circuits, name, sender))
    .filter((circuit) => !(mayProbe && takesProbeMessage(circuit, conditions.now)));
  const working = routes.filter(({ name }) => !obstacles.some(({ provider }) => provider === name));
  const passable = (some: Route[]): RouteChoice | undefined => {
    const [first] = some;
    const evenIfStale = first && stream.onStale === "send" ? first : undefined;
    const candidates = evenIfStale && failedOver && evenIfStale.name === prefer ? [evenIfStale] : some;
    const fresh = candidates.find((route) => !isStale(route, conditions));
    if (fresh) return { verdict: "send", provider: fresh.name };
    return evenIfStale && { verdict: "send", provider: evenIfStale.name, reason: "degraded" };
  };
  // Someone is waiting for security mail, so it gets its own try when every route is in trouble.
  const choice = passable(working) ?? (stream.class === "security" ? passable(routes) : undefined);
  if (choice) return choice;
  // A refused sender is named first, because only mail held for that reason is released sender by sender.
  const decisive =
    obstacles.find((circuit) => circuit.sender !== "") ?? (working.length === 0 ? obstacles[0] : undefined);
  return { verdict: "hold", reason: decisive && stream.class !== "security" ? decisive.cause : "stale" };
}
