import { Readable } from "node:stream";
import type SMTPConnection from "nodemailer/lib/smtp-connection";
import { z } from "zod";
import { envelopeSpelling } from "../../policy/address.js";
import { isLoopback } from "../../util/network.js";
import type { Adapter, OutgoingMessage, SendResult } from "../contract.js";
import { composeMime } from "../shared/mime.js";
import { ConnectionPool, exchange, type Server } from "./pool.js";
import { type SmtpError, sortRefusal } from "./refusal.js";

const settings = z.strictObject({
  url: z.url({
    protocol: /^smtps?$/,
    hostname: /./,
    error: 'must be like "smtp://user:password@host:587" or "smtps://..."',
  }),
  startTls: z.enum(["require", "offer", "off"]).optional(),
  /** A PEM certificate, for a server that a private authority signed. */
  ca: z.string().optional(),
  helloName: z.string().optional(),
});

function serverOf({ url, startTls, ca, helloName }: z.output<typeof settings>): Server {
  const { protocol, hostname, port, username, password } = new URL(url);
  const host = hostname.replace(/^\[|\]$/g, "");
  const secure = protocol === "smtps:";
  const tls = startTls ?? (isLoopback(host) ? "off" : username ? "require" : "offer");
  return {
    options: {
      ...{ host, secure, name: helloName, tls: { ca } },
      port: Number(port) || (secure ? 465 : 587),
      requireTLS: tls === "require",
      ignoreTLS: tls === "off",
    },
    auth: username ? { user: decodeURIComponent(username), pass: decodeURIComponent(password) } : undefined,
  };
}

async function send(pool: ConnectionPool, message: OutgoingMessage, signal: AbortSignal): Promise<SendResult> {
  let bodySent = false;
  try {
    const mime = await composeMime(message);
    const envelope = {
      from: envelopeSpelling(message.sender.address),
      to: [envelopeSpelling(message.to)],
      size: mime.length,
    };
    const connection = await pool.take(signal);
    const body = Readable.from([mime]).on("resume", () => {
      bodySent = true;
    });
    const { response, serverMessageId } = await exchange<SMTPConnection.SentMessageInfo>(connection, signal, (done) =>
      connection.send(envelope, body, done),
    );
    pool.giveBack(connection);
    return { status: "accepted", providerId: serverMessageId, detail: response };
  } catch (error) {
    return sortRefusal(error as SmtpError, bodySent);
  }
}

export const adapter: Adapter<typeof settings> = {
  settings,
  create(given) {
    const pool = new ConnectionPool(serverOf(given));
    return { send: (message, signal) => send(pool, message, signal), close: () => pool.close() };
  },
};
