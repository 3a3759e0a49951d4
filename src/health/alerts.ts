// Pure: every alert is computed here.
import { z } from "zod";
import type { ConfiguredProvider } from "../config/resolve.js";
import type { Core } from "../core.js";
import { total, type Vitals } from "./vitals.js";

export const alert = z.object({ name: z.string(), subject: z.string(), message: z.string() });
export type Alert = z.output<typeof alert>;

type Finding = [name: string, fires: unknown, message: string];

function providerFindings(
  { name, polled, staleAfter }: ConfiguredProvider,
  { conditions, feeds, quarantine, trouble }: Vitals,
): Finding[] {
  const own = feeds.flatMap((row) => {
    const feed = polled.find((each) => row.provider === name && each.name === row.name);
    return feed ? [{ ...row, advisory: feed.advisory }] : [];
  });
  const behind = own.find((feed) => !feed.advisory && conditions.now - (feed.completeAt ?? feed.addedAt) > staleAfter);
  const failing = own.find((feed) => feed.problem && feed.failures >= 3);
  const setAside = total(quarantine, name, "unreadable", "unrecognized", "unjoined");
  const [expired, blocks, failovers] = ["expired", "sender-block", "failover"].map((what) =>
    total(trouble, name, what),
  );
  return [
    ["feed-stale", behind, `The ${behind?.name} feed has not been read to its end in time, so mail is held.`],
    ["feed-failing", failing, `Polls of the ${failing?.name} feed keep failing (${failing?.problem}).`],
    [
      "feed-gap",
      own.some((feed) => feed.gapSince),
      'Events may have been lost. Review, then run "postern poll --accept-gap".',
    ],
    [
      "provider-fault",
      conditions.probeAt?.[name],
      "The provider refuses our account, so its mail is held. Check the key.",
    ],
    ["quarantine", setAside, `${setAside} items could not be read or joined.`],
    ["sender-blocks", blocks, `Receivers refused ${blocks} messages in the last hour, through the sender's fault.`],
    ["expired", expired, `${expired} messages expired in the last hour.`],
    ["failover", failovers, `${failovers} messages moved to another provider in the last hour.`],
  ];
}

function streamFindings(name: string, { queue }: Vitals): Finding[] {
  const unknown = total(queue, name, "unknown");
  return [["unknown-sends", unknown, `${unknown} hand-offs may or may not have been accepted.`]];
}

const firing = (subject: string, findings: Finding[]): Alert[] =>
  findings.filter(([, fires]) => fires).map(([name, , message]) => ({ name, subject, message }));

export const alertsOf = ({ providers, streams }: Pick<Core, "providers" | "streams">, vitals: Vitals): Alert[] => [
  ...[...providers.values()].flatMap((provider) => firing(provider.name, providerFindings(provider, vitals))),
  ...[...streams.keys()].flatMap((name) => firing(name, streamFindings(name, vitals))),
];
