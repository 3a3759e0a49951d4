// As much of an IMAP server as a reader needs. test/services runs the same feed against Dovecot.
import { createInterface } from "node:readline";
import { serveSockets } from "./support.js";

const inSet = (set, uid, last) =>
  set.split(",").some((range) => {
    const ends = range.split(":").map((end) => (end === "*" ? last : Number(end)));
    return uid >= Math.min(...ends) && uid <= Math.max(...ends);
  });

export async function startMailbox() {
  const mailbox = {
    mails: [],
    uidValidity: 1,
    secret: "secret",
    commands: [],
    /** A command that matches gets no answer, and the connection is dropped. */
    dropAt: /$^/,
    /** Adds a mail as a delivery agent would. */
    deliver(mail, to = "bounces@return.shop.test") {
      const trace = `Return-Path: <>\r\nDelivered-To: ${to}\r\nReceived: by mx.shop.test; ${new Date().toUTCString()}\r\n`;
      mailbox.mails.push({ uid: (mailbox.mails.at(-1)?.uid ?? 0) + 1, source: Buffer.from(trace + mail) });
    },
  };
  const matching = (set) => mailbox.mails.filter(({ uid }) => inSet(set, uid, mailbox.mails.at(-1).uid));

  function fetched({ uid, source }, command) {
    const limit = /BODY\.PEEK\[\]<0\.(\d+)>/.exec(command)?.[1];
    const start = source.subarray(0, Number(limit));
    const item = limit ? `BODY[]<0> {${start.length}}\r\n${start.toString("latin1")}` : `RFC822.SIZE ${source.length}`;
    return `* ${mailbox.mails.findIndex((mail) => mail.uid === uid) + 1} FETCH (UID ${uid} ${item})`;
  }

  /** The untagged lines, then the result. */
  function answer(command) {
    const [verb, first, second] = command.replace(/^UID /, "").replaceAll('"', "").split(" ");
    const allowed = (given) => [given === mailbox.secret ? "OK" : "NO [AUTHENTICATIONFAILED]"];
    if (verb === "CAPABILITY") return ["* CAPABILITY IMAP4rev1 SASL-IR AUTH=XOAUTH2", "OK"];
    if (verb === "LOGIN") return allowed(second);
    if (verb === "AUTHENTICATE") return allowed(/Bearer ([\w-]+)/.exec(atob(second))[1]);
    if (verb === "LIST") return second === "Missing" ? ["OK"] : [`* LIST () "/" "${second}"`, "OK"];
    if (verb === "EXAMINE" && first === "Missing") return ["NO"];
    if (verb === "EXAMINE")
      return [`* ${mailbox.mails.length} EXISTS`, `* OK [UIDVALIDITY ${mailbox.uidValidity}] .`, "OK [READ-ONLY]"];
    if (verb === "SEARCH")
      return [["* SEARCH", ...matching(/UID (\d+:\*)/.exec(command)[1]).map(({ uid }) => uid)].join(" "), "OK"];
    if (verb === "FETCH") return [...matching(first).map((mail) => fetched(mail, command)), "OK"];
    return [verb === "LOGOUT" || verb === "LSUB" ? "OK" : "BAD"];
  }

  const port = await serveSockets((socket) => {
    socket.write("* OK ready\r\n");
    createInterface({ input: socket, crlfDelay: Number.POSITIVE_INFINITY })
      .on("error", () => undefined)
      .on("line", (line) => {
        const [, tag, command] = /^(\S+) (.*)$/.exec(line);
        mailbox.commands.push(command);
        if (mailbox.dropAt.test(command)) return void socket.destroy();
        const lines = answer(command);
        socket.write([...lines.slice(0, -1), `${tag} ${lines.at(-1)} done\r\n`].join("\r\n"), "latin1");
      });
  });
  return Object.assign(mailbox, { settings: { url: `imap://127.0.0.1:${port}`, user: "bounces", password: "secret" } });
}
