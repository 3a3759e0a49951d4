import { evidenceOperations } from "./evidence.js";
import { healthOperations } from "./health.js";
import { messageOperations } from "./messages.js";
import { suppressionOperations } from "./suppressions.js";

export const operations = {
  ...messageOperations,
  ...suppressionOperations,
  ...evidenceOperations,
  ...healthOperations,
};

export type Operations = typeof operations;
