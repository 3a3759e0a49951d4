import type { Status } from "../../health/status.js";
import type { PollReport } from "../../intake/poller.js";
import { healthOperations as operations } from "../../operations/health.js";
import { bind } from "../bind.js";
import type { Definitions } from "../catalogue.js";
import { table } from "../output.js";

const tellFeed = ({ name, readUpTo, problem }: Status["providers"][number]["feeds"][number]): string =>
  `${name} ${readUpTo ? `read to ${readUpTo}` : "never read"}${problem ? ` (${problem})` : ""}`;

const tellStatus = ({ alerts, providers, streams }: Status): string[] => [
  ...(alerts.length > 0
    ? alerts.map(({ name, subject, message }) => `ALERT ${name} [${subject}]: ${message}`)
    : ["No alerts."]),
  "",
  ...table([
    ["PROVIDER", "TYPE", "STATE", "QUARANTINED", "FEEDS"],
    ...providers.map(({ name, type, reconciliation, quarantined, feeds }) => [
      name,
      type,
      reconciliation,
      quarantined,
      feeds.map(tellFeed).join("; ") || "nothing is polled",
    ]),
  ]),
  "",
  ...table([
    ["STREAM", "CLASS", "READY", "SENDING", "UNKNOWN", "HELD", "HELD FOR"],
    ...streams.map((each) => [
      each.name,
      each.class,
      each.ready,
      each.sending,
      each.unknown,
      each.held,
      Object.keys(each.holds).join(", ") || null,
    ]),
  ]),
];

const tellPoll = ({
  provider,
  feed,
  pages,
  stored,
  duplicates,
  quarantined,
  complete,
  problem,
  detail,
}: PollReport): string =>
  `${provider}/${feed}: ${stored} new, ${duplicates} known, ${quarantined} quarantined in ${pages} pages; ` +
  (complete ? "read to its end." : `not read to its end${problem ? ` (${problem}: ${detail})` : ""}.`);

export const commands: Definitions = {
  status: bind(operations.status, { show: tellStatus, failed: ({ alerts }) => alerts.length > 0 }),
  poll: bind(operations.poll, {
    show: ({ feeds }) => (feeds.length > 0 ? feeds.map(tellPoll) : ["No provider has a feed to poll."]),
    failed: ({ feeds }) => feeds.some(({ complete, advisory }) => !complete && !advisory),
  }),
};
