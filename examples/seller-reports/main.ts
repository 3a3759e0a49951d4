import { readFileSync } from "node:fs";
import { chapter, inbox, step } from "../story.js";
import { postern } from "./postern.js";
import { downloadReport, publishReport, refOf } from "./reports.js";
import { changeEmail } from "./sellers.js";

/** Sends what is due, and returns the mail that is new. A server calls `postern.start()` once instead. */
const newMail = () => postern.run().then(() => inbox.splice(0));

await postern.transaction((tx) => tx.query(readFileSync(new URL("schema.sql", import.meta.url), "utf8")));

chapter("The bookshop made 50,000 sales in January");
await publishReport("books", "2026-01");
const attached = (await newMail())[0]?.attachments[0]?.content.toString() ?? "";
step("Its mail has a CSV of 1.8 MB", (attached.length / 1e6).toFixed(1), "1.8");
step("The download is the same file", (await downloadReport("books", "2026-01")) === attached, true);

chapter("Its February report cannot be generated");
const failure = await publishReport("books", "2026-02").catch((error) => error.message);
step("The job fails", failure, "Sale 1 has no price.");
step("Nothing is queued", (await postern.explain({ ref: refOf("books", "2026-02") })).messages, []);
step("There is nothing to download", await downloadReport("books", "2026-02"), undefined);

chapter("The pottery's mail server refuses January's report without saying why");
const january = await publishReport("pottery", "2026-01");
await postern.run();
step("That mail has failed", (await postern.message(january.id)).state, "failed");
const february = await publishReport("pottery", "2026-02");
step("February's is held", [february.state, february.reason, await newMail()], ["held", "ambiguous", []]);
const downloaded = await downloadReport("pottery", "2026-02");
step("The report can be downloaded all the same", downloaded, "sale,day,sku,cents\n3,2026-02-11,BOWL,2000\n");
const milestones = (await postern.message(february.id)).milestones.map(({ name }) => name);
step("The held mail's evidence shows that", milestones, ["available", "downloaded"]);

chapter("The pottery changes its address");
await changeEmail("pottery", "new@pottery.example");
const redirected = (await newMail()).map(({ to, subject }) => [to, subject]);
step("The held report goes to the new one", redirected, [["new@pottery.example", "Your sales in 2026-02"]]);
const again = await publishReport("pottery", "2026-02");
step("Running the job again sends no second copy", [again.duplicate, await newMail()], [true, []]);

chapter("What support sees of the pottery's account");
for (const { text } of (await postern.explain({ account: "pottery" })).timeline) console.log(`  ${text}`);

await postern.stop();
