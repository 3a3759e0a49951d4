import {
  addressIn,
  contentIdFiles,
  hasBearer,
  iso,
  keyed,
  NOT_FOUND,
  namedValues,
  newestFirst,
  removal,
  standardScheme,
  uuidOf,
} from "./wire.js";

const TYPES = {
  delivered: "email.delivered",
  bounce: "email.bounced",
  complaint: "email.complained",
  unsubscribe: "contact.updated",
};

function item({ kind, to, at, mail, reply }) {
  const bounce = reply && {
    type: "Permanent",
    subType: "General",
    message: "A hard bounce.",
    diagnosticCode: [`smtp; ${reply}`],
  };
  const data =
    kind === "unsubscribe"
      ? { email: to, unsubscribed: true }
      : { email_id: mail.id, to: [to], tags: { postern: mail.tag }, bounce };
  return { type: TYPES[kind], created_at: iso(at), data };
}

const restTime = (at) => iso(at).replace("T", " ").replace("Z", "+00");
const row = ({ n, kind, to, at }) => ({ id: `msg_${n}`, email: to, origin: kind, created_at: restTime(at) });

function page(events, { limit, after }, shape) {
  const rows = newestFirst(events);
  const rest = rows.slice(rows.findIndex(({ n }) => `msg_${n}` === after) + 1);
  return { json: { object: "list", has_more: rest.length > limit, data: rest.slice(0, limit).map(shape) } };
}

export const resend = {
  ...standardScheme("svix"),
  settings: keyed("resend"),
  pageSize: 100,
  list: "bare",
  settles: "key",
  authorized: (request) => hasBearer(request) && request.headers["user-agent"],
  unauthorized: { status: 400, json: { name: "validation_error", message: "API key is invalid" } },
  idOf: uuidOf,
  sendRoute: "POST /emails",
  idempotencyKey: ({ headers, body }) => headers["idempotency-key"] && headers["idempotency-key"] + body,
  readMail: ({ json }) => ({
    ...json,
    from: addressIn(json.from),
    to: json.to.join(),
    tag: namedValues(json.tags).postern,
    replyTo: json.reply_to?.[0],
    files: contentIdFiles(json),
  }),
  accepted: ({ id }) => ({ json: { id } }),
  answers: [
    [422, { name: "invalid_attachment" }, "failed"],
    [409, { name: "concurrent_idempotent_requests" }, "unknown"],
    [409, { name: "invalid_idempotent_request" }, "unknown"],
    [429, { name: "daily_quota_exceeded" }, "fault"],
    [403, { name: "validation_error", message: "The shop.test domain is not verified." }, "fault"],
  ],
  item,
  routes: {
    "GET /webhooks": () => ({
      json: {
        data: [
          { id: "theirs", endpoint: "https://crm.shop.test/hook" },
          { id: "ours", endpoint: "https://mail.shop.test/webhooks/main" },
        ],
      },
    }),
    "GET /webhooks/ours/events": ({ events }, { query }) =>
      page(events, query, ({ n, kind, at, status = "failed" }) => ({
        id: `msg_${n}`,
        type: TYPES[kind],
        created_at: restTime(at),
        status,
      })),
    "GET /webhooks/ours/events/*": ({ events }, { params }) => ({
      json: { payload: item(events.find(({ n }) => `msg_${n}` === params[0])) },
    }),
    "GET /suppressions": ({ list }, { query }) =>
      page(
        list.filter(({ kind }) => kind !== "unsubscribe"),
        query,
        row,
      ),
    "GET /suppressions/*": ({ list }, { params }) => {
      const entry = list.find(({ to }) => to === params[0]);
      return entry ? { json: row(entry) } : NOT_FOUND;
    },
    "DELETE /suppressions/*": (account, { params }) => removal(account.unlist(({ to }) => to === params[0])),
  },
};
