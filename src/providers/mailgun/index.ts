import type { SuppressionReason } from "../../policy/vocabulary.js";
import type { Adapter } from "../contract.js";
import { unlistOverHttp } from "../shared/http.js";
import { LISTS, parse } from "./events.js";
import { feeds } from "./feeds.js";
import { send } from "./send.js";
import { type Settings, settings } from "./settings.js";
import { webhook } from "./webhook.js";

async function unlist(
  { baseUrl, domain, headers }: Settings,
  address: string,
  reason: SuppressionReason,
  signal: AbortSignal,
): Promise<"removed" | "absent"> {
  const lists = Object.entries(LISTS).filter(([, listed]) => reason === listed || reason === "provider-suppressed");
  const results = await Promise.all(
    lists.map(([list]) =>
      unlistOverHttp({ url: `${baseUrl}/v3/${domain}/${list}/${encodeURIComponent(address)}`, headers, signal }),
    ),
  );
  return results.includes("removed") ? "removed" : "absent";
}

export const adapter: Adapter<typeof settings> = {
  settings,
  parse: (body) => parse(body),
  create: (account) => ({
    send: (message, signal) => send(account, message, signal),
    webhook: account.webhookSecret && webhook(account.webhookSecret, account.webhookAuth),
    feeds: feeds(account),
    unlist: (address, reason, signal) => unlist(account, address, reason, signal),
  }),
};
