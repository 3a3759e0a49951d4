import { z } from "zod";
import { loadMessage, messageId } from "../evidence/messages.js";
import { messageView } from "../evidence/views.js";
import { enqueue, enqueueResult } from "../outbox/enqueue.js";
import { messageInput, messageJson } from "../outbox/input.js";
import { operation } from "./operation.js";

export const messageOperations = {
  enqueue: operation({
    summary: "Queue a message. A suppressed or repeated one is a result, not an error.",
    roles: ["send"],
    route: "POST /messages",
    input: messageInput,
    jsonInput: messageJson,
    output: enqueueResult,
    joinsTransaction: true,
    run: (core, message, { db }) => enqueue(core, db, message),
  }),
  message: operation({
    summary: "Show a message's state, outcome and evidence.",
    roles: ["send", "read"],
    route: "GET /messages/{id}",
    input: z.strictObject({ id: messageId }),
    output: messageView,
    run: (core, { id }) => loadMessage(core, id),
  }),
};
