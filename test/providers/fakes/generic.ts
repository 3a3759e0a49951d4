import { API_KEY, addressIn, file, hasBearer, iso, slice, standardScheme, uuidOf } from "./wire.js";

const item = ({ n, kind, to, at, mail, reply }) => ({
  id: `event-${n}`,
  kind: kind === "bounce" ? "bounce-permanent" : kind,
  recipient: to,
  occurredAt: iso(at),
  messageId: mail.tag,
  diagnostic: reply,
});

export const generic = {
  ...standardScheme("webhook"),
  settings: (url) => ({
    type: "generic",
    sendUrl: `${url}/send`,
    feedUrl: `${url}/feed`,
    token: API_KEY,
    idempotent: true,
  }),
  wrongKey: { token: "revoked" },
  pageSize: 500,
  unlisting: null,
  settles: "key",
  authorized: hasBearer,
  idOf: uuidOf,
  sendRoute: "POST /send",
  idempotencyKey: ({ headers }) => headers["idempotency-key"],
  readMail: ({ json }) => ({
    ...json,
    from: addressIn(json.from),
    tag: json.id,
    replyTo: json.headers["Reply-To"],
    files: json.attachments.map((each) => file(each.filename, each.content, each.cid)),
  }),
  accepted: ({ id }) => ({ json: { id } }),
  answers: [
    [503, {}, "retry"],
    [422, {}, "failed"],
  ],
  item,
  batch: (items) => items,
  routes: {
    "GET /feed": ({ events }, { query }) => {
      const page = slice(events, query.cursor, query.limit);
      const cursor = Number(query.cursor ?? 0) + page.length;
      return { json: { events: page.map(item), cursor: `${cursor}`, more: cursor < events.length } };
    },
  },
};
