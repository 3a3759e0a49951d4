/** Builders for the made-up mails that the reader's tests use. */
import { readBounce } from "../../src/bounces/index.js";

export const ORIGINAL = `Return-Path: <bounce+T0ken@shop.test>
From: Shop <billing@shop.test>
To: Ann <ann@example.com>
Subject: Your receipt
Message-ID: <m1@shop.test>
X-Postern-Id: msg_1

Thank you.
`;

export function mail(body: string, headers: Record<string, string> = {}): string {
  const all = { From: "MAILER-DAEMON@mx.test", To: "bounce+T0ken@shop.test", Subject: "failure notice", ...headers };
  return `${Object.entries(all)
    .map(([name, value]) => `${name}: ${value}\n`)
    .join("")}\n${body}`;
}

export const part = (type: string, body: string, encoding = "7bit"): string =>
  `Content-Type: ${type}\nContent-Transfer-Encoding: ${encoding}\n\n${body}`;

export function multipart(parts: string[], headers: Record<string, string> = {}, boundary = "edge"): string {
  const body = `${parts.map((content) => `--${boundary}\n${content}\n`).join("")}--${boundary}--\n`;
  return mail(body, { "Content-Type": `multipart/mixed; boundary="${boundary}"`, ...headers });
}

export const failed = (recipient: string, status: string, diagnostic?: string): string =>
  `Final-Recipient: rfc822; ${recipient}\nAction: failed\nStatus: ${status}\n${diagnostic ? `Diagnostic-Code: ${diagnostic}\n` : ""}`;

export const UNKNOWN_ANN = failed("ann@example.com", "5.1.1", "smtp; 550 5.1.1 User unknown");

export function dsn(fields: string, { notice = "Sorry.", returned = part("message/rfc822", ORIGINAL) } = {}): string {
  const status = `Reporting-MTA: dns; mx.test\nOriginal-Envelope-Id: env-1\n\n${fields}`;
  return multipart([part("text/plain", notice), part("message/delivery-status", status), returned], {
    Date: "Tue, 2 Jan 2024 10:00:00 +0100 (CET)",
    "Message-ID": "<report-1@mx.test>",
  });
}

/** Each finding as "recipient kind", with "?" after an ambiguous one. */
export async function outcomes(input: Uint8Array | string): Promise<string[]> {
  const { findings } = await readBounce(input);
  return findings.map(({ recipient, kind, ambiguous }) => `${recipient} ${kind}${ambiguous ? "?" : ""}`);
}
