import { execFileSync } from "node:child_process";

/** The embedded engine's thread and the command run from dist. */
export default function build() {
  execFileSync(process.execPath, ["scripts/build.mjs", "--no-types"], { stdio: "inherit" });
}
