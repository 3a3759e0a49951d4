// What the application says became of the thing that a message is about, such as a report.
import { z } from "zod";
import { type Queryable, sql } from "../db/queryable.js";
import { newId } from "../util/ids.js";
import { opaqueId } from "../util/validate.js";

export const milestoneInput = z.strictObject({
  milestone: z.enum(["available", "downloaded"]),
  ref: opaqueId.describe("The same reference as on the message."),
  account: opaqueId.optional(),
});

const insertMilestone = sql`
  INSERT INTO postern.milestones (id, name, ref, account) VALUES ($1::text::uuid, $2::text, $3::text, nullif($4::text, ''))`;

export async function recordMilestone(
  db: Queryable,
  { milestone, ref, account = "" }: z.output<typeof milestoneInput>,
): Promise<{ id: string }> {
  const id = newId();
  await db.query(insertMilestone, [id, milestone, ref, account]);
  return { id };
}
