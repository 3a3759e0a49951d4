// Nodemailer's own pool sends a message again when its connection closes, which can mail someone twice.
import SMTPConnection from "nodemailer/lib/smtp-connection";
import { SECOND } from "../../util/time.js";

export interface Server {
  options: SMTPConnection.Options;
  auth?: { user: string; pass: string };
}

const MESSAGES_PER_CONNECTION = 100;
const IDLE_MS = 10 * SECOND;

/** Runs one exchange. It ends with the server's answer, a broken connection, or the deadline. */
export function exchange<T>(
  connection: SMTPConnection,
  signal: AbortSignal,
  start: (done: (error?: Error | null, result?: T) => void) => void,
): Promise<T> {
  return new Promise((resolve, reject) => {
    const done = (error?: Error | null, result?: T): void => {
      signal.removeEventListener("abort", late);
      connection.off("error", done).off("end", closed);
      if (!error) {
        resolve(result as T);
        return;
      }
      reject(error);
      connection.close();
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

  constructor(server: Server) {
    this.#server = server;
  }

  async take(signal: AbortSignal): Promise<SMTPConnection> {
    for (const connection of this.#idle.keys()) {
      this.#forget(connection);
      if (!connection.destroyed) return connection;
    }
    const { options, auth } = this.#server;
    const connection = new SMTPConnection({ ...options, socketCloseTimeout: 0 });
    // An idle connection that breaks marks itself destroyed, and is passed over.
    connection.on("error", () => undefined);
    await exchange(connection, signal, (done) => connection.connect(done));
    if (auth) await exchange(connection, signal, (done) => connection.login(auth, done));
    return connection;
  }

  giveBack(connection: SMTPConnection): void {
    const uses = (this.#uses.get(connection) ?? 0) + 1;
    this.#uses.set(connection, uses);
    if (uses >= MESSAGES_PER_CONNECTION) this.#retire(connection);
    else
      this.#idle.set(
        connection,
        setTimeout(() => this.#retire(connection), IDLE_MS),
      );
  }

  close(): void {
    for (const connection of this.#idle.keys()) this.#retire(connection);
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
