import type { OutgoingMessage, SendResult } from "../contract.js";
import type { Groups } from "../shared/groups.js";
import { type Answer, byIdOrStatus, jsonOf, retryAfterMs } from "../shared/http.js";
import { tableOf } from "../shared/meaning.js";
import { filesOf, headerOf, textOf, unlessEmpty, variablesOf } from "../shared/message.js";
import { textAt } from "../shared/reading.js";

const byErrorName = tableOf<"unknown" | "retry" | "fault">({
  // Either way an earlier call had this key, and may have been sent.
  "concurrent_idempotent_requests|invalid_idempotent_request": "unknown",
  resource_locked: "retry",
  "daily_quota_exceeded|monthly_quota_exceeded": "fault",
});

/** Some endpoints report a bad key as a plain validation error. */
export const refusesKey = (answer: Answer): boolean => answer.status === 400 && /api.key/i.test(answer.body.toString());

export const bodyOf = (message: OutgoingMessage, topics: Groups): object => ({
  from: headerOf(message.sender),
  to: [headerOf(message.recipient)],
  reply_to: unlessEmpty(message.replyTo.map((mailbox) => headerOf(mailbox))),
  subject: message.subject,
  text: textOf(message),
  html: message.html,
  headers: unlessEmpty(message.headers),
  tags: Object.entries(variablesOf(message)).map(([name, value]) => ({ name, value })),
  attachments: filesOf(message, ({ filename, content, contentType, cid }) => ({
    filename,
    content,
    content_type: contentType,
    content_id: cid,
  })),
  topic_id: message.class === "security" ? undefined : topics[message.stream],
});

export function sort(answer: Answer): SendResult {
  const json = jsonOf(answer);
  const status = refusesKey(answer) ? "fault" : byErrorName(textAt(json, "name"));
  if (status === "unknown") return { status };
  return status ? { status, retryAfterMs: retryAfterMs(answer) } : byIdOrStatus(answer, textAt(json, "id"));
}
