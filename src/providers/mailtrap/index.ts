import { z } from "zod";
import type { Adapter, OutgoingMessage, SendResult } from "../contract.js";
import { Api, apiSettings, bearer } from "../shared/api.js";
import { type Answer, byIdOrStatus, jsonOf } from "../shared/http.js";
import { contentIdFile, filesOf, plainFieldsOf, unlessEmpty, variablesOf, withinJsonBytes } from "../shared/message.js";
import { textAt } from "../shared/reading.js";
import { removeEntries } from "../shared/unlist.js";
import { bodyHmacWebhook, rotating, secret } from "../shared/webhook.js";
import { parse } from "./events.js";
import { entriesOf, feeds, lookUp } from "./feeds.js";

const settings = z.strictObject({ ...apiSettings, webhookSecret: rotating(secret).optional() });

const bodyOf = (message: OutgoingMessage): object => ({
  ...plainFieldsOf(message),
  headers: unlessEmpty(message.headers),
  custom_variables: variablesOf(message, withinJsonBytes(1000)),
  attachments: filesOf(message, contentIdFile),
});

const sort = (answer: Answer): SendResult => byIdOrStatus(answer, textAt(jsonOf(answer), "message_ids", 0));

export const adapter: Adapter<typeof settings> = {
  settings,
  parse,
  create({ apiKey, baseUrl, webhookSecret }) {
    const apiAt = (host: string): Api =>
      new Api(baseUrl ?? `https://${host}`, { prefix: "/api", headers: bearer(apiKey) });
    const [account, transactional, bulk] = [
      apiAt("mailtrap.io"),
      apiAt("send.api.mailtrap.io"),
      apiAt("bulk.api.mailtrap.io"),
    ];
    return {
      // The bulk stream has its own suppression list, so an opt-out there drops no receipt.
      send: (message, signal) =>
        (message.class === "promotional" ? bulk : transactional).send("/send", { json: bodyOf(message), signal }, sort),
      lookUp: lookUp(account),
      webhook: webhookSecret && bodyHmacWebhook(webhookSecret, "mailtrap-signature"),
      feeds: feeds(account),
      unlist: async (address, reason, signal) => removeEntries(reason, await entriesOf(account, address, signal)),
    };
  },
};
