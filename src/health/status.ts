import { z } from "zod";
import type { ConfiguredProvider } from "../config/resolve.js";
import type { Core } from "../core.js";
import { compact } from "../evidence/views.js";
import { isStale } from "../policy/verdict.js";
import { iso, isoIfSet } from "../util/time.js";
import { alert, alertsOf } from "./alerts.js";
import { takeVitals, total, type Vitals } from "./vitals.js";

const providerStatus = z.object({
  name: z.string(),
  type: z.string(),
  reconciliation: z
    .enum(["fresh", "stale", "unreconciled"])
    .describe("Unreconciled: nothing is polled, so a lost webhook stays lost."),
  webhook: z.boolean(),
  feeds: z.array(z.object({ name: z.string(), readUpTo: z.string().optional(), problem: z.string().optional() })),
  quarantined: z.int(),
  conflicts: z.int().describe("Events of the last hour that came again with other fields."),
});

const streamStatus = z.object({
  name: z.string(),
  class: z.string(),
  ready: z.int(),
  sending: z.int(),
  held: z.int(),
  unknown: z.int(),
  holds: z.record(z.string(), z.int()).describe("Held messages by reason."),
});

export const statusResult = z.object({
  at: z.string(),
  policy: z.string(),
  alerts: z.array(alert),
  providers: z.array(providerStatus),
  streams: z.array(streamStatus),
});
export type Status = z.output<typeof statusResult>;

function showProvider(provider: ConfiguredProvider, vitals: Vitals): Status["providers"][number] {
  const { name, type, polled, adapter } = provider;
  return {
    name,
    type,
    reconciliation: polled.length === 0 ? "unreconciled" : isStale(provider, vitals.conditions) ? "stale" : "fresh",
    webhook: adapter.webhook !== undefined,
    feeds: polled.map((feed) => {
      const row = vitals.feeds.find((each) => each.provider === name && each.name === feed.name);
      return compact({ name: feed.name, readUpTo: isoIfSet(row?.completeAt), problem: row?.problem });
    }),
    quarantined: total(vitals.quarantine, name, "unreadable", "unrecognized", "unjoined", "unproven"),
    conflicts: total(vitals.trouble, name, "conflict"),
  };
}

export async function status(core: Core): Promise<Status> {
  const vitals = await takeVitals(core);
  const streams = [...core.streams.values()].map(({ name, class: streamClass }) => {
    const [ready = 0, sending = 0, held = 0, unknown = 0] = ["ready", "sending", "held", "unknown"].map((state) =>
      total(vitals.queue, name, state),
    );
    const holds = vitals.queue.filter(({ subject, what }) => subject === name && what === "held");
    return {
      name,
      class: streamClass,
      ready,
      sending,
      held,
      unknown,
      holds: Object.fromEntries(holds.map(({ reason, count }) => [reason, count])),
    };
  });
  return {
    at: iso(vitals.conditions.now),
    policy: core.settings.policy.version,
    alerts: alertsOf(core, vitals),
    providers: [...core.providers.values()].map((provider) => showProvider(provider, vitals)),
    streams,
  };
}
