// What must never happen, from the outside. It shares no code with Postern and knows only what it was asked and answered.
import { ok } from "node:assert";
import {
  HOUR,
  isSecurity,
  isShared,
  keyFor,
  MINUTE,
  messageFor,
  SECOND,
  STREAMS,
  senderOf,
  streamOf,
  TENANT_SETTINGS,
} from "./installation.js";

const LEASE_MS = 15 * SECOND;
const STALE_AFTER_MS = 15 * MINUTE;
/** How long a provider is given to show a message, before a stream that resends takes it for lost. */
const TIME_TO_SHOW_MS = 2 * MINUTE;
const NEVER = Number.POSITIVE_INFINITY;

/** Stored ids are hashes, so events are told apart by provider, kind and time. */
const alike = (events, { provider, kind, time }) =>
  events.filter((each) => each.provider === provider && each.kind === kind && each.time === time).length;

/** A dead mailbox that one of the installation's providers reports is the only thing that tenants share. */
const isForAll = ({ kind, provider }) => kind === "bounce-permanent" && isShared(provider);

export class Model {
  constructor(startedAt) {
    this.startedAt = startedAt;
  }

  /** Orders everything that happens, also within one instant of the frozen clock. */
  tick = 0;
  /** By key: what the application asked for, and the ticks of its first try and its first acknowledgement. */
  requests = new Map();
  /** By key: each copy that a provider took, with what became of it. */
  copies = new Map();
  /** Every call to send, and every event that a provider made. */
  handoffs = [];
  events = [];
  /** By provider: when its feed last gave its final page. */
  readToEndAt = {};
  /** From a restore until an operator first tries to reconcile. */
  isCopy = false;

  /**
   * What the database has been told, which a restore takes back. An act that loosens the gate counts from when it was
   * tried, since one whose answer was lost may have applied. One that tightens it counts from its acknowledgement.
   */
  told = { ids: new Map(), acknowledgedAt: new Map(), acts: [], failedFeeds: new Set() };

  /** Records an act with the ticks at which it was `tried`, `ended` and, if it succeeded, `done`. */
  async act(fields, work) {
    const act = { ...fields, tried: ++this.tick, ended: NEVER, done: NEVER };
    this.told.acts.push(act);
    try {
      await work();
      act.done = ++this.tick;
    } finally {
      Object.assign(act, { ended: ++this.tick, endedAt: Date.now() });
    }
  }

  /** Only a tenant's own acts bear on its mail, so any effect of another's fails one of the checks below. */
  acts = (type, tenant, isWanted = (_act) => true) =>
    this.told.acts.filter((act) => act.type === type && act.tenant === tenant && isWanted(act));

  /** Mail that the backup does not have is the application's to make up for, so its keys are not used again. */
  restore({ told, tick }) {
    for (const copy of [...this.copies.values()].flat()) copy.forgotten ||= copy.tick > tick;
    for (const [key, request] of this.requests)
      Object.assign(request, { restored: true, lost: request.lost || !told.ids.has(key) });
    this.told = structuredClone(told);
    this.isCopy = true;
  }

  /** An acknowledgement means that these and all earlier ones are on disk. */
  acknowledge(events, stored) {
    const { acknowledgedAt } = this.told;
    for (const { id } of events) if (!acknowledgedAt.has(id)) acknowledgedAt.set(id, ++this.tick);
    for (const copy of [...this.copies.values()].flat()) if (events.includes(copy.event)) copy.storedAt ??= Date.now();
    const acknowledged = this.events.filter(({ id }) => acknowledgedAt.has(id));
    for (const event of acknowledged)
      ok(alike(stored, event) >= alike(acknowledged, event), `${event.id} was acknowledged and is not stored`);
  }

  /** The database went back as in `restore`, but Postgres shows it as a recovery or a restart, and no operator comes. */
  rewind(backup) {
    this.restore(backup);
    this.isCopy = false;
    for (const copy of [...this.copies.values()].flat()) copy.unreconciled ||= copy.forgotten;
  }

  /** `wasKnown`: the key had been acknowledged before this call began. */
  enqueued({ key, account, cc }, { id, duplicate, messages }, wasKnown) {
    const request = this.requests.get(key);
    ok(account === request.account, `${key} was accepted for a second account`);
    ok(duplicate || !wasKnown, `${key} was taken for a new key`);
    if (!this.told.ids.has(key)) this.told.ids.set(key, id);
    request.done = Math.min(request.done, ++this.tick);
    if (cc) this.enqueued({ key: keyFor(key, cc) }, messages[1], wasKnown);
  }

  checkShownTo(tenant, key) {
    ok(
      this.requests.get(key).tenant === tenant,
      `Tenants apart: ${key} was shown to ${tenant ?? "the installation's own tenant"}`,
    );
  }

