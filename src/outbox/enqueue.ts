import { z } from "zod";
import type { Stream } from "../config/resolve.js";
import { type Core, streamNamed } from "../core.js";
import { type Queryable, queryOne, sql } from "../db/queryable.js";
import { PosternError } from "../errors.js";
import { LIMITS } from "../limits.js";
import { identityOf, type Mailbox } from "../policy/address.js";
import type { Fact } from "../policy/facts.js";
import { type Conditions, decide } from "../policy/verdict.js";
import { MESSAGE_STATES, type MessageState } from "../policy/vocabulary.js";
import { isAllowed, keysOf } from "../suppression/subject.js";
import { newId } from "../util/ids.js";
import { packContent } from "./content.js";
import type { NewMessage } from "./input.js";
import { applyMoves, type Move } from "./moves.js";
import { afterStop } from "./steps.js";

const queued = z.object({
  id: z.string(),
  state: z.enum(MESSAGE_STATES),
  reason: z.string().optional(),
  duplicate: z.boolean(),
  differs: z
    .array(z.enum(["to", "content"]))
    .optional()
    .describe("What a repeat changed. The first message stands."),
});

export const enqueueResult = queued.extend({
  messages: z
    .array(queued.extend({ to: z.string() }))
    .optional()
    .describe("With several recipients, one entry each."),
});

type Queued = z.output<typeof queued>;
export type EnqueueResult = z.output<typeof enqueueResult>;

interface Recipient {
  id: string;
  mailbox: Mailbox;
  identity: string;
  recipient: string;
  domain: string;
  account: string | null;
}

interface Earlier {
  id: string;
  state: MessageState;
  reason: string | null;
  recipient: string;
  account: string | null;
  contentDigest: string | null;
}

interface Stored {
  conditions: Conditions;
  results: { facts?: Fact[] | null; earlier?: Earlier }[];
}

const store = sql<{ stored: string }>`SELECT postern.enqueue($1::text::json, $2::text) AS stored`;

/** Each address once. The account is the first one's: a copied accountant's opt-out is not the customer's. */
function recipientsOf(core: Core, { to, cc = [], bcc = [], account }: NewMessage): [Recipient, ...Recipient[]] {
  const unique = new Map<string, Recipient>();
  for (const mailbox of [...to, ...cc, ...bcc]) {
    const identity = identityOf(mailbox.address) as string;
    if (unique.has(identity)) continue;
    const owner = unique.size === 0 ? (account ?? null) : null;
    unique.set(identity, { id: newId(), mailbox, identity, account: owner, ...keysOf(core, identity) });
  }
  const [first, ...others] = unique.values();
  if (first && unique.size <= LIMITS.recipients) return [first, ...others];
  throw new PosternError(
    "invalid_input",
    `Invalid input. to: give 1 to ${LIMITS.recipients} recipients, counting cc and bcc.`,
  );
}

function repeatOf(earlier: Earlier, wanted: Recipient, contentDigest: string | undefined, several: boolean): Queued {
  const sameAddress = earlier.recipient === wanted.recipient;
  const sameAccount = earlier.account && wanted.account ? earlier.account === wanted.account : undefined;
  if (!several && !(sameAccount ?? sameAddress)) {
    throw new PosternError(
      "idempotency_conflict",
      `Nothing was queued: message ${earlier.id} already uses this idempotencyKey for another person. ` +
        "To send a second message, choose a new key.",
    );
  }
  const differs: Queued["differs"] = [];
  if (!sameAddress) differs.push("to");
  if (earlier.contentDigest !== contentDigest) differs.push("content");
  const { id, state, reason } = earlier;
  return { id, state, ...(reason && { reason }), duplicate: true, ...(differs.length > 0 && { differs }) };
}

function gate(
  core: Core,
  stream: Stream,
  wanted: Recipient,
  facts: Fact[],
  conditions: Conditions,
  later: boolean,
): Move | undefined {
  const { policy } = core.settings;
  const verdict = decide({
    policy,
    stream,
    subject: wanted,
    facts,
    conditions,
    allowed: isAllowed(core, wanted.identity),
  });
  // What would stop a scheduled message now may be over when it is due; only a lasting block ends it here.
  if (verdict.verdict === "send" || (later && (verdict.verdict === "hold" || verdict.until))) return undefined;
  return {
    message: { id: wanted.id, attempt: 0, provider: stream.routes[0].name },
    from: ["ready"],
    stage: "enqueue",
    policy: policy.version,
    ...afterStop(verdict, stream, conditions.now),
  };
}

/** One statement, and a second only if the gate stops a recipient. */
export async function enqueue(core: Core, db: Queryable, message: NewMessage): Promise<EnqueueResult> {
  const { keys } = core;
  const { idempotencyKey, ref, scheduledAt, expiresAt } = message;
  const stream = streamNamed(core, message.stream);
  const recipients = recipientsOf(core, message);
  const several = recipients.length > 1 || message.shown !== undefined;
  const content = packContent(message, stream, several);
  const contentId = recipients[0].id;
  const contentDigest = idempotencyKey && keys.hash("content", content);
  const request = {
    ...{ ref, scheduledAt, expiresAt, several, contentId, contentDigest },
    key: idempotencyKey && keys.hash("idempotency", `${stream.name}\0${idempotencyKey}`),
    stream: stream.name,
    provider: stream.routes[0].name,
    priority: stream.priority,
    lifetimeMs: stream.expiresAfter,
    policy: core.settings.policy.version,
    contentBytes: content.length,
    recipients: recipients.map(({ id, recipient, domain, account, mailbox }) => ({
      ...{ id, recipient, domain, account },
      address: keys.encryptJson(mailbox, id),
    })),
  };
  const sealed = keys.encrypt(content, `content ${contentId}`).toString("base64");
  const { stored } = await queryOne(db, store, [JSON.stringify(request), sealed]);
  const { conditions, results }: Stored = JSON.parse(stored);

  const moves: Move[] = [];
  const messages = recipients.map((wanted, index): Queued => {
    const { earlier, facts } = results[index] ?? {};
    if (earlier) return repeatOf(earlier, wanted, contentDigest, several);
    const stop = gate(core, stream, wanted, facts ?? [], conditions, (scheduledAt ?? 0) > conditions.now);
    if (!stop) return { id: wanted.id, state: "ready", duplicate: false };
    moves.push(stop);
    return { id: wanted.id, state: stop.state, reason: stop.reason, duplicate: false };
  });
  await applyMoves(core, db, moves);
  core.wake();
  const first = messages[0] as Queued;
  if (!several) return first;
  return {
    ...first,
    messages: recipients.map(({ mailbox }, index) => ({ ...(messages[index] as Queued), to: mailbox.address })),
  };
}
