// Nodemailer's own pool sends a message again when its connection closes, which can mail someone twice.
import type { Readable } from "node:stream";
import SMTPConnection from "nodemailer/lib/smtp-connection";
import { SECOND } from "../../util/time.js";
import type { SmtpError } from "./refusal.js";

export interface Server {
  options: SMTPConnection.Options;
  auth?: { user: string; pass: string };
}

const MESSAGES_PER_CONNECTION = 100;
/** Servers slow down a client after some errors in a row: Postfix after ten. */
const USES_PER_REFUSAL = 20;
const IDLE_MS = 10 * SECOND;

/** Runs one exchange. It ends with the server's answer, a broken connection, or the deadline. */
function exchange<T>(
  connection: SMTPConnection,
  signal: AbortSignal,
  start: (done: (error?: Error | null, result?: T) => void) => void,
): Promise<T> {
  return new Promise((resolve, reject) => {
    const done = (error?: Error | null, result?: T): void => {
      signal.removeEventListener("abort", late);
      connection.off("error", done).off("end", closed);
      if (error) reject(error);
      else resolve(result as T);
    };
    const late = (): void => done(new Error("The server did not answer in time"));
    // A refusal that closes the connection is reported just after "end", and says more.
    const closed = (): void => queueMicrotask(() => done(new Error("The server closed the connection")));
    signal.addEventListener("abort", late);
    connection.on("error", done).on("end", closed);
    if (signal.aborted) late();
    else start(done);
  });
}

export class ConnectionPool {
  readonly #server: Server;
  readonly #idle = new Map<SMTPConnection, NodeJS.Timeout>();
  readonly #uses = new WeakMap<SMTPConnection, number>();
  #closed = false;

  constructor(server: Server) {
    this.#server = server;
  }

  /** One transaction, on an idle connection or a new one. */
  async send(
    envelope: SMTPConnection.Envelope,
    body: Readable,
    signal: AbortSignal,
  ): Promise<SMTPConnection.SentMessageInfo> {
    const connection = this.#takeIdle() ?? (await this.#open(signal));
    try {
      const sent = await exchange<SMTPConnection.SentMessageInfo>(connection, signal, (done) =>
        connection.send(envelope, body, done),
      );
      this.#giveBack(connection, 1);
      return sent;
    } catch (error) {
      // A server that is throttling us is not helped by a new connection and login for each refusal.
      if ((error as SmtpError).command === "RCPT TO") await this.#reset(connection, signal);
      else connection.close();
      throw error;
    }
  }

  close(): void {
    this.#closed = true;
    for (const connection of this.#idle.keys()) this.#retire(connection);
  }

  #takeIdle(): SMTPConnection | undefined {
    for (const connection of this.#idle.keys()) {
      this.#forget(connection);
      if (!connection.destroyed) return connection;
    }
    return undefined;
  }

  async #open(signal: AbortSignal): Promise<SMTPConnection> {
    const { options, auth } = this.#server;
    const connection = new SMTPConnection({ ...options, socketCloseTimeout: 0 });
    // An idle connection that breaks marks itself destroyed, and is passed over.
    connection.on("error", () => undefined);
    try {
      await exchange(connection, signal, (done) => connection.connect(done));
      if (auth) await exchange(connection, signal, (done) => connection.login({ ...auth }, done));
      return connection;
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  #reset(connection: SMTPConnection, signal: AbortSignal): Promise<void> {
    return exchange(connection, signal, (done) => connection.reset(done)).then(
      () => this.#giveBack(connection, USES_PER_REFUSAL),
      () => connection.close(),
    );
  }

  #giveBack(connection: SMTPConnection, cost: number): void {
    const uses = (this.#uses.get(connection) ?? 0) + cost;
    this.#uses.set(connection, uses);
    const retire = (): void => this.#retire(connection);
    if (this.#closed || uses >= MESSAGES_PER_CONNECTION) retire();
    else this.#idle.set(connection, setTimeout(retire, IDLE_MS));
  }

  #retire(connection: SMTPConnection): void {
    this.#forget(connection);
    connection.quit();
    // A server that never answers QUIT must not keep the process alive.
    if (connection._socket) connection._socket.unref();
  }

  #forget(connection: SMTPConnection): void {
    clearTimeout(this.#idle.get(connection));
    this.#idle.delete(connection);
  }
}
