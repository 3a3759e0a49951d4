import { z } from "zod";
import { explain, explainInput, explanation } from "../evidence/explain.js";
import { snapshot, snapshotResult } from "../evidence/snapshot.js";
import { operation } from "./operation.js";

export const evidenceOperations = {
  explain: operation({
    summary: "Tell what happened to an address, an account, a reference or a message, and why.",
    roles: ["read"],
    route: "POST /explain",
    input: explainInput,
    output: explanation,
    run: explain,
  }),
  snapshot: operation({
    summary: "Hash the suppression state.",
    roles: ["read"],
    route: "GET /snapshot",
    input: z.strictObject({}),
    output: snapshotResult,
    run: (core) => core.db.transaction(snapshot),
  }),
};
