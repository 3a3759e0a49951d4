import { z } from "zod";
import { exportBundle } from "../evidence/bundle.js";
import { bundleSchema } from "../evidence/bundle-format.js";
import { bundlePage } from "../evidence/bundle-page.js";
import { explain, explainInput, explanation } from "../evidence/explain.js";
import { snapshot, snapshotResult } from "../evidence/snapshot.js";
import { checkpointResult, takeCheckpoint, verify, verifyInput, verifyResult } from "../evidence/verify.js";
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
  bundle: operation({
    summary: "Export an explanation as a signed bundle that can be checked offline, and as a printable page.",
    roles: ["read"],
    route: "POST /bundle",
    input: explainInput,
    output: z.object({ bundle: bundleSchema, html: z.string() }),
    async run(core, input, { actor }) {
      const bundle = await exportBundle(core, input, actor);
      return { bundle, html: bundlePage(bundle) };
    },
  }),
  checkpoint: operation({
    summary: "Seal what is waiting, and show the end of the chain and the public key.",
    roles: ["read"],
    route: "GET /checkpoint",
    input: z.strictObject({}),
    output: checkpointResult,
    run: takeCheckpoint,
  }),
  verify: operation({
    summary: "Check all evidence against the signed chain.",
    roles: [],
    route: "POST /verify",
    input: verifyInput,
    output: verifyResult,
    run: (core, input, { progress }) => verify(core, input, progress),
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
