/** Finds the numbers in a reply, without mistaking part of an IP address, a version or a size for one. */

const STATUS = /(?<![\w.]|[a-z]-)[245]\.[0-7]\.\d{1,3}(?![\d]|\.\d)/g;
const REPLY_CODE =
  /(?:^|[\n;:(['"<>]|\bsaid|\b[Ee]rror|\bcode|\bwas|\bwith|<--|\b[Rr]esponse|\breplied)[ \t]{0,9}#?([45][0-7]\d)(?=[\s:,-]|$)/;

/** The most telling RFC 3463 code: relays wrap the remote server's "5.1.1" in a "5.0.0" or "5.1.0" of their own. */
export function findStatus(text: string): string | null {
  const codes = text.match(STATUS) ?? [];
  const failures = codes.filter((code) => !code.startsWith("2"));
  return failures.find((code) => !code.endsWith(".0")) ?? failures.at(-1) ?? codes[0] ?? null;
}

/** The first three-digit code of a failure. */
export function findReplyCode(text: string): string | null {
  return REPLY_CODE.exec(text)?.[1] ?? null;
}
