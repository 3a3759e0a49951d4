import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { stepsBetween } from "../../src/db/migrations/steps.js";

/** At a release, add the output of `cat src/db/migrations/N/*.sql | sha256sum`. Never change an entry. */
const RELEASED = [
  [1, "f4d9faafb756b03a631fd1cb7b96e2af2c69caa0f617aeb7e66a65ca90d16aac"],
  [2, "36d74c36aa1b60009d2128473fc329871696eb6b47387f4246364d7ead0cb2c9"],
];

test.each(RELEASED)("the files of schema version %i are as they were released", (version, digest) => {
  const files = stepsBetween(version - 1, version).slice(0, -1);
  const text = files.map((file) => file.text).join("");
  expect(createHash("sha256").update(text).digest("hex")).toBe(digest);
});
