/** Picks the words that give the cause out of a report's prose, which also holds advice and apologies. */
import { findReplyCode, findStatus } from "./codes.js";
import { toWords } from "./phrases.js";
import { classifyReply, type ReplyVerdict } from "./reply.js";
import { GUESSWORK } from "./rules/notices.js";

export interface Cause extends ReplyVerdict {
  diagnostic: string;
}

const MAX_PARAGRAPHS = 12;
const MAX_DIAGNOSTIC_CHARS = 1000;

export const oneLine = (text: string): string =>
  text
    .slice(0, 4 * MAX_DIAGNOSTIC_CHARS)
    .replace(/\s+/g, " ")
    .trim()
    .slice(0, MAX_DIAGNOSTIC_CHARS);

export const causeOf = (text: string): Cause => ({ ...classifyReply(text), diagnostic: oneLine(text) });

export const inDoubt = (cause: Cause, rule: string): Cause => ({
  ...cause,
  kind: "bounce-transient",
  rule,
  ambiguous: true,
});

const quotesReply = (paragraph: string): boolean =>
  /^[45]/.test(findStatus(paragraph) ?? findReplyCode(paragraph) ?? "");

/** Sendmail follows a remote refusal with a gloss of its own, which calls every 550 "User unknown". */
function withoutGloss(paragraph: string): string {
  if (!/^<<< 5/m.test(paragraph)) return paragraph;
  return paragraph
    .replace(/^(?:554 5\.0\.0 .*|5\d\d .{0,300}\.\.\. .*|<<< (?:503|554 5\.5\.1) .*|>>> RCPT.*|>>> DATA)$/gim, "")
    .replace(/^>>> (?=MAIL|HELO|EHLO)/gim, "after ");
}

/** The first paragraph that gives a cause, trying quoted SMTP replies before prose. Null for text without words. */
export function findCause(text: string): Cause | null {
  const paragraphs = text.split(/\n[ \t]{0,80}\n/).filter((paragraph) => paragraph.trim());
  const replies = paragraphs.filter(quotesReply);
  const prose = paragraphs.filter((paragraph) => !quotesReply(paragraph));

  let unexplained: Cause | null = null;
  for (const paragraph of [...replies, ...prose].slice(0, MAX_PARAGRAPHS)) {
    const cause = causeOf(withoutGloss(paragraph));
    if (!cause.recognized) unexplained ??= cause;
    else if (cause.kind === "bounce-permanent" && !quotesReply(paragraph) && GUESSWORK.test(toWords(cause.diagnostic)))
      return inDoubt(cause, "guesswork");
    else return { ...cause, status: cause.status ?? unexplained?.status ?? null };
  }
  return unexplained;
}
