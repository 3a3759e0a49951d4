import { z } from "zod";
import { DAY, HOUR, iso, SECOND } from "../../util/time.js";
import { type Feed, FeedError, type FeedPage } from "../contract.js";
import { type Answer, feedErrorOf, findOverHttp, jsonOf, readOverHttp, unlistOverHttp } from "../shared/http.js";
import { anyItems, bytesOf, lenient, optionalText, readPage, textAt } from "../shared/reading.js";
import type { Entry } from "../shared/unlist.js";
import { windowFeed } from "../shared/window-feed.js";
import { type Aws, errorTextOf } from "./aws.js";
import { listOf } from "./events.js";

const LIST_PATH = "/suppression/addresses";
const BATCH = 10;
/** How many batches are fetched at once while there is a backlog. */
const BACKLOG_BATCHES = 8;
/** The default of SQS. A queue can be set to keep more. */
const QUEUE_RETENTION_MS = 4 * DAY;

function errorOf(answer: Answer): FeedError {
  const error = errorTextOf(answer);
  if (/Throttl/.test(error)) return new FeedError("rate-limited", "AWS throttles our calls");
  if (/QueueDoesNotExist|NonExistentQueue/.test(error))
    return new FeedError("credentials", "there is no such queue; check `queueUrl`");
  if (/AccessDenied|InvalidSecurity/.test(error))
    return new FeedError("credentials", "AWS denies access; check the IAM policy");
  return feedErrorOf(answer);
}

const listPage = z.object({ SuppressedDestinationSummaries: anyItems, NextToken: optionalText });

export const listFeed = (aws: Aws, advisory: boolean): Feed =>
  windowFeed<string>({
    name: "suppressions",
    advisory,
    minIntervalMs: advisory ? HOUR : undefined,
    async page({ from }, NextToken, { signal }) {
      const query = { StartDate: from > 0 ? iso(from) : undefined, PageSize: 1000, NextToken };
      const { body } = await readOverHttp(await aws.ses(LIST_PATH, { query, signal }), errorOf);
      const next = readPage(listPage, body).NextToken;
      // SES allows one call a second for everything but sending.
      return { body, next, pauseMs: next ? SECOND : 0 };
    },
  });

export async function entriesOf(aws: Aws, address: string, signal: AbortSignal): Promise<Entry[]> {
  const path = `${LIST_PATH}/${encodeURIComponent(address)}`;
  const found = await findOverHttp(await aws.ses(path, { signal }), errorOf);
  const remove: Entry["remove"] = async () => unlistOverHttp(await aws.ses(path, { method: "DELETE", signal }));
  return found ? [{ list: listOf(textAt(jsonOf(found), "SuppressedDestination", "Reason")), remove }] : [];
}

const queued = z.looseObject({
  ReceiptHandle: z.string(),
  Attributes: lenient(z.object({ SentTimestamp: z.coerce.number() })),
});
type Queued = z.output<typeof queued>;
const batch = z.object({ Messages: z.array(queued).nullish() });

interface QueueCursor {
  readAt: number;
  /** Set while a pass is under way. */
  startedAt?: number;
  backlog?: boolean;
}

export function queueFeed(aws: Aws, queueUrl: string): Feed {
  const ask = async (action: string, input: object, signal: AbortSignal): Promise<Answer> =>
    readOverHttp(await aws.sqs(queueUrl, action, input, signal), errorOf);

  async function receive(signal: AbortSignal): Promise<Queued[]> {
    // Without a wait SQS asks only some of its servers, and an empty answer would prove nothing.
    const input = { MaxNumberOfMessages: BATCH, WaitTimeSeconds: 1, MessageSystemAttributeNames: ["SentTimestamp"] };
    return readPage(batch, (await ask("ReceiveMessage", input, signal)).body).Messages ?? [];
  }

  /** A message that SQS fails to delete comes again, as a duplicate. */
  async function remove(messages: Queued[], signal: AbortSignal): Promise<void> {
    const Entries = messages.map(({ ReceiptHandle }, n) => ({ Id: String(n), ReceiptHandle }));
    if (Entries.length > 0) await ask("DeleteMessageBatch", { Entries }, signal);
  }

  return {
    name: "queue",
    async read({ cursor, now, signal }): Promise<FeedPage> {
      const { readAt = now, startedAt = now, backlog } = (cursor ?? {}) as Partial<QueueCursor>;
      const batches = await Promise.all(Array.from({ length: backlog ? BACKLOG_BATCHES : 1 }, () => receive(signal)));
      const Messages = batches.flat();
      const full = batches.every((messages) => messages.length === BATCH);
      // A busy queue is never empty, so a pass also ends once only messages newer than its start come.
      const more = full || Messages.some(({ Attributes }) => (Attributes?.SentTimestamp ?? 0) <= startedAt);
      return {
        more,
        body: bytesOf({ Messages }),
        cursor: { readAt: now, ...(more && { startedAt, backlog: full }) } satisfies QueueCursor,
        upTo: startedAt,
        gap: now - readAt > QUEUE_RETENTION_MS,
        async committed(deadline) {
          await Promise.all(batches.map((messages) => remove(messages, deadline)));
        },
      };
    },
  };
}
