// The provider: it takes, refuses and loses mail, and reports on it late, twice, out of order or only in its feed.
import { FeedError } from "../../src/providers/contract.js";

export class Remote {
  /** Events that the feed shows. */
  feed = [];
  /** Events that have happened and that the feed does not show yet. */
  hidden = [];
  /** Events whose webhook is still to come. */
  unposted = [];
  taken = new Set();

  constructor(world) {
    this.world = world;
    this.idempotent = world.random.chance(0.3);
  }

  /** The `custom` provider's settings for one process. */
  settingsFor(process) {
    return {
      type: "custom",
      // One at a time, so that the seed alone decides the order of everything.
      concurrency: 1,
      ...(this.idempotent && { idempotentForMs: 3_600_000 }),
      send: (message) => this.world.guard(() => this.#send(message, process)),
      parse: (body) => JSON.parse(body),
      webhook: { verify: () => ({ status: "genuine" }) },
      feeds: [{ name: "events", read: ({ cursor = 0 }) => this.#read(cursor, process) }],
    };
  }

  wire = ({ id, kind, recipient, time, tag, providerId }) => ({
    id,
    kind,
    recipient,
    occurredAt: time,
    tag,
    providerId,
  });

  async #send({ id, tag, to, stream, subject: key }, process) {
    const { model, random, faulty } = this.world;
    model.checkHandoff({ key, to, stream }, process.began, this.world.now);
    const fate = faulty
      ? random.weighted({ accept: 12, retry: 3, fault: 0.3, fail: 0.5, lose: 1, timeout: 2, stall: 1, crash: 1 })
      : "accept";
    this.world.note(`send ${key} ${fate}`);
    if (fate === "retry" || fate === "fault") return { status: fate };
    if (fate === "fail") return { status: "failed" };
    if (fate === "lose") return { status: "unknown" };
    if (!(this.idempotent && this.taken.has(id)))
      this.#take(id, key, { recipient: to, providerId: `p-${key}`, ...(random.chance(0.7) && { tag }) });
    if (fate === "stall") await this.world.stall();
    if (fate === "crash") await new Promise(() => process.die());
    return fate === "timeout" ? { status: "unknown" } : { status: "accepted", providerId: `p-${key}` };
  }

  #take(id, key, about) {
    const { model, random, now } = this.world;
    model.take(key);
    this.taken.add(id);
    const kind = random.weighted({ delivered: 14, "bounce-permanent": 3, "bounce-transient": 2, complaint: 1 });
    const event = { id: `e${model.events.length}`, kind, time: now, ...about };
    model.events.push(event);
    this.hidden.push(event);
    for (let copies = random.pick([0, 1, 1, 1, 2]); copies > 0; copies--) this.unposted.push(event);
  }

  async #read(cursor, process) {
    const { random, faulty } = this.world;
    const fate = faulty ? (process.nextRead ?? "answer") : "answer";
    process.nextRead = random.weighted({ answer: 12, down: 2, stall: 1 });
    // This keeps a read that will stall from starting beside the commit, where no seed would decide their order.
    const committed = process.nextRead === "stall" ? async () => undefined : undefined;
    if (fate === "down") throw new FeedError("unavailable", "down", 5000);
    const shown = this.hidden.filter(() => !faulty || random.chance(0.6));
    this.hidden = this.hidden.filter((event) => !shown.includes(event));
    this.feed.push(...shown);
    const events = this.feed.slice(cursor, cursor + 3);
    const end = cursor + events.length;
    const more = end < this.feed.length;
    process.readTo = end;
    if (fate === "stall") await this.world.stall();
    return { body: Buffer.from(JSON.stringify(events.map(this.wire))), cursor: end, more, committed };
  }
}
