import { z } from "zod";
import { loadMessage } from "../evidence/messages.js";
import { messageView } from "../evidence/views.js";
import { enqueueMany } from "../outbox/enqueue/batch.js";
import { checkBoundMail } from "../outbox/enqueue/bound-mail.js";
import { enqueue, enqueueResult } from "../outbox/enqueue/enqueue.js";
import { messageInput, messageJson } from "../outbox/enqueue/input.js";
import { followingSubmission } from "../outbox/enqueue/submissions.js";
import { messageId } from "../records/messages/messages.js";
import { listOf } from "../util/bounded.js";
import { LIMITS } from "../util/limits.js";
import { operation, ownerOfMessage } from "./operation.js";

const batchOf = <Message extends z.ZodType>(message: Message) =>
  z.strictObject({
    messages: listOf(message, LIMITS.batchMessages, "send it in parts"),
  });

export const messageOperations = {
  enqueue: operation({
    summary: "Queue a message. A suppressed or repeated one is a result, not an error.",
    roles: ["send"],
    route: "POST /messages",
    input: messageInput,
    jsonInput: messageJson,
    output: enqueueResult,
    joinsTransaction: true,
    run(core, message, { db, bound }) {
      if (bound) checkBoundMail(core, message);
      return enqueue(core, db, message);
    },
  }),
  enqueueMany: operation({
    summary: "Queue several messages, all or none.",
    roles: ["send"],
    route: "POST /messages/batch",
    input: batchOf(messageInput),
    jsonInput: batchOf(messageJson),
    output: z.object({ results: z.array(enqueueResult) }),
    joinsTransaction: true,
    async run(core, { messages }, { db, bound }) {
      for (const message of bound ? messages : []) checkBoundMail(core, message);
      return { results: await enqueueMany(core, db, messages) };
    },
  }),
  message: operation({
    summary: "Show a message's state, outcome and evidence.",
    roles: ["send", "read"],
    route: "GET /messages/{id}",
    input: z.strictObject({ id: messageId }),
    output: messageView,
    run: (core, input) =>
      followingSubmission(core, input.id, async (id) =>
        loadMessage(id === input.id ? core : await ownerOfMessage(core, id), id),
      ),
  }),
};
