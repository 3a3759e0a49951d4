import { classifyReply } from "../../bounces/reply.js";
import type { SendResult } from "../contract.js";

export interface SmtpError {
  message: string;
  code?: string;
  command?: string;
  response?: string;
  responseCode?: number;
}

/** A relay that will not take our mail at all, whichever command it says so to. */
const ACCOUNT_REFUSED =
  /^53[0458]|\b5\.7\.(8|57)\b|authentication (is )?required|not authenticated|relay(ing)? (access )?(is )?(denied|not (allowed|permitted))/i;

/** `bodySent` is whether the whole body may have reached the server, which then may have queued it. */
export function sortRefusal(
  { message, code, command, response, responseCode = 0 }: SmtpError,
  bodySent: boolean,
): SendResult {
  const detail = response ?? message;
  const refused = responseCode >= 400 && responseCode < 600;
  // A last word as the connection closes is no answer to the body.
  if (bodySent && (!refused || command === "CONN")) return { status: "unknown", detail };
  if (!refused && (code === "EMESSAGE" || code === "EENVELOPE")) return { status: "failed", detail };
  if (responseCode < 500) return { status: "retry", detail };
  const aboutMessage = command === "MAIL FROM" || command === "RCPT TO" || command === "DATA";
  if (!aboutMessage || (!bodySent && ACCOUNT_REFUSED.test(detail))) return { status: "fault", detail };
  const { kind, status, ambiguous } = classifyReply(detail);
  // Only the answer to RCPT can end an address.
  const atRcpt = command === "RCPT TO";
  const bounce =
    atRcpt || (bodySent && kind === "bounce-transient") ? { kind, ambiguous } : { kind: "blocked" as const };
  return { status: "failed", detail, bounce: { ...bounce, status: status ?? undefined } };
}
