import { postern } from "./postern.js";

/** Call it once the seller has confirmed the new address. Mail that is still waiting follows. */
export function changeEmail(sellerId: string, email: string): Promise<void> {
  return postern.transaction(async (tx) => {
    await tx.query("UPDATE sellers SET email = $2 WHERE id = $1", [sellerId, email]);
    await postern.changeAddress({ account: sellerId, to: email }, { tx });
  });
}
