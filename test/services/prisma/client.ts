import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

const here = import.meta.dirname;

/** Generates the client from schema.prisma, with no network, and loads it. */
export function loadPrisma() {
  const command = join(here, "node_modules/prisma/build/index.js");
  if (!existsSync(command)) throw new Error('Prisma is not installed. Run "npm ci --prefix test/services/prisma".');
  execFileSync(process.execPath, [command, "generate"], {
    cwd: here,
    stdio: "pipe",
    // Generating runs no schema engine, but Prisma downloads one unless it is told of a file.
    env: { ...process.env, CHECKPOINT_DISABLE: "1", PRISMA_SCHEMA_ENGINE_BINARY: process.execPath },
  });
  const require = createRequire(import.meta.url);
  return { ...require("generated"), ...require("@prisma/adapter-pg") };
}
