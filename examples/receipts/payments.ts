import type { EnqueueResult } from "postern";
import { postern } from "./postern.js";

/** What the bank tells us, at least once. */
export interface SettlementNotice {
  paymentId: string;
  cents: number;
}

/** The settlement and its receipt commit together or not at all. A repeated notice adds neither. */
export function settle({ paymentId, cents }: SettlementNotice): Promise<EnqueueResult> {
  return postern.transaction(async (tx) => {
    const { rows } = await tx.query<{ id: string; email: string }>(
      "SELECT users.id, email FROM payments JOIN users ON users.id = user_id WHERE payments.id = $1",
      [paymentId],
    );
    const [payer] = rows;
    if (!payer) throw new Error(`There is no payment ${paymentId}.`);

    const receipt = await postern.enqueue(
      {
        stream: "receipts",
        idempotencyKey: `receipt:${paymentId}`,
        ref: `payment:${paymentId}`,
        account: payer.id,
        to: payer.email,
        subject: `Your receipt for payment ${paymentId}`,
        text: `We received $${(cents / 100).toFixed(2)}. Thank you.`,
      },
      { tx },
    );
    await tx.query("INSERT INTO settlements VALUES ($1, $2) ON CONFLICT DO NOTHING", [paymentId, cents]);
    return receipt;
  });
}
