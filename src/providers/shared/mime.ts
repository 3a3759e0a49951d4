import MailComposer from "nodemailer/lib/mail-composer";
import { domainOf, identityOf } from "../../policy/address.js";
import type { OutgoingMessage } from "../contract.js";

/** Headers that hold URLs, which encoding or folding would break. */
const isVerbatim = (name: string, value: string): boolean => /^list-/i.test(name) && /^[ -~]{0,950}$/.test(value);

/** The message as MIME. It is the same at every attempt, as a provider's idempotency check needs. */
export function composeMime(message: OutgoingMessage, messageId?: string): Promise<Buffer> {
  const { sender, recipient, shown, replyTo, subject, text, html } = message;
  const headers = Object.entries(message.headers).map(([name, value]) => [
    name,
    isVerbatim(name, value) ? { prepared: true, value } : value,
  ]);
  const ownId = Object.entries(message.headers).find(([name]) => name.toLowerCase() === "message-id")?.[1];
  return new MailComposer({
    ...{ from: sender, to: shown?.to ?? recipient, cc: shown?.cc, replyTo, subject, text, html },
    headers: Object.fromEntries(headers),
    // Base64 for every file: as text, a CSV's line ends would be rewritten.
    attachments: message.attachments.map((file) => ({ ...file, contentTransferEncoding: "base64" })),
    messageId: ownId ?? messageId ?? `<${message.tag}@${domainOf(identityOf(sender.address) ?? "")}>`,
    date: new Date(message.createdAt),
    baseBoundary: message.id.replaceAll("-", ""),
    disableFileAccess: true,
    disableUrlAccess: true,
  })
    .compile()
    .build();
}
