// What must be true, from the outside. It shares no code with Postern and knows only what it was asked and answered.
import { ok } from "node:assert";

const LEASE_MS = 15_000;

/** Stored ids are hashes, so events are told apart by kind and time. */
const alike = (events, { kind, time }) => events.filter((each) => each.kind === kind && each.time === time).length;

export class Model {
  /** Orders everything that happens, also within one instant of the frozen clock. */
  tick = 0;
  /** By key: the request, and Postern's id once an enqueue was acknowledged. */
  requests = new Map();
  /** By key: how often the provider took it. */
  mailed = new Map();
  /** Every event that the provider made, with the tick at which Postern acknowledged it. */
  events = [];
  /** An action counts from when it was tried if it loosens the gate, since one whose answer was lost may have applied. */
  lifts = [];
  pausedAt = undefined;
  resumes = 0;
  observeTried = [];

  /** An acknowledgement means that these and all earlier ones are on disk. */
  acknowledge(events, stored) {
    for (const event of events) event.acknowledgedAt ??= ++this.tick;
    const acknowledged = this.events.filter(({ acknowledgedAt }) => acknowledgedAt);
    for (const event of acknowledged)
      ok(alike(stored, event) >= alike(acknowledged, event), `${event.id} was acknowledged and is not stored`);
  }

  /** Called as a hand-off reaches the provider. `claim` is when its worker's last transaction began. */
  checkHandoff({ key, to, stream }, claim, now) {
    ok(now - claim.time < LEASE_MS, `${key} was handed off on a claim older than its lease`);
    ok(!(this.pausedAt < claim.tick), `${key} was handed off during a pause`);
    const { firstTriedAt, lastTriedAt } = this.requests.get(key);
    if (this.observeTried.some(({ from, to: end }) => from <= lastTriedAt && firstTriedAt <= end)) return;
    for (const { kind, recipient, time, acknowledgedAt } of this.events) {
      const stops = kind === "bounce-permanent" || (kind === "complaint" && stream === "news");
      const lifted = this.lifts.some((lift) => lift.address === to && lift.reason === kind && lift.time > time);
      ok(
        !(stops && recipient === to && acknowledgedAt < claim.tick && !lifted),
        `${key} went to ${to} after an acknowledged ${kind}`,
      );
    }
  }

  take(key) {
    this.mailed.set(key, (this.mailed.get(key) ?? 0) + 1);
    ok(this.mailed.get(key) === 1, `${key} was mailed twice`);
  }

  checkAllStoredOnce(stored) {
    for (const event of this.events)
      ok(alike(stored, event) === alike(this.events, event), `${event.id} is not stored exactly once`);
  }

  /** Once faults have stopped and time has passed. */
  checkEnd(key, messages) {
    const { id, to } = this.requests.get(key);
    ok(messages.length <= 1, `${key} became ${messages.length} messages`);
    const [message] = messages;
    ok(!id || message?.id === id, `${key} was acknowledged and is lost`);
    if (!message) return "never queued";
    const { state, reason } = message;
    ok(!["ready", "sending", "held"].includes(state), `${key} is still ${state} (${reason})`);
    ok(state === "accepted" || reason, `${key} is ${state} and does not say why`);
    const doubtful = state === "unknown" || reason === "unknown";
    ok(
      doubtful || (state === "accepted") === this.mailed.has(key),
      `${key} is ${state}, and the provider says otherwise`,
    );
    const troubled = this.events.some(({ recipient, kind }) => recipient === to && kind !== "delivered");
    ok(state !== "blocked" || troubled || reason === "rate-limited", `${key} was blocked with no cause`);
    return state;
  }
}
