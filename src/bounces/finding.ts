import type { Named } from "./recipients.js";
import type { BounceFinding } from "./types.js";

type Outcome = Pick<BounceFinding, "kind" | "rule"> &
  Partial<Pick<BounceFinding, "status" | "ambiguous" | "diagnostic">>;

export function toFinding({ recipient, originalRecipient }: Named, outcome: Outcome): BounceFinding {
  const { kind, rule, status = null, ambiguous = false, diagnostic = "" } = outcome;
  const forwarded = originalRecipient !== undefined && originalRecipient !== recipient;
  return { recipient, ...(forwarded && { originalRecipient }), kind, status, rule, ambiguous, diagnostic };
}
