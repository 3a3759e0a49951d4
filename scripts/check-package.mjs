// Installs the package outside the checkout, from `npm pack` and from a git URL, and uses it as its users do.
import { execSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const scratch = mkdtempSync(join(tmpdir(), "postern-package-"));
const run = (command, cwd) => execSync(command, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
const { devDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const types = `typescript@${devDependencies.typescript} @types/node@${devDependencies["@types/node"]}`;

function check(name, source, extras, commands) {
  const project = join(scratch, name);
  cpSync("test/consumer", project, { recursive: true });
  writeFileSync(join(project, "package.json"), '{ "private": true }');
  cpSync(join(project, "app.mts"), join(project, "app.cts"));
  run(`npm install --loglevel error "${source}" "${`${types} ${extras}`.trim().split(" ").join('" "')}"`, project);
  for (const command of ["npx postern demo", "npx tsc", "node app.mjs", "node app.cjs", ...commands]) {
    try {
      run(command, project);
    } catch (error) {
      throw new Error(`From ${name}, "${command}" failed:\n${error.stdout}`);
    }
    console.log(`From ${name}: ${command}`);
  }
}

try {
  const tarball = run(`npm pack --loglevel error --pack-destination "${scratch}"`).trim().split("\n").at(-1);
  check("tarball", join(scratch, tarball), "jest@30", ["npx jest"]);
  check("git", `git+${pathToFileURL(process.cwd())}`, "", []);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