  checkOriginal(what) {
    ok(!this.isCopy, `One original: ${what} by a copy`);
  }

  /** Called as a hand-off reaches a provider. `claim` is when its worker's last transaction began. */
  checkHandoff(provider, { id, key, subject, to, text, sender }, claim, now) {
    const request = this.requests.get(key);
    const { tenant, stream } = request;
    this.checkOriginal(`${key} was handed off`);
    ok(now - claim.time < LEASE_MS, `${key} was handed off on a claim older than its lease`);
    ok(streamOf(request).provider.includes(provider), `${key} went to a provider that is not its stream's`);
    ok(
      text === messageFor({ key: subject }).text && sender.address === senderOf(request),
      `${key} is not what was enqueued`,
    );
    ok(!this.#isStopped(tenant, "pause", "resume", claim), `${key} went during a pause`);
    ok(!this.#isStopped(tenant, "suspendTenant", "resumeTenant", claim), `${key} went while ${tenant} was suspended`);
    const isRepeat = request.restored || this.handoffs.some((each) => each.id === id && each.provider === provider);
    this.handoffs.push({ id, key, tenant, stream, provider, isRepeat });
    this.#checkQuota(request, now);
    this.#checkAddress(request, to, claim, isRepeat);
    const optedOut = this.acts("opt-out", tenant, (act) => act.address === to || act.account === request.account);
    ok(stream !== "news" || !optedOut.some(({ done }) => done < claim.tick), `${key} went to ${to} after an opt-out`);
    if (this.#mayBeObserved(request)) return;
    const isFresh = claim.time - this.readToEndAt[provider] <= STALE_AFTER_MS;
    ok(isFresh || isSecurity(stream), `${key} went while the feed of ${provider} was stale`);
    this.#checkSuppression(request, to, claim);
  }

  #isStopped(tenant, stop, resume, claim) {
    const isOver = ({ tried }) => this.acts(resume, tenant).some(({ ended }) => ended > tried);
    return this.acts(stop, tenant).some((act) => act.done < claim.tick && !isOver(act));
  }

  /** A restore takes back what was used of the quota, so only later mail counts. */
  #checkQuota({ key, tenant }, now) {
    const quota = TENANT_SETTINGS[tenant]?.dailyQuota;
    if (!quota || this.acts("end quota", tenant).length > 0) return;
    const days = 1 + Math.floor((now - this.startedAt) / (24 * HOUR));
    const counted = this.handoffs.filter(
      (each) => each.tenant === tenant && !isSecurity(each.stream) && !this.requests.get(each.key).restored,
    );
    ok(
      new Set(counted.map((each) => each.key)).size <= quota * days,
      `${key} went although ${tenant} had used up its quota`,
    );
  }

  #mayBeObserved({ tenant, tried, done }) {
    const isOver = (observe) =>
      this.acts("enforce", tenant).some((act) => act.tried > observe.ended && act.done < tried);
    return this.acts("observe", tenant).some((observe) => observe.tried < done && !isOver(observe));
  }

