import type { Adapter } from "../contract.js";
import { checkStreams } from "../shared/groups.js";
import { removeEntries } from "../shared/unlist.js";
import { Aws } from "./aws.js";
import { parse } from "./events.js";
import { entriesOf, listFeed, queueFeed } from "./feeds.js";
import { send } from "./send.js";
import { settings } from "./settings.js";
import { snsWebhook } from "./sns.js";

export const adapter: Adapter<typeof settings> = {
  settings,
  parse: (body) => parse(body),
  create(account, context) {
    const { configurationSet, topicArns: topics, queueUrl, unsubscribeGroups: groups, baseUrl } = account;
    checkStreams("unsubscribeGroups", groups, context);
    const aws = new Aws(account);
    return {
      send: (message, signal) => send(aws, configurationSet, message, signal),
      parse: (body) => parse(body, { groups, topics }),
      webhook: topics && snsWebhook(topics, baseUrl),
      feeds: queueUrl ? [queueFeed(aws, queueUrl), listFeed(aws, true)] : [listFeed(aws, false)],
      unlist: async (address, reason, signal) => removeEntries(reason, await entriesOf(aws, address, signal)),
    };
  },
};
