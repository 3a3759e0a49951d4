// Takes the send APIs' messages to `enqueue`: chooses the stream, and applies the request's idempotency key.

import { actingFor, type Core } from "../../config/core.js";
import { findStream } from "../../config/stream-names.js";
import type { Queryable } from "../../db/queryable.js";
import { withSavepoint } from "../../db/savepoint.js";
import { ownerOfMessage, tenantField } from "../../operations/operation.js";
import { cancelForAllRecipients } from "../../outbox/actions/cancel-mail.js";
import { enqueueMany } from "../../outbox/enqueue/batch.js";
import { checkBoundMail } from "../../outbox/enqueue/bound-mail.js";
import { type EnqueueResult, enqueue } from "../../outbox/enqueue/enqueue.js";
import { messageInput, type NewMessage } from "../../outbox/enqueue/input.js";
import { requestOf } from "../../outbox/enqueue/request.js";
import type { Token } from "../../tenants/authenticate.js";
import { httpStatusOf, PosternError } from "../../util/errors.js";
import { validate } from "../../util/validate.js";
import { keyAt, requestKeyOf } from "../http/idempotency-key.js";
import { controlsIn } from "../smtp/headers.js";
import type { Draft, Gate } from "./contract.js";

const isControlHeader = ([name]: [string, string]): boolean => /^x-postern-/i.test(name);

function streamOf({ streams }: Pick<Core, "streams">, { stream, streamHints = [] }: Draft, token: Token): string {
  const names = [...streams.keys()];
  const chosen =
    stream ??
    streamHints.find((hint) => findStream(streams, hint)) ??
    token.stream ??
    (names.length === 1 ? names[0] : undefined);
  if (chosen !== undefined) return chosen;
  throw new PosternError(
    "invalid_input",
    `Invalid input. stream: the mail names none; give the token ${token.name} a \`stream\` (one of ${names.join(", ")}).`,
  );
}

/**
 * `enqueue` lets the first message stand and reports the difference. These APIs have nowhere to report it, and an
 * answer of success would hide that the new mail was not sent.
 */
function refuseChangedRepeat(result: EnqueueResult): EnqueueResult {
  const changed = (result.messages ?? [result]).find(({ differs }) => differs);
  if (!changed) return result;
  throw new PosternError(
    "idempotency_conflict",
    `Nothing was queued: message ${changed.id} already uses this idempotency key for different mail. ` +
      "To send a second message, choose a new key.",
  );
}

/** X-Postern-Tenant may be a header of the request, for all its mail, or of one mail. */
export async function gateFor(token: Token, headers: Headers): Promise<Gate> {
  const { tenant } = validate(tenantField, { tenant: headers.get("x-postern-tenant") ?? undefined });
  const core = await actingFor(token.core, tenant);
  const requestKey = requestKeyOf(headers);

  /** The X-Postern headers give the fields that these APIs lack, as they do over SMTP. */
  function messageOf(draft: Draft, index: number): NewMessage {
    const { streamHints: _, ...fields } = draft;
    const given = Object.entries(draft.headers ?? {});
    const controls = controlsIn(
      given.filter(isControlHeader).map(([name, value]) => ({ key: name.toLowerCase(), originalKey: name, value })),
    );
    const message = validate(messageInput, {
      ...fields,
      idempotencyKey: requestKey && keyAt(requestKey, index),
      ...controls,
      stream: controls.stream ?? streamOf(core, draft, token),
      headers: Object.fromEntries(given.filter((header) => !isControlHeader(header))),
    });
    if (token.core.tenant.id !== undefined) checkBoundMail(core, message);
    return message;
  }

  const inTransaction = <T>(work: (tx: Queryable) => Promise<T>): Promise<T> =>
    core.db.transaction(work).finally(() => core.wakeup.notify());

  return {
    async sendAll(drafts) {
      const messages = drafts.map(messageOf);
      const [only] = messages;
      const store = async (db: Queryable): Promise<EnqueueResult[]> =>
        only && messages.length === 1 ? [await enqueue(core, db, only)] : enqueueMany(core, db, messages);
      // One message without an idempotency key takes one statement and is never rolled back, so it needs no
      // transaction.
      if (messages.length === 1 && !only?.idempotencyKey) return store(core.db);
      return inTransaction(async (tx) => (await store(tx)).map(refuseChangedRepeat));
    },
    // One transaction, so that a failure of the database leaves no part of the batch for the caller's retry to double.
    sendEach: (items, read) =>
      inTransaction(async (tx) => {
        const results: (EnqueueResult | PosternError)[] = [];
        for (const [index, item] of items.entries()) {
          try {
            const message = messageOf(read(item), index);
            const store = async (): Promise<EnqueueResult> => refuseChangedRepeat(await enqueue(core, tx, message));
            results.push(await (message.idempotencyKey ? withSavepoint(tx, store) : store()));
          } catch (error) {
            if (!(error instanceof PosternError) || httpStatusOf(error.code) >= 500) throw error;
            results.push(error);
          }
        }
        return results;
      }),
    validate(drafts) {
      for (const [index, draft] of drafts.entries()) requestOf(core, messageOf(draft, index));
    },
    cancel: async (id) => cancelForAllRecipients(await ownerOfMessage(core, id), id, token.name),
  };
}
