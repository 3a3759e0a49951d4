import { sign } from "node:crypto";
import { API_KEY, keyed, keyPairScheme, readMime, uuidOf } from "./wire.js";

const error = (code) => ({ status: "error", data: { code } });

const delivery = ({ kind, at, reply }) => ({
  status: kind === "delivered" ? "Sent" : "HardFail",
  details: "A note of Postal's",
  output: reply ?? "250 OK",
  timestamp: at / 1000 + 0.000123,
});

export const postal = {
  ...keyPairScheme("rsa", { modulusLength: 2048 }),
  settings: keyed("postal"),
  pageSize: 10,
  /** It knows neither complaints nor opt-outs, and can be asked only about our own mail. */
  onlyDeliveries: true,
  unlisting: "unsupported",
  settles: "event",
  authorized: ({ headers }) => headers["x-server-api-key"] === API_KEY,
  unauthorized: { json: error("InvalidServerAPIKey") },
  idOf: (n) => `${n}`,
  sendRoute: "POST /api/v1/send/raw",
  async readMail({ json }) {
    const mail = await readMime(json.data);
    return { ...mail, to: json.rcpt_to.join(), tag: mail.headers["X-Postal-Tag"] };
  },
  accepted: ({ id, to }) => ({
    json: { status: "success", data: { messages: { [to]: { id: Number(id), token: "t" } } } },
  }),
  answers: [
    [200, error("NoContent"), "failed"],
    [200, { status: "parameter-error", data: {} }, "failed"],
    [200, error("ServerSuspended"), "fault"],
    [200, error("UnauthenticatedFromAddress"), "fault"],
  ],
  item: (event) => ({
    event: event.kind === "delivered" ? "MessageSent" : "MessageDeliveryFailed",
    uuid: uuidOf(event.n),
    payload: {
      ...delivery(event),
      message: { id: Number(event.mail.id), direction: "outgoing", to: event.to, tag: event.mail.tag },
    },
  }),
  sign: (body, { privateKey }) => ({
    body,
    headers: { "x-postal-signature-256": sign("sha256", Buffer.from(body), privateKey).toString("base64") },
  }),
  routes: {
    "POST /api/v1/messages/deliveries": (account, { json }) => ({
      json: { status: "success", data: account.eventsOf(`${json.id}`).map(delivery) },
    }),
  },
};
