import { z } from "zod";
import { status, statusResult } from "../health/status.js";
import { pollInput, pollNow } from "../intake/poll-now.js";
import { pollReport } from "../intake/poller.js";
import { operation } from "./operation.js";

export const healthOperations = {
  status: operation({
    summary: "Show alerts, providers and queues.",
    roles: ["read"],
    route: "GET /status",
    input: z.strictObject({}),
    output: statusResult,
    run: status,
  }),
  poll: operation({
    summary: "Read the providers' feeds to their end now.",
    roles: [],
    route: "POST /poll",
    input: pollInput,
    output: z.object({ feeds: z.array(pollReport) }),
    run: (core, input, { actor }) => pollNow(core, input, actor),
  }),
};
