import { classifyReply } from "../../bounces/reply.js";
import type { SendResult } from "../contract.js";

export interface SmtpError {
  message: string;
  code?: string;
  command?: string;
  response?: string;
  responseCode?: number;
}

export interface Attempt {
  /** The whole body may have reached the server, which then may have queued it. */
  bodySent: boolean;
  /** The address needs SMTPUTF8. */
  international: boolean;
}

/** A relay that will not take our mail at all, whichever command before the body it says so to. */
const ACCOUNT_REFUSED =
  /^53[0458]|\b5\.7\.(8|57)\b|authentication (is )?required|not authenticated|unable to relay|relay(ing)? (access )?(is )?(denied|not (allowed|permitted))/i;
/** Google and Microsoft give a 5xx when the account's allowance for the day is spent. */
const ALLOWANCE_SPENT = /daily .{0,20}(sending|relay) (limit|quota)|SubmissionQuotaExceeded/i;
/** No retry gets past a certificate that is not trusted, or TLS spoken to a port without it. */
const TLS_MISMATCH = /certificate|wrong version number/i;

function withoutReply({ message: detail, code }: SmtpError): SendResult {
  if (code === "EMESSAGE" || code === "EENVELOPE") return { status: "failed", detail };
  return { status: code === "EAUTH" || TLS_MISMATCH.test(detail) ? "fault" : "retry", detail };
}

export function sortRefusal(error: SmtpError, { bodySent, international }: Attempt): SendResult {
  const { message, command, response, responseCode = 0 } = error;
  const detail = response ?? message;
  const refused = responseCode >= 400 && responseCode < 600;
  // A last word as the connection closes is no answer to the body.
  if (bodySent && (!refused || command === "CONN")) return { status: "unknown", detail };
  if (response === undefined) return withoutReply(error);
  if (!refused || responseCode < 500) return { status: "retry", detail };
  const aboutMessage = command === "MAIL FROM" || command === "RCPT TO" || command === "DATA";
  if (!aboutMessage || ALLOWANCE_SPENT.test(detail) || (!bodySent && ACCOUNT_REFUSED.test(detail)))
    return { status: "fault", detail };
  const { kind, status, ambiguous } = classifyReply(detail);
  // Only the answer to RCPT can end an address. A relay without SMTPUTF8 calls a sound one malformed.
  const aboutAddress = command === "RCPT TO" && (!international || responseCode === 550);
  const bounce =
    aboutAddress || (bodySent && kind === "bounce-transient") ? { kind, ambiguous } : { kind: "blocked" as const };
  return { status: "failed", detail, bounce: { ...bounce, status: status ?? undefined } };
}
