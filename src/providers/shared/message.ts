// Pieces for turning an outgoing message into a provider's request.
import { envelopeSpelling, formatMailbox, type Mailbox } from "../../policy/address.js";
import type { Attachment, OutgoingMessage } from "../contract.js";

/** The name under which our tag travels in a provider's metadata. */
export const TAG_VARIABLE = "postern";

const TAG = /\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}-[a-z0-9]{8}\b/;

/** Our tag, in a field that holds other labels too. */
export const findTag = (labels: unknown): string | undefined => TAG.exec(JSON.stringify(labels) ?? "")?.[0];

/** Our tag, and as many of the caller's as `fit`. One too many would cost the mail, or our tag with it. */
export function variablesOf(
  { tag, tags }: OutgoingMessage,
  fit: (entries: [name: string, value: string][]) => boolean = () => true,
): Record<string, string> {
  const entries: [string, string][] = [[TAG_VARIABLE, tag]];
  for (const entry of Object.entries(tags)) {
    if (entry[0] !== TAG_VARIABLE && fit([...entries, entry])) entries.push(entry);
  }
  return Object.fromEntries(entries);
}

export const withinJsonBytes =
  (max: number) =>
  (entries: [string, string][]): boolean =>
    JSON.stringify(Object.fromEntries(entries)).length <= max;

export interface Party {
  email: string;
  name?: string;
}

export const party = ({ address, name }: Mailbox): Party => ({ email: envelopeSpelling(address), name });

export const headerOf = (...mailboxes: Mailbox[]): string =>
  mailboxes.map(({ address, name }) => formatMailbox({ address: envelopeSpelling(address), name })).join(", ");

/** Several APIs refuse an empty list or object where they accept none at all. */
export const unlessEmpty = <Value extends object>(value: Value): Value | undefined =>
  Object.keys(value).length > 0 ? value : undefined;

export type EncodedFile = Omit<Attachment, "content"> & { content: string; disposition: "inline" | "attachment" };

/** The attachments in base64, each in the provider's shape; with `only`, those of one disposition. */
export function filesOf<Shape>(
  { attachments }: OutgoingMessage,
  shape: (file: EncodedFile) => Shape,
  only?: EncodedFile["disposition"],
): Shape[] | undefined {
  const shaped = attachments.flatMap((file) => {
    const disposition = file.cid ? "inline" : "attachment";
    return only && only !== disposition
      ? []
      : [shape({ ...file, disposition, content: file.content.toString("base64") })];
  });
  return unlessEmpty(shaped);
}

/** The shape that SendGrid defined and Mailtrap took over. */
export const contentIdFile = ({ filename, content, contentType, disposition, cid }: EncodedFile): object => ({
  filename,
  content,
  disposition,
  type: contentType,
  content_id: cid,
});

/** The plain part. Mail that is only an attachment gets a blank one, because most APIs demand a body. */
export const textOf = ({ text, html }: OutgoingMessage): string | undefined => text || (html ? undefined : " ");

/** The fields that MailerSend and Mailtrap name alike. Both take one reply address. */
export const plainFieldsOf = (message: OutgoingMessage): object => ({
  from: party(message.sender),
  to: [party(message.recipient)],
  reply_to: message.replyTo.map(party)[0],
  subject: message.subject,
  text: textOf(message),
  html: message.html,
});