  /** A repeat of an unconfirmed hand-off stays with its address, and so does security mail. */
  #checkAddress({ key, tenant, stream, account, tried, done, to: given }, to, claim, isRepeat) {
    const moves = this.acts(
      "move",
      tenant,
      (act) => act.account === account && act.ended > tried && !isSecurity(stream),
    );
    const binding = isRepeat ? undefined : moves.findLast((move) => move.tried > done && move.done < claim.tick);
    const allowed = moves.filter(({ ended }) => !binding || ended > binding.tried).map(({ address }) => address);
    ok(allowed.includes(to) || (to === given && !binding), `${key} went to ${to}, which is not its account's address`);
  }

  #checkSuppression({ key, tenant, stream }, to, claim) {
    for (const event of this.events) {
      const { id, kind, recipient, time } = event;
      const stops =
        (kind === "bounce-permanent" || (kind === "complaint" && stream === "news")) && this.#mustApply(event, tenant);
      if (!stops || recipient !== to || !(this.told.acknowledgedAt.get(id) < claim.tick)) continue;
      const lifts = this.acts("lift", tenant, ({ address, reason }) => address === to && reason === kind);
      ok(
        lifts.some(({ endedAt = NEVER }) => endedAt > time),
        `${key} went to ${to} after an acknowledged ${kind}`,
      );
    }
  }

  /** A shared provider's event belongs to no tenant for sure if it has no tag, or if a restore has lost its message. */
  #mayBeUnplaced({ provider, tag, id }) {
    return (
      isShared(provider) &&
      (!tag || [...this.copies.values()].flat().some((copy) => copy.event.id === id && copy.forgotten))
    );
  }

  #mustApply(event, tenant) {
    return isForAll(event) || (event.tenant === tenant && (tenant === undefined || !this.#mayBeUnplaced(event)));
  }

  /** An event that cannot be placed stays with the owner of its provider, which is the installation. */
  #mayApply(event, tenant) {
    return isForAll(event) || event.tenant === tenant || (tenant === undefined && this.#mayBeUnplaced(event));
  }

  /** A further copy is a double unless every earlier one certainly did not arrive, or an operator said so. */
  take(key, taken, claim) {
    const { tenant, stream } = this.requests.get(key);
    const earlier = this.copies.get(key) ?? [];
    const neverArrived = (copy) =>
      copy.outcome === "dropped" ||
      (copy.outcome === "full" && STREAMS[stream].class === "transactional") ||
      this.acts("settle as unsent", tenant, (act) => act.key === key && act.ended > copy.tick).length > 0;
    const isExcused = (copy) =>
      (copy.unreconciled && !this.#couldBeTraced(copy, taken, stream, claim)) ||
      (STREAMS[stream].onUnknown === "resend" && this.#showedNoTrace(copy, key, taken));
    ok(
      earlier.every((copy) => neverArrived(copy) || isExcused(copy)),
      `${key} was mailed twice`,
    );
    this.copies.set(key, [...earlier, { ...taken, tick: ++this.tick }]);
  }

  /** Mail that went in a lost history is known by the tag in its event, unless it waited in vain for a failing feed. */
  #couldBeTraced({ event, messageId }, taken, stream, claim) {
    const { acknowledgedAt, failedFeeds } = this.told;
    const mayNotWait = isSecurity(stream) || failedFeeds.has(event.provider);
    return event.tag && messageId === taken.messageId && (acknowledgedAt.get(event.id) < claim.tick || !mayNotWait);
  }

  /** A stream that resends may double a message only if the provider has had time to show it, and has not. */
  #showedNoTrace({ event, hasLookUp, storedAt = NEVER }, key, taken) {
    const dueToShowAt = event.time + TIME_TO_SHOW_MS;
    const bouncedBefore = this.copies.get(key).some(({ outcome }) => outcome === "full");
    const wasShown = (hasLookUp && !bouncedBefore) || (event.tag && storedAt < dueToShowAt);
    return taken.event.time >= dueToShowAt && (!wasShown || this.requests.get(key).restored);
  }

  checkAllStoredOnce(stored) {
    for (const event of this.events)
      ok(alike(stored, event) === alike(this.events, event), `${event.id} is not stored exactly once`);
  }

  /** Once faults have stopped and time has passed. `all` are the key's messages, the redirected ones included. */
  checkEnd(key, all) {
    const id = this.told.ids.get(key);
    ok(!id || all.some((each) => each.id === id), `${key} was acknowledged and is lost`);
    if (all.length === 0) return "never queued";
    const [message, ...others] = all.filter(({ reason }) => reason !== "redirected");
    ok(message && others.length === 0, `${key} did not stay one message`);
    const { state, reason, to } = message;
    ok(to && reason !== "unreadable", `${key} can no longer be read`);
    ok(!["ready", "sending", "held"].includes(state), `Keeps moving: ${key} is still ${state} (${reason})`);
    ok(state === "accepted" || reason, `${key} is ${state} and does not say why`);
    const copies = this.copies.get(key) ?? [];
    const arrived = copies.some(({ outcome }) => outcome !== "full" && outcome !== "dropped");
    const { tenant, stream, restored } = this.requests.get(key);
    const tries = this.handoffs.filter((each) => each.key === key).length;
    const mayStayUnknown = STREAMS[stream].onUnknown !== "resend" || restored || tries >= 2;
    ok(state !== "unknown" || mayStayUnknown, `Keeps moving: ${key} is unknown, and was not sent again`);
    const isUnconfirmed =
      copies.some(({ unreconciled }) => unreconciled) ||
      // A resend for lack of a trace takes the earlier hand-off for unsent.
      STREAMS[stream].onUnknown === "resend" ||
      state === "unknown" ||
      reason === "unknown" ||
      this.acts("settle as unsent", tenant).some((act) => act.key === key);
    ok(
      state === "accepted" ? copies.length > 0 : isUnconfirmed || !arrived,
      `${key} is ${state} (${reason}), and the provider says otherwise`,
    );
    // A complaint or an opt-out follows an account from one address to the next.
    const known = this.events.filter((event) => this.#mayApply(event, tenant));
    const hasCause =
      {
        "rate-limited": isSecurity(stream),
        complaint: known.some(({ kind }) => kind === "complaint"),
        unsubscribe: message.stream === "news" && this.acts("opt-out", tenant).length > 0,
      }[reason] ?? known.some(({ recipient, kind }) => recipient === to && kind !== "delivered");
    ok(
      state !== "blocked" || hasCause,
      `Tenants apart: ${key} was blocked (${reason}) with no cause in its own tenant`,
    );
    return state;
  }
}
