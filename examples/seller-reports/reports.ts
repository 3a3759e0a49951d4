import type { EnqueueResult } from "postern";
import { postern } from "./postern.js";

interface Sale {
  id: string;
  day: string;
  sku: string;
  cents: number | null;
}

export const refOf = (sellerId: string, month: string): string => `report:${sellerId}:${month}`;

async function generate(sellerId: string, month: string): Promise<string> {
  const { rows } = await postern.transaction((tx) =>
    tx.query<Sale>(
      "SELECT id, day::text, sku, cents FROM sales WHERE seller_id = $1 AND to_char(day, 'YYYY-MM') = $2 ORDER BY id",
      [sellerId, month],
    ),
  );
  const lines = rows.map(({ id, day, sku, cents }) => {
    if (cents === null) throw new Error(`Sale ${id} has no price.`);
    return `${id},${day},${sku},${cents}\n`;
  });
  return `sale,day,sku,cents\n${lines.join("")}`;
}

/** The report is whole before anything is queued, and is published whatever becomes of its mail. */
export async function publishReport(sellerId: string, month: string): Promise<EnqueueResult> {
  const csv = await generate(sellerId, month);
  const about = { account: sellerId, ref: refOf(sellerId, month) };
  return postern.transaction(async (tx) => {
    // The lock makes a change of address wait, so that it sees this mail and redirects it.
    const { rows } = await tx.query<{ email: string }>("SELECT email FROM sellers WHERE id = $1 FOR SHARE", [sellerId]);
    const [seller] = rows;
    if (!seller) throw new Error(`There is no seller ${sellerId}.`);

    const saved = await tx.query("INSERT INTO reports VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", [
      sellerId,
      month,
      csv,
    ]);
    if (saved.rowCount) await postern.record({ ...about, milestone: "available" }, { tx });
    return postern.enqueue(
      {
        ...about,
        stream: "reports",
        idempotencyKey: about.ref,
        to: seller.email,
        subject: `Your sales in ${month}`,
        text: `Your report is attached, and is at https://market.example/reports/${month}.`,
        attachments: [{ filename: `sales-${month}.csv`, content: csv }],
      },
      { tx },
    );
  });
}

/** For a seller who is signed in. It asks nothing about the mail. */
export function downloadReport(sellerId: string, month: string): Promise<string | undefined> {
  return postern.transaction(async (tx) => {
    const { rows } = await tx.query<{ csv: string }>("SELECT csv FROM reports WHERE seller_id = $1 AND month = $2", [
      sellerId,
      month,
    ]);
    const [report] = rows;
    if (report)
      await postern.record({ milestone: "downloaded", account: sellerId, ref: refOf(sellerId, month) }, { tx });
    return report?.csv;
  });
}
