import { hash } from "node:crypto";
import { z } from "zod";
import { duration } from "../util/time.js";
import { BLOCK_REASONS, STREAM_CLASSES, type StreamClass } from "./vocabulary.js";

export const DEFAULT_POLICY = {
  precedence: [...BLOCK_REASONS],
  complaint: { blocks: ["promotional"] as Exclude<StreamClass, "security">[], blocksItsStream: true },
  unsubscribe: { defaultScope: "promotional" as const },
  transient: { messages: 3, within: "7d", hold: "24h" },
  ambiguous: { hold: "24h" },
};

const { precedence, complaint, unsubscribe, transient, ambiguous } = DEFAULT_POLICY;
const unprotectedClass = z.enum(STREAM_CLASSES).exclude(["security"]);

/** The policy as data. Its version is a digest of its rules, so a change cannot go unversioned. */
export const policySchema = z
  .strictObject({
    precedence: z
      .array(z.enum(BLOCK_REASONS))
      .refine((list) => new Set(list).size === BLOCK_REASONS.length, `must list ${BLOCK_REASONS.join(", ")}`)
      .default(precedence),
    complaint: z
      .strictObject({
        blocks: z.array(unprotectedClass).default(complaint.blocks),
        blocksItsStream: z.boolean().default(complaint.blocksItsStream),
      })
      .prefault({}),
    unsubscribe: z
      .strictObject({ defaultScope: z.enum(["promotional", "all"]).default(unsubscribe.defaultScope) })
      .prefault({}),
    transient: z
      .strictObject({
        messages: z.int().min(1).default(transient.messages),
        within: duration.prefault(transient.within),
        hold: duration.prefault(transient.hold),
      })
      .prefault({}),
    ambiguous: z.strictObject({ hold: duration.prefault(ambiguous.hold) }).prefault({}),
  })
  .transform((rules) => ({ ...rules, version: hash("sha256", JSON.stringify(rules)).slice(0, 8) }));

export type Policy = z.output<typeof policySchema>;
