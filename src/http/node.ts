import type { IncomingMessage, ServerResponse } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { bodyConsumed } from "./body.js";
import { problem } from "./problem.js";

/** Serves one request inside the application's own server, and leaves its globals alone. */
export function answerNode(
  fetch: (request: Request) => Promise<Response>,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const answer = request.readableDidRead ? () => problem(bodyConsumed()) : fetch;
  return getRequestListener(answer, { overrideGlobalObjects: false })(request, response);
}
