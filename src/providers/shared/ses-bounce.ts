// The bounce types of Amazon SES, which Resend passes on.
import { DAY } from "../../util/time.js";
import { judged, type Meaning, tableOf, type Word } from "./meaning.js";

/** Amazon keeps an address on the list that all its customers share for this long at most. */
const SHARED_LIST_MS = 14 * DAY;

const bySubType = tableOf<Word>({
  "Suppressed|OnAccountSuppressionList|OnTenantSuppressionList": { kind: "dropped", list: "bounce-permanent" },
  UnsubscribedRecipient: { kind: "dropped", list: "unsubscribe" },
  EmailValidationSuppressed: { kind: "dropped" },
  "MessageTooLarge|ContentRejected|AttachmentRejected|MessageRejected": "blocked",
});

const byType = tableOf<Word>({ Permanent: "bounce-permanent", Transient: "bounce-transient" });

export function sesBounce(
  { type, subType }: { type?: string; subType?: string },
  diagnostic: string | undefined,
  occurredAt: number | undefined,
): Meaning {
  const meaning = judged(bySubType(subType) ?? byType(type) ?? "undetermined", diagnostic);
  return subType === "Suppressed" && occurredAt ? { ...meaning, expiresAt: occurredAt + SHARED_LIST_MS } : meaning;
}
