// Made-up reports about a mail that the relay received.
import { failed, multipart, part } from "../bounces/mails.js";

export const headersOf = ({ raw }) => `${raw.toString().split("\r\n\r\n")[0]}\r\n`;

export function report(
  sent,
  type,
  fields,
  { returned = part("text/rfc822-headers", headersOf(sent)), ...headers } = {},
) {
  const parts = [part("text/plain", "This is a report."), part(type, fields), returned];
  return multipart(parts, { To: sent.from, Date: new Date().toUTCString(), ...headers }).replace(/\r?\n/g, "\r\n");
}

export function bounce(sent, { recipient = sent.to[0], said = "550 5.1.1 User unknown", ...headers } = {}) {
  const fields = failed(recipient, said.split(" ")[1], `smtp; ${said}`);
  return report(sent, "message/delivery-status", `Reporting-MTA: dns; mx.test\n\n${fields}`, headers);
}

export const feedback = (sent, type) => report(sent, "message/feedback-report", `Feedback-Type: ${type}\nVersion: 1\n`);

/** For `returned`, where a report should give nothing back. */
export const NOTHING = part("text/plain", "The message is not enclosed.");
