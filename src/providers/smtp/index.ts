import { messageOf } from "../../errors.js";
import type { Adapter, Reading } from "../contract.js";
import { imapFeed } from "./imap.js";
import { ConnectionPool, type Server } from "./pool.js";
import { tokenFor } from "./proof.js";
import { readReport } from "./reports.js";
import { letterFor, send } from "./send.js";
import { endpointOf, type SmtpSettings, settings } from "./settings.js";

function serverOf(given: SmtpSettings): Server {
  const { host, port, secure, startTls, user, password } = endpointOf(given);
  return {
    options: {
      ...{ host, secure, name: given.helloName, tls: { ca: given.ca } },
      port: port || (secure ? 465 : 587),
      requireTLS: startTls === "require",
      ignoreTLS: startTls === "off",
    },
    auth: user ? { user, pass: password } : undefined,
  };
}

export const adapter: Adapter<typeof settings> = {
  settings,
  create(given, { sign }) {
    const pool = new ConnectionPool(serverOf(given));
    const parse = (mail: Buffer): Promise<Reading[]> => readReport(sign, mail);
    const { imap } = given;
    return {
      send: (message, signal) =>
        letterFor(given, message, tokenFor(sign, message)).then(
          (letter) => send(pool, letter, signal),
          (error) => ({ status: "failed", detail: `The mail could not be composed: ${messageOf(error)}` }),
        ),
      parse,
      feeds: imap && [...new Set(imap.folders)].map((folder) => imapFeed(imap, folder, parse)),
      close: () => pool.close(),
    };
  },
};
