import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export default function setUp() {
  // The embedded engine's thread and the command run from dist.
  execFileSync(process.execPath, ["scripts/build.mjs", "--no-types"], { stdio: "inherit" });
  // For what outlives a single test.
  const scratch = mkdtempSync(join(tmpdir(), "postern-tests-"));
  process.env.POSTERN_TEST_SCRATCH = scratch;
  return () => rmSync(scratch, { recursive: true, force: true });
}
