import { z } from "zod";
import { actingFor, type Core } from "../../config/core.js";
import { cellOfTenant, scopeOfTenant } from "../../db/cells.js";
import { type Queryable, queryOne, sql } from "../../db/queryable.js";
import { conditionsOfTenants } from "../../db/routines/conditions.js";
import { within } from "../../db/scope.js";
import { type Conditions, conditionsOf, type ManyConditions } from "../../policy/conditions.js";
import type { History } from "../../policy/facts.js";
import { decide } from "../../policy/verdict.js";
import { MESSAGE_STATES, type MessageState } from "../../policy/vocabulary.js";
import { historiesOf } from "../../records/events/facts.js";
import { isAllowed } from "../../records/identifiers/recipient-keys.js";
import { applyMoves, type Destination, type Move } from "../../records/messages/moves.js";
import { groupBy } from "../../util/collections.js";
import { PosternError } from "../../util/errors.js";
import { traceEnqueue } from "../spans.js";
import { afterStop } from "../steps.js";
import type { NewMessage } from "./input.js";
import { type EnqueueRequest, type RequestRecipient, requestOf } from "./request.js";

export type Enqueuer = Pick<Core, "db" | "keys" | "settings" | "streams" | "tally" | "tenant" | "tenants" | "wakeup">;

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

interface Earlier {
  id: string;
  state: MessageState;
  reason: string | null;
  recipient: string;
  contentDigest: string | null;
  /** The idempotency key is already in use for another recipient. */
  conflict: boolean;
}

/** What became of one recipient. */
interface StoredRecipient {
  facts?: History | null;
  /** In a batch, this stands in place of `facts`. */
  mayHaveFacts?: boolean;
  earlier?: Earlier;
}

type CellMove = Move & { cell: number };

const storeOne = sql<{ stored: string }>`
  SELECT json_build_array(postern.gate_conditions(CURRENT_TENANT),
                          ARRAY[postern.enqueue(CURRENT_CELL, CURRENT_TENANT, $1::text::json, $2::text, false)])::text AS stored`;

const storeMany = sql<{ stored: string }>`
  SELECT json_build_array(${conditionsOfTenants(sql`$4::text::integer[]`)},
                          postern.enqueue_many($3::text::smallint[], $4::text::integer[], $1::text::json, $2::text))::text AS stored`;

function repeatOf({ contentDigest, stream }: EnqueueRequest, wanted: RequestRecipient, earlier: Earlier): Queued {
  if (earlier.conflict) {
    throw new PosternError(
      "idempotency_conflict",
      `Nothing was queued: message ${earlier.id} already uses this idempotencyKey for another person. ` +
        "To send a second message, choose a new key.",
    );
  }
  const differs: Queued["differs"] = [];
  if (earlier.recipient !== wanted.recipient) differs.push("to");
  if (earlier.contentDigest !== contentDigest) differs.push("content");
  const { state, reason } = stream.conceal ? ({ state: "ready", reason: null } as const) : earlier;
  return { id: earlier.id, state, ...(reason && { reason }), duplicate: true, ...(differs.length > 0 && { differs }) };
}

/**
 * The move that the gate's verdict calls for, or nothing if the message simply stays ready. On a stream with `conceal`
 * the gate runs only at the claim, so that the answer and its timing are the same for every address.
 */
function gate(
  core: Pick<Core, "settings">,
  { stream, scheduledAt }: EnqueueRequest,
  wanted: RequestRecipient,
  facts: History,
  conditions: Conditions,
): Destination | undefined {
  if (stream.conceal) return undefined;
  const { policy } = core.settings;
  const verdict = decide({
    policy,
    stream,
    subject: wanted,
    facts,
    conditions,
    allowed: isAllowed(core, wanted.identity),
  });
  if (verdict.verdict === "send") {
    return verdict.reason?.startsWith("would-")
      ? { state: "ready", reason: verdict.reason, eventId: verdict.eventId }
      : undefined;
  }
  // What would stop a scheduled message now may be over when it is due; only a lasting block ends it here.
  const passing = verdict.verdict === "hold" || Boolean(verdict.until);
  return scheduledAt > conditions.now && passing ? undefined : afterStop(verdict, stream, conditions.now);
}

