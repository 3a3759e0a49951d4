import { z } from "zod";
import { formatMailbox } from "../../policy/address.js";
import { DAY } from "../../util/time.js";
import { httpUrl } from "../../util/validate.js";
import { type Adapter, type Feed, FeedError, type OutgoingMessage, type SendResult } from "../contract.js";
import { type Answer, byStatus, feedErrorOf, jsonOf, readOverHttp, sendOverHttp, succeeded } from "../shared/http.js";
import { readPage, textOrNumber } from "../shared/reading.js";
import { rotating, secret, standardSecret, standardWebhook } from "../shared/webhook.js";
import { parse } from "./events.js";

const PAGE_SIZE = 500;

const settings = z.strictObject({
  sendUrl: httpUrl,
  feedUrl: httpUrl.optional(),
  token: secret.optional(),
  webhookSecret: rotating(standardSecret).optional(),
  idempotent: z.boolean().default(false),
});

const accepted = z.object({ id: textOrNumber });
const page = z.object({
  events: z.array(z.unknown()),
  cursor: textOrNumber.or(z.literal("")).nullish(),
  more: z.boolean(),
});

function bodyOf({ id, from, to, subject, text, html, headers, replyTo, attachments }: OutgoingMessage): object {
  return {
    ...{ id, from, to, subject, text, html },
    headers: { ...headers, ...(replyTo.length > 0 && { "Reply-To": replyTo.map(formatMailbox).join(", ") }) },
    attachments: attachments.map((file) => ({ ...file, content: file.content.toString("base64") })),
  };
}

function sort(answer: Answer): SendResult {
  if (!succeeded(answer)) return byStatus(answer, { retry: [429, 503], fault: [401, 403] });
  const providerId = accepted.safeParse(jsonOf(answer)).data?.id;
  return providerId ? { status: "accepted", providerId } : { status: "unknown" };
}

function feed(url: string, headers: Record<string, string>): Feed {
  return {
    name: "events",
    async read({ cursor, signal }) {
      const query = { limit: PAGE_SIZE, cursor: cursor as string | undefined };
      const { body } = await readOverHttp({ url, query, headers, signal }, (answer) =>
        cursor !== undefined && [400, 410, 422].includes(answer.status)
          ? new FeedError("cursor-lost", `the provider answered HTTP ${answer.status} to the stored cursor`)
          : feedErrorOf(answer),
      );
      const read = readPage(page, body);
      // An empty page may carry no cursor. Dropping ours would start the feed again.
      return { body, cursor: read.cursor || cursor, more: read.more };
    },
  };
}

export const adapter: Adapter<typeof settings> = {
  settings,
  parse,
  create({ sendUrl, feedUrl, token, webhookSecret, idempotent }) {
    const authorization: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
    return {
      send(message, signal) {
        const headers = { ...authorization, "idempotency-key": message.id };
        return sendOverHttp({ url: sendUrl, headers, json: bodyOf(message), signal }, sort);
      },
      idempotentForMs: idempotent ? DAY : undefined,
      webhook: webhookSecret && standardWebhook(webhookSecret),
      feeds: feedUrl ? [feed(feedUrl, authorization)] : [],
    };
  },
};
