/**
 * Accuracy and speed of the bounce reader and the reply classifier on the labelled samples beside the repository.
 * Fails on a missed accuracy target or any good address called dead. Speed is printed and never fails the run.
 */
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type BounceFinding, classifyReply, readBounce } from "../src/bounces/index.js";

const HERE = fileURLToPath(new URL(".", import.meta.url));
const MAILS = join(HERE, "../../shared/samples/bounce-mail");
const REPLIES = join(HERE, "../../shared/samples/smtp-replies");
const TIMED_CPU_SECONDS = 2;

interface Answer {
  sample: string;
  accepted: string[];
  given: string;
}

function rowsOf(folder: string): string[][] {
  const lines = readFileSync(join(folder, "expected.tsv"), "utf8").split("\n").slice(1);
  return lines.filter(Boolean).map((line) => line.split("\t"));
}

const isWrong = ({ accepted, given }: Answer): boolean => !accepted.includes(given);

function meetsTarget(title: string, answers: Answer[], targetPercent: number): boolean {
  const wrong = answers.filter(isWrong);
  const right = answers.length - wrong.length;
  const percent = (100 * right) / answers.length;
  console.log(`${title}: ${right} of ${answers.length}, ${percent.toFixed(1)}% (target ${targetPercent}%)`);
  for (const { sample, accepted, given } of wrong)
    console.log(`  ${sample}: ${given}, labelled ${accepted.join(" or ")}`);
  return percent >= targetPercent;
}

async function measureAccuracy(mails: Map<string, Buffer>): Promise<boolean> {
  const findings = new Map<string, BounceFinding[]>();
  for (const [file, mail] of mails) findings.set(file, (await readBounce(mail)).findings);

  const recipients: Answer[] = [];
  const kinds: Answer[] = [];
  for (const [sample = "", recipient = "", kind = ""] of rowsOf(MAILS)) {
    const accepted = recipient.split("|");
    const all = findings.get(sample) ?? [];
    const finding = all.find((found) => accepted.includes(found.recipient ?? "")) ?? all[0];
    kinds.push({ sample, accepted: kind.split("|"), given: finding?.kind ?? "ignore" });
    if (recipient && kind !== "ignore") recipients.push({ sample, accepted, given: finding?.recipient ?? "nobody" });
  }
  const replies = rowsOf(REPLIES).map(([sample = "", kind = ""]) => ({
    sample,
    accepted: kind.split("|"),
    given: classifyReply(sample).kind,
  }));

  const met = [
    meetsTarget("Bounce mail, recipient found", recipients, 95),
    meetsTarget("Bounce mail, kind right", kinds, 97),
    meetsTarget("SMTP replies, kind right", replies, 92),
  ];
  const wrongful = [...kinds, ...replies].filter((answer) => isWrong(answer) && answer.given === "bounce-permanent");
  console.log(`Good addresses called permanently dead: ${wrongful.length} (target 0)`);
  return met.every(Boolean) && wrongful.length === 0;
}

function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

async function perCpuSecond<Input>(inputs: Input[], work: (input: Input) => unknown): Promise<number> {
  const start = cpuSeconds();
  let count = 0;
  for (; cpuSeconds() - start < TIMED_CPU_SECONDS; count += inputs.length) {
    for (const input of inputs) await work(input);
  }
  return Math.round(count / (cpuSeconds() - start));
}

async function measureSpeed(mails: Map<string, Buffer>): Promise<void> {
  const ours = await perCpuSecond([...mails.values()], readBounce);
  console.log(`Mails per CPU second, Postern: ${ours}`);

  const files = [...mails.keys()].map((file) => join(MAILS, file));
  const peer = spawnSync("perl", [join(HERE, "bounces-sisimai.pl"), `${TIMED_CPU_SECONDS}`, ...files], {
    encoding: "utf8",
  });
  if (peer.status === 0) {
    const [version, theirs] = peer.stdout.trim().split(" ");
    console.log(
      `Mails per CPU second, Sisimai ${version}: ${theirs} (Postern is ${(ours / Number(theirs)).toFixed(1)} times that; target 2)`,
    );
  } else {
    console.log("Sisimai 4 did not run. To compare: apt-get install --no-install-recommends libsisimai-perl");
  }
  const replies = rowsOf(REPLIES).map(([reply = ""]) => reply);
  console.log(`Replies per CPU second, Postern: ${await perCpuSecond(replies, classifyReply)}`);
}

if (existsSync(MAILS) && existsSync(REPLIES)) {
  const mails = new Map(rowsOf(MAILS).map(([file = ""]) => [file, readFileSync(join(MAILS, file))]));
  if (!(await measureAccuracy(mails))) process.exitCode = 1;
  await measureSpeed(mails);
} else {
  console.log("Bounce benchmark skipped: no samples at ../shared/samples.");
}
