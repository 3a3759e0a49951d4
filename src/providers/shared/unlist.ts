import type { ListReason, SuppressionReason } from "../../policy/vocabulary.js";

/** An entry that a provider has, or may have, for one address. */
export interface Entry {
  list: ListReason | undefined;
  remove(): Promise<"removed" | "absent">;
}

/** Removes only the entries that the lift is about: lifting a bounce must not undo an opt-out. */
export async function removeEntries(
  reason: SuppressionReason,
  entries: readonly Entry[],
): Promise<"removed" | "absent"> {
  const results: string[] = [];
  for (const { list, remove } of entries) {
    if (reason === list || reason === "provider-suppressed") results.push(await remove());
  }
  return results.includes("removed") ? "removed" : "absent";
}
