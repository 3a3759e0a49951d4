import type { Adapter } from "../contract.js";
import { unlistOverHttp } from "../shared/http.js";
import { type Entry, removeEntries } from "../shared/unlist.js";
import { LISTS, parse } from "./events.js";
import { feeds } from "./feeds.js";
import { send } from "./send.js";
import { type Settings, settings } from "./settings.js";
import { webhook } from "./webhook.js";

function entriesOf({ baseUrl, domain, headers }: Settings, address: string, signal: AbortSignal): Entry[] {
  return Object.entries(LISTS).map(([name, list]) => ({
    list,
    remove: () =>
      unlistOverHttp({ url: `${baseUrl}/v3/${domain}/${name}/${encodeURIComponent(address)}`, headers, signal }),
  }));
}

export const adapter: Adapter<typeof settings> = {
  settings,
  parse: (body) => parse(body),
  create: (account) => ({
    send: (message, signal) => send(account, message, signal),
    webhook: account.webhookSecret && webhook(account.webhookSecret, account.webhookAuth),
    feeds: feeds(account),
    unlist: (address, reason, signal) => removeEntries(reason, entriesOf(account, address, signal)),
  }),
};
