import { FormData } from "undici";
import { z } from "zod";
import { formatMailbox } from "../../policy/address.js";
import { SECOND } from "../../util/time.js";
import type { OutgoingMessage, SendResult } from "../contract.js";
import { type Answer, byStatus, jsonOf, retryAfterMs, sendOverHttp, succeeded } from "../shared/http.js";
import { TAG_VARIABLE } from "../shared/message.js";
import { withoutBrackets } from "../shared/reading.js";
import type { Settings } from "./settings.js";

const accepted = z.object({ id: z.string().min(1) });

function formOf(message: OutgoingMessage): FormData {
  const form = new FormData();
  const fields = {
    from: message.from,
    to: formatMailbox(message.recipient),
    subject: message.subject,
    text: message.text,
    html: message.html,
    "h:Reply-To": message.replyTo.map(formatMailbox).join(", ") || undefined,
    ...Object.fromEntries(Object.entries(message.headers).map(([name, value]) => [`h:${name}`, value])),
    ...Object.fromEntries(Object.entries(message.tags).map(([name, value]) => [`v:${name}`, value])),
    [`v:${TAG_VARIABLE}`]: message.tag,
  };
  for (const [name, value] of Object.entries(fields)) if (value !== undefined) form.append(name, value);
  // Mailgun takes an inline file's name as its Content-ID.
  for (const { filename, contentType, content, cid } of message.attachments) {
    form.append(cid ? "inline" : "attachment", new Blob([content], { type: contentType }), cid ?? filename);
  }
  return form;
}

/** A 429 ends with "try again after", then a date or a number of seconds. */
function statedWaitMs(text: string): number | undefined {
  const when = /try again after ([^"]+)/i.exec(text)?.[1] ?? "";
  const seconds = /^(\d+)( sec\w*)?\.?\s*$/.exec(when)?.[1];
  const ms = seconds ? Number(seconds) * SECOND : Date.parse(when) - Date.now();
  return ms > 0 ? ms : undefined;
}

function sort(answer: Answer): SendResult {
  const text = answer.body.toString();
  if (answer.status === 429) return { status: "retry", retryAfterMs: retryAfterMs(answer) ?? statedWaitMs(text) };
  if (answer.status === 400 && /is not allowed to send|sandbox subdomains/i.test(text)) return { status: "fault" };
  if (!succeeded(answer)) return byStatus(answer, { retry: [], fault: [401, 402, 403, 404] });
  const providerId = withoutBrackets(accepted.safeParse(jsonOf(answer)).data?.id);
  return providerId ? { status: "accepted", providerId } : { status: "unknown" };
}

export function send(
  { baseUrl, domain, headers }: Settings,
  message: OutgoingMessage,
  signal: AbortSignal,
): Promise<SendResult> {
  return sendOverHttp({ url: `${baseUrl}/v3/${domain}/messages`, headers, body: formOf(message), signal }, sort);
}
