// Pure: who goes in one call to a provider that mails everyone whom it shows in To and Cc.
// Invariant: only messages that the gate has just cleared are in a call, so nobody who is held or blocked is shown or mailed.
import type { ConfiguredProvider } from "../../config/resolve.js";
import { identityOf, type Mailbox } from "../../policy/address.js";
import type { Audience, OutgoingMessage, RecipientResult, SendResult } from "../../providers/contract.js";
import type { AudienceLimits } from "../../providers/limits.js";
import { groupBy } from "../../util/collections.js";
import { sharedIdOf } from "../../util/ids.js";

export type RecipientRole = keyof Audience;

export interface Sibling {
  id: string;
  /** Null unless it may share a call with the other recipients of its mail. */
  mailId: string | null;
  role: RecipientRole | null;
  /** The id of the shared call that it is, or last was, part of. */
  sentWith: string | null;
}

/**
 * For an unconfirmed message: it may have gone in a shared call, and no repeat or look-up can tell. That is so after a
 * restore, and once its call has been repeated without it.
 */
export const isCallUnknown = (
  { mailId, sentWith }: Pick<Sibling, "mailId" | "sentWith">,
  provider: Pick<ConfiguredProvider, "adapter"> | undefined,
): boolean => Boolean(mailId && !sentWith && provider?.adapter.limits?.audience);

const ROLES: readonly RecipientRole[] = ["to", "cc", "bcc"];

const withRole = <Member extends Sibling>(members: readonly Member[], wanted: RecipientRole): Member[] =>
  members.filter(({ role }) => role === wanted).sort((a, b) => a.id.localeCompare(b.id));

/** As many siblings as one call takes. It needs someone to show in To, so blind copies alone share nothing. */
export function fittingOneCall<Member extends Sibling>(siblings: readonly Member[], limits: AudienceLimits): Member[] {
  const most = { to: limits.total, cc: limits.cc, bcc: limits.bcc };
  const members = ROLES.flatMap((role) => withRole(siblings, role).slice(0, most[role])).slice(0, limits.total);
  return members.length > 1 && members[0]?.role !== "bcc" ? members : [];
}

/** By message id: the id of the call that it shares. Those that go by themselves are left out. */
export function planSharedCalls(cleared: readonly Sibling[], limits: AudienceLimits): Map<string, string> {
  const calls = new Map<string, string>();
  for (const siblings of groupBy(cleared, ({ mailId }) => mailId).values()) {
    const members = siblings[0]?.mailId ? fittingOneCall(siblings, limits) : [];
    for (const { id } of members) calls.set(id, sharedIdOf((members[0] as Sibling).id));
  }
  return calls;
}

/** In the order of the mail's own headers. If nobody in To was cleared, the first in Cc stands there. */
export function audienceOf(
  members: readonly (Sibling & { mailbox: Mailbox })[],
  shown: OutgoingMessage["shown"],
): Audience | undefined {
  const order = [...(shown?.to ?? []), ...(shown?.cc ?? [])].map(({ address }) => identityOf(address));
  const placeOf = ({ address }: Mailbox): number => order.indexOf(identityOf(address));
  const [to = [], cc = [], bcc = []] = ROLES.map((role) =>
    withRole(members, role)
      .map(({ mailbox }) => mailbox)
      .sort((a, b) => placeOf(a) - placeOf(b)),
  );
  if (to.length > 0) return { to, cc, bcc };
  return cc.length > 0 ? { to: cc.slice(0, 1), cc: cc.slice(1), bcc } : undefined;
}

/** The call was certainly refused, and a single recipient may be why. */
const mayBeAboutOne = (result: RecipientResult): boolean =>
  result.status === "failed" ||
  result.status === "suppressed" ||
  (result.status === "fault" && (result.about ?? "message") === "message");

/** What the answer to a shared call means for one recipient. `apart`: it must now be tried by itself. */
export function resultFor(
  { address }: Mailbox,
  { perRecipient, ...whole }: SendResult,
): RecipientResult | { status: "apart"; detail?: string } {
  const own = perRecipient?.find((each) => identityOf(each.address) === identityOf(address))?.result;
  if (own) return own.status === "accepted" ? own : { detail: whole.detail, ...own };
  return mayBeAboutOne(whole) ? { status: "apart", detail: whole.detail } : whole;
}
