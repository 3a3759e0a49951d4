import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { openEmbedded } from "../../src/db/embedded/open.js";
import { scratchFolder } from "./cli.js";

let template: Promise<string> | undefined;

async function createTemplate() {
  const folder = mkdtempSync(join(process.env.POSTERN_TEST_SCRATCH, "template-"));
  await (await openEmbedded(folder)).close();
  rmSync(join(folder, "run"), { recursive: true });
  return folder;
}

/** An empty embedded database on disk. A copy takes a tenth of the time of a creation. */
export async function embeddedFolder() {
  template ??= createTemplate();
  const folder = join(scratchFolder(), "data");
  cpSync(await template, folder, { recursive: true });
  return folder;
}
