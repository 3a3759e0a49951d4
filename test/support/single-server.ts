// Skips, on a Citus cluster, the tests that are about a single server by their nature.
import { relative } from "node:path";
import { beforeEach } from "vitest";
import { onCitus } from "./database.js";

/** By reason: a file, or a file and the beginning of a test's name. */
const LEFT_OUT = {
  "It starts servers of its own, or uses the embedded engine.": ["chaos/", "server/embedded", "server/one-original"],
  "It counts the rows that are read or the locks that are taken, and the coordinator sees only its own.": [
    "outbox/backlog > a plan that was made",
    "server/growth > reads about as much",
    "server/growth > prune reads about as much",
    "server/growth > a tenant that is missing",
    "server/growth > status and the quarantine's list read",
    "server/partitions > enqueue, hand-off and intake lock",
  ],
  "It has two transactions write shared facts at once, which Citus makes take turns.": [
    "server/evidence > during a rebuild",
  ],
};

beforeEach(({ task, skip }) => {
  if (!onCitus) return;
  const name = `${relative("test", task.file.filepath).replace(".test.ts", "")} > ${task.name}`;
  for (const [reason, starts] of Object.entries(LEFT_OUT))
    if (starts.some((start) => name.startsWith(start))) skip(reason);
});
