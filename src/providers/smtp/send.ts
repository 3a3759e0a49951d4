import { Readable } from "node:stream";
import type SMTPConnection from "nodemailer/lib/smtp-connection";
import { domainOf, envelopeSpelling } from "../../policy/address.js";
import type { OutgoingMessage, SendResult } from "../contract.js";
import { composeMime } from "../shared/mime.js";
import { signDkim } from "./dkim.js";
import type { ConnectionPool } from "./pool.js";
import { TRACKING_HEADER, withToken } from "./proof.js";
import { type SmtpError, sortRefusal } from "./refusal.js";
import type { SmtpSettings } from "./settings.js";

export interface Letter {
  envelope: SMTPConnection.Envelope;
  mime: Buffer;
}

/** The token goes in four places, because relays and reports each keep only some of them. */
export async function letterFor(settings: SmtpSettings, message: OutgoingMessage, token: string): Promise<Letter> {
  const { returnPath, verp, imap, dkim } = settings;
  const sender = envelopeSpelling(message.sender.address);
  const domain = domainOf(sender).toLowerCase();
  const marked = { ...message, headers: { ...message.headers, [TRACKING_HEADER]: token } };
  const unsigned = await composeMime(marked, `<${token}@${domain}>`);
  const mime = dkim ? await signDkim(unsigned, dkim, domain) : unsigned;
  const envelope = {
    from: returnPath ? envelopeSpelling(verp ? withToken(returnPath, token) : returnPath) : sender,
    to: [envelopeSpelling(message.to)],
    size: mime.length,
    // A report that Postern reads needs only the headers back.
    dsn: returnPath || imap ? { envid: token, ret: "HDRS" } : undefined,
  };
  return { envelope, mime };
}

export async function send(pool: ConnectionPool, { envelope, mime }: Letter, signal: AbortSignal): Promise<SendResult> {
  const international = /[^ -~]/.test(String(envelope.to));
  let bodySent = false;
  const body = Readable.from([mime]).on("resume", () => {
    bodySent = true;
  });
  try {
    const { response, serverMessageId } = await pool.send(envelope, body, signal);
    return { status: "accepted", providerId: serverMessageId, detail: response };
  } catch (error) {
    return sortRefusal(error as SmtpError, { bodySent, international });
  }
}
