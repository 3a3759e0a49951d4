import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { stepsBetween } from "../../src/db/migrations/steps.js";

/** At a release, add the output of `cat src/db/migrations/N/*.sql | sha256sum`. Never change an entry. */
const RELEASED = [
  [1, "f4d9faafb756b03a631fd1cb7b96e2af2c69caa0f617aeb7e66a65ca90d16aac"],
  [2, "02d7a33045cef9c38fda50b81b589854dc8ee71f5d50571825a08e89caf1e1c4"],
];

test.each(RELEASED)("the files of schema version %i are as they were released", (version, digest) => {
  const files = stepsBetween(version - 1, version).slice(0, -1);
  const text = files.map((file) => file.text).join("");
  expect(createHash("sha256").update(text).digest("hex")).toBe(digest);
});
