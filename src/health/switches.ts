// An operator's switches. They change what the gate does next, and never a suppression, a cursor or an event.
import { z } from "zod";
import { type Core, streamNamed } from "../core.js";
import { type Queryable, sql } from "../db/queryable.js";
import { PosternError } from "../errors.js";
import { recordAudit } from "../evidence/audit.js";
import { pollSoon } from "../intake/feed-lease.js";
import { ALL_STREAMS, type SwitchName } from "../policy/switches.js";
import { restoredAt } from "../recovery/restored.js";
import { positiveDuration } from "../util/time.js";
import { name, note } from "../util/validate.js";

export const switchInput = z.strictObject({
  stream: name.optional().describe("only this stream, instead of all"),
  note: note.optional().describe("why, for the audit trail"),
});

export const observeInput = switchInput.extend({
  note: note.describe("why, for the audit trail"),
  for: positiveDuration.optional().describe('enforce again after this long, such as "7d"'),
});

export const switchResult = z.object({ action: z.string(), streams: z.array(z.string()) });

const ACTIONS = {
  pause: { names: ["pause"], active: true },
  resume: { names: ["pause", "breaker"], active: false },
  observe: { names: ["observe"], active: true },
  enforce: { names: ["observe"], active: false },
} as const;

/** A setting for all streams replaces each stream's own. */
const setSwitch = sql`
  WITH replaced AS (DELETE FROM postern.switches WHERE name = $1 AND $2 = '*' AND stream <> '*')
  INSERT INTO postern.switches (name, stream, active, since, until)
  VALUES ($1, $2, $3, postern.now(), postern.now() + $4 * interval '1 millisecond')
  ON CONFLICT (name, stream) DO UPDATE SET active = excluded.active, since = excluded.since, until = excluded.until`;

export async function turn(
  tx: Queryable,
  switchName: SwitchName,
  stream: string,
  active: boolean,
  forMs?: number,
): Promise<void> {
  await tx.query(setSwitch, [switchName, stream, active, forMs]);
}

export async function flip(
  core: Core,
  action: keyof typeof ACTIONS,
  input: z.output<typeof switchInput> & { for?: number },
  actor: string,
): Promise<z.output<typeof switchResult>> {
  const target = input.stream ? streamNamed(core, input.stream).name : ALL_STREAMS;
  const { names, active } = ACTIONS[action];
  if (action === "resume" && (await restoredAt(core.db)) !== undefined) {
    throw new PosternError(
      "wrong_state",
      'The database was restored, and its waiting mail may have gone already. Run "postern reconcile".',
    );
  }
  await core.db.transaction(async (tx) => {
    for (const each of names) await turn(tx, each, target, active, input.for);
    await recordAudit(core, tx, { actor, action, target, detail: { note: input.note, forMs: input.for } });
    if (action === "resume") await pollSoon(core, tx);
  });
  core.wake();
  return { action, streams: input.stream ? [input.stream] : [...core.streams.keys()] };
}