function resultOf(
  core: Pick<Core, "settings" | "tally">,
  request: EnqueueRequest,
  stored: StoredRecipient[],
  conditions: Conditions,
  gated: ReadonlyMap<string, Destination | undefined>,
  moves: CellMove[],
): EnqueueResult {
  const { stream, recipients, several } = request;
  const messages = recipients.map((wanted, index): Queued => {
    const { id } = wanted;
    const { earlier, facts } = stored[index] ?? {};
    if (earlier) {
      core.tally.add("duplicate-message", { stream: stream.name });
      return repeatOf(request, wanted, earlier);
    }
    const to = gated.has(id) ? gated.get(id) : gate(core, request, wanted, facts ?? [], conditions);
    if (!to) return { id, state: "ready", duplicate: false };
    const message = { id, attempt: 0, provider: stream.routes[0].name };
    moves.push({
      cell: cellOfTenant(request.tenant),
      message,
      from: ["ready"],
      stage: "enqueue",
      policy: core.settings.policy.version,
      ...to,
    });
    return { id, state: to.state, reason: to.reason, duplicate: false };
  });
  const first = messages[0] as Queued;
  if (!several) return first;
  return {
    ...first,
    messages: recipients.map(({ mailbox }, index) => ({ ...(messages[index] as Queued), to: mailbox.address })),
  };
}

/** By message id: what the gate makes of those recipients of a batch whose facts have yet to be read. */
async function gateBatch(
  core: Pick<Core, "settings">,
  db: Queryable,
  requests: readonly EnqueueRequest[],
  stored: StoredRecipient[][],
  conditions: ManyConditions,
): Promise<Map<string, Destination | undefined>> {
  const unread = requests.flatMap((request, index) =>
    request.recipients.flatMap((wanted, at) => (stored[index]?.[at]?.mayHaveFacts ? [{ ...wanted, request }] : [])),
  );
  const gated = new Map<string, Destination | undefined>();
  for (const [tenant, own] of groupBy(unread, ({ request }) => request.tenant)) {
    for await (const [wanted, facts] of historiesOf(within(db, scopeOfTenant(tenant)), own))
      gated.set(wanted.id, gate(core, wanted.request, wanted, facts, conditionsOf(conditions, tenant)));
  }
  return gated;
}

async function storeRequests(
  db: Queryable,
  requests: readonly EnqueueRequest[],
): Promise<[ManyConditions, StoredRecipient[][]]> {
  const heads = requests.map(({ json }) => json).join();
  const encrypted: Buffer[] = [];
  for (const request of requests) {
    const content = request.encrypt();
    // Waiting only when needed keeps calls that share a connection in the order in which they were made.
    encrypted.push(Buffer.isBuffer(content) ? content : await content);
  }
  const contents = encrypted.map((content) => content.toString("base64")).join();
  const tenants = requests.map(({ tenant }) => tenant);
  const cells = tenants.map(cellOfTenant);
  const [only] = tenants;
  const row =
    only !== undefined && requests.length === 1
      ? await queryOne(within(db, scopeOfTenant(only)), storeOne, [heads, contents])
      : await queryOne(db, { ...storeMany, needs: cells }, [`[${heads}]`, contents, `{${cells}}`, `{${tenants}}`]);
  return JSON.parse(row.stored);
}

/** One statement. More follow only if the gate stops a recipient, or if some in a batch have facts. */
export async function storeAndGate(
  core: Enqueuer,
  db: Queryable,
  requests: readonly EnqueueRequest[],
): Promise<EnqueueResult[]> {
  const [conditions, stored] = await storeRequests(db, requests);
  const isBatch = requests.length > 1;
  const gated = isBatch ? await gateBatch(core, db, requests, stored, conditions) : new Map();
  const moves: CellMove[] = [];
  const results = requests.map((request, index) =>
    resultOf(
      core,
      request,
      stored[index] ?? [],
      isBatch ? conditionsOf(conditions, request.tenant) : conditions,
      gated,
      moves,
    ),
  );
  for (const [cell, own] of groupBy(moves, (move) => move.cell)) await applyMoves(core, within(db, { cell }), own);
  core.wakeup.notify();
  return results;
}

export const enqueue = (core: Enqueuer, db: Queryable, message: NewMessage): Promise<EnqueueResult> =>
  traceEnqueue(message, async () => {
    const owner = message.tenant === undefined ? core : await actingFor(core, message.tenant, db);
    return (await storeAndGate(core, db, [requestOf(owner, message)]))[0] as EnqueueResult;
  });
