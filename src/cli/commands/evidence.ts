import type { Explanation } from "../../evidence/explain.js";
import { evidenceOperations as operations } from "../../operations/evidence.js";
import { bind } from "../bind.js";
import type { Definitions } from "../catalogue.js";
import { table } from "../output.js";
import { tellVerdict } from "./suppressions.js";

const section = (title: string, lines: string[]): string[] =>
  lines.length > 0 ? [title, ...lines.map((line) => `  ${line}`), ""] : [];

export function tellExplanation({ verdicts, messages, timeline, truncated }: Explanation): string[] {
  // A timeline is easier to follow by number than by id.
  const numbers = new Map(messages.map(({ id }, index) => [id, `#${index + 1}`]));
  const listed = messages.map(({ id, stream, ref, state, reason, outcome }) => [
    numbers.get(id),
    id,
    stream,
    ref,
    reason ? `${state} (${reason})` : state,
    outcome,
  ]);
  const lines = [
    ...section("Now", table(verdicts.map((each) => [each.stream, tellVerdict(each)]))),
    ...section("To undo", [...new Set(verdicts.flatMap(({ undo }) => undo ?? []))]),
    ...section(truncated ? "Newest messages (raise --limit for more)" : "Messages", table(listed)),
    ...section(
      "Timeline",
      table(timeline.map(({ at, messageId = "", text }) => [at, numbers.get(messageId) ?? "", text])),
    ),
  ];
  return timeline.length > 0 ? lines.slice(0, -1) : [...lines, "No messages or events are stored for this."];
}

export const commands: Definitions = {
  explain: bind(operations.explain, { argument: ["address", "[address]", "the recipient"], show: tellExplanation }),
  snapshot: bind(operations.snapshot, { show: ({ hash, entries }) => [`${hash}  (${entries} entries)`] }),
};
