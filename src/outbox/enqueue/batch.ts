// Queues many messages, all or none.

import { actingFor } from "../../config/core.js";
import type { Queryable } from "../../db/queryable.js";
import { PosternError } from "../../util/errors.js";
import { inMegabytes, LIMITS } from "../../util/limits.js";
import { takingTurns } from "../../util/promises.js";
import { traceBatch } from "../spans.js";
import { type EnqueueResult, type Enqueuer, storeAndGate } from "./enqueue.js";
import type { NewMessage } from "./input.js";
import { type EnqueueRequest, requestOf } from "./request.js";

/** A longer batch is compressed on other threads, this many contents at a time, since each takes memory. */
const COMPRESSED_AT_ONCE = 16;
const MESSAGES_PER_STATEMENT = 100;

async function requestsOf(core: Enqueuer, db: Queryable, messages: readonly NewMessage[]): Promise<EnqueueRequest[]> {
  const requests: EnqueueRequest[] = [];
  let bytes = 0;
  for (const [index, message] of messages.entries()) {
    try {
      const owner = message.tenant === undefined ? core : await actingFor(core, message.tenant, db);
      const request = requestOf(owner, message);
      requests.push(request);
      bytes += request.contentBytes;
      if (bytes > LIMITS.batchBytes)
        throw new PosternError(
          "too_large",
          `The batch passes ${inMegabytes(LIMITS.batchBytes)} of content here. Send it in parts.`,
        );
    } catch (error) {
      throw error instanceof PosternError ? new PosternError(error.code, `Message ${index}: ${error.message}`) : error;
    }
  }
  return requests;
}

/** The same requests, whose contents are now being compressed and encrypted in this order. */
function encryptingAhead(requests: readonly EnqueueRequest[]): readonly EnqueueRequest[] {
  if (requests.length <= COMPRESSED_AT_ONCE) return requests;
  const inTurn = takingTurns(COMPRESSED_AT_ONCE);
  return requests.map((request) => {
    const encrypted = inTurn(async () => request.encrypt(true));
    // Nothing awaits the later contents of a batch that has failed.
    encrypted.catch(() => {});
    return { ...request, encrypt: () => encrypted };
  });
}

/** Postgres stores one part while the next is compressed. Only a transaction of our own can undo the earlier parts. */
const storeInParts = (core: Enqueuer, requests: readonly EnqueueRequest[]): Promise<EnqueueResult[]> =>
  core.db.transaction(async (tx) => {
    const results: EnqueueResult[] = [];
    for (let start = 0; start < requests.length; start += MESSAGES_PER_STATEMENT)
      results.push(...(await storeAndGate(core, tx, requests.slice(start, start + MESSAGES_PER_STATEMENT))));
    return results;
  });

async function storeBatch(core: Enqueuer, db: Queryable, messages: readonly NewMessage[]): Promise<EnqueueResult[]> {
  if (messages.length === 0) return [];
  const requests = await requestsOf(core, db, messages);
  // In key order, so that two batches with the same keys cannot deadlock.
  const sorted = requests.toSorted(
    (a, b) => Number((a.key ?? "") > (b.key ?? "")) - Number((a.key ?? "") < (b.key ?? "")),
  );
  const prepared = encryptingAhead(sorted);
  const results = await (db === core.db ? storeInParts(core, prepared) : storeAndGate(core, db, prepared));
  const byRequest = new Map(sorted.map((request, index) => [request, results[index]]));
  return requests.map((request) => byRequest.get(request) as EnqueueResult);
}

/** Results are in the order given. */
export const enqueueMany = (core: Enqueuer, db: Queryable, messages: readonly NewMessage[]): Promise<EnqueueResult[]> =>
  traceBatch(messages.length, () => storeBatch(core, db, messages));
