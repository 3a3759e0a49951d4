// Turns a checked message into the arguments of postern.enqueue: hashed, encrypted and ready to store.

import { type Core, streamNamed } from "../../config/core.js";
import type { Stream } from "../../config/resolve.js";
import { purposeFor } from "../../config/tenant.js";
import { cellOfTenant } from "../../db/cells.js";
import { domainOf, identityOf, type Mailbox } from "../../policy/address.js";
import { mailboxProviderOf } from "../../policy/mailbox-providers.js";
import { keysOf } from "../../records/identifiers/recipient-keys.js";
import { senderKey } from "../../records/identifiers/senders.js";
import { proofOf } from "../../records/journal.js";
import { contentContext } from "../../records/messages/contents.js";
import { storedTags } from "../../records/messages/tags.js";
import { PosternError } from "../../util/errors.js";
import { newMessageId } from "../../util/ids.js";
import { LIMITS, MB } from "../../util/limits.js";
import { activeTraceparent } from "../../util/tracing.js";
import { packContent } from "../content.js";
import type { RecipientRole } from "../handoff/audience.js";
import { refuseUnfillablePlaceholder } from "../handoff/unsubscribe-link.js";
import type { NewMessage } from "./input.js";

export interface RequestRecipient {
  id: string;
  mailbox: Mailbox;
  identity: string;
  recipient: string;
  domain: string;
  account: string | null;
}

type RequestOwner = Pick<Core, "keys" | "settings" | "streams" | "tenant">;

export interface EnqueueRequest {
  tenant: number;
  stream: Stream;
  recipients: RequestRecipient[];
  /** The idempotency key applies to each recipient separately. */
  several: boolean;
  key: string | undefined;
  contentDigest: string | undefined;
  scheduledAt: number;
  /** The argument p_request of postern.enqueue. */
  json: string;
  contentBytes: number;
  /** Compresses and encrypts the content. Large content always goes to another thread. */
  encrypt(inBackground?: boolean): Buffer | Promise<Buffer>;
}

/** What an object in storage is taken to weigh, when a claim decides how much content to hold at once. */
const OBJECT_BYTES = 4 * MB;

const refusal = (problem: string): PosternError => new PosternError("invalid_input", `Invalid input. ${problem}.`);

/** Each address once. The account is the first one's: a copied accountant's opt-out is not the customer's. */
function recipientsOf(
  core: Pick<Core, "keys" | "tenant">,
  { to, cc = [], bcc = [], account, submitted }: NewMessage,
): [RequestRecipient, ...RequestRecipient[]] {
  const unique = new Map<string, RequestRecipient>();
  for (const mailbox of [...to, ...cc, ...bcc]) {
    const identity = identityOf(mailbox.address) as string;
    if (unique.has(identity)) continue;
    const owner = unique.size === 0 ? (account ?? null) : null;
    const id = unique.size === 0 && submitted ? submitted.id : newMessageId(cellOfTenant(core.tenant.number));
    unique.set(identity, { id, mailbox, identity, account: owner, ...keysOf(core, identity) });
  }
  const [first, ...others] = unique.values();
  if (first && unique.size <= LIMITS.recipients) return [first, ...others];
  throw refusal(`to: give 1 to ${LIMITS.recipients} recipients, counting cc and bcc`);
}

/** A sender may attach only from the listed buckets, whatever else Postern's credentials can read. */
function countObjects({ settings: { storage } }: Pick<Core, "settings">, { attachments = [] }: NewMessage): number {
  const urls = attachments.flatMap(({ object }) => object?.url ?? []);
  for (const url of urls) {
    const [bucket = "", ...key] = url.split("/").slice(2);
    if (!storage?.buckets.includes(bucket))
      throw refusal("attachments: an object's bucket is not in storage.buckets; add it there");
    if (key.some((part) => /^\.\.?$/.test(part)) || !url.isWellFormed())
      throw refusal('attachments: an object\'s key has a part "." or "..", or broken Unicode');
  }
  return urls.length;
}

/**
 * Whom a message to several people is for: its account, and the keys of those in `to`. A repeat of its idempotency key
 * must be for the same person. Mail with its own envelope is exempt, since a client may split that in any way.
 */
function ownerOfKey({ to, account, shown }: NewMessage, recipients: readonly RequestRecipient[]): object | undefined {
  if (shown) return undefined;
  const named = new Set(to.map(({ address }) => identityOf(address)));
  const addressees = recipients.filter(({ identity }) => named.size === 0 || named.has(identity));
  return { account, addressees: addressees.map(({ recipient }) => recipient) };
}

/** By identity. Whoever the headers do not show gets a blind copy, also in mail whose `to` is only its envelope. */
function shownRoles({ to, cc = [], shown = { to, cc } }: NewMessage): Map<string | undefined, RecipientRole> {
  return new Map(
    (["cc", "to"] as const).flatMap((role) => shown[role].map(({ address }) => [identityOf(address), role])),
  );
}

export function requestOf(core: RequestOwner, message: NewMessage): EnqueueRequest {
  const { keys } = core;
  const tenant = core.tenant.number;
  const { idempotencyKey, ref, scheduledAt, expiresAt } = message;
  const stream = streamNamed(core, message.stream);
  refuseUnfillablePlaceholder(core.streams, message);
  const recipients = recipientsOf(core, message);
  const several = recipients.length > 1 || message.shown !== undefined;
  const content = packContent(message, stream, several);
  const roles = recipients.length > 1 ? shownRoles(message) : undefined;
  const contentId = recipients[0].id;
  const contentDigest = idempotencyKey && keys.hash("content", content);
  const storedFormsOf = (text: string): string[] =>
    stream.storedAs.map((name) => keys.hash(purposeFor(tenant, "idempotency"), `${name}\0${text}`));
  const [key, ...formerKeys] = idempotencyKey ? storedFormsOf(idempotencyKey) : [];
  const policy = core.settings.policy.version;
  const shared = {
    content_id: contentId,
    content_digest: contentDigest,
    stream: stream.name,
    policy,
    ref,
    scheduled_at: scheduledAt,
  };
  const request = {
    ...{ key, ref, scheduledAt, expiresAt, several, contentId, contentDigest },
    formerKeys: formerKeys.length > 0 ? formerKeys : undefined,
    alternativeKeys: message.alternativeKey && storedFormsOf(message.alternativeKey),
    ...(key && several && ownerOfKey(message, recipients)),
    ...storedTags(keys, contentId, message.tags),
    createdAt: message.submitted?.at,
    trace: activeTraceparent(),
    stream: stream.name,
    sender: message.from && senderKey(core, message.from),
    provider: stream.routes[0].name,
    priority: stream.priority,
    lifetimeMs: stream.expiresAfter,
    conceal: stream.conceal,
    policy,
    contentBytes: content.length + countObjects(core, message) * OBJECT_BYTES,
    recipients: recipients.map(({ id, recipient, domain, account, mailbox, identity }) => {
      const address = keys.encryptJson(mailbox, id);
      return {
        ...{ id, recipient, domain, account, address },
        role: roles && (roles.get(identity) ?? "bcc"),
        mailboxProvider: mailboxProviderOf(domainOf(identity)),
        proof: proofOf(keys, "messages", [{ ...shared, id, recipient, account, address }]),
      };
    }),
  };
  return {
    tenant,
    stream,
    recipients,
    several,
    key,
    contentDigest,
    scheduledAt: scheduledAt ?? 0,
    json: JSON.stringify(request),
    contentBytes: content.length,
    encrypt: (inBackground) => keys.encryptAnySize(content, contentContext(contentId), inBackground),
  };
}
