/** Some services mail a report as JSON, under RFC 3464's and RFC 5965's field names. This writes it back as fields. */

const MAX_DEPTH = 6;
const BARE_ADDRESS = /^[^\s@<>:]{1,200}@[^\s@<>:]{1,255}$/;

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

function addressesUnder(value: unknown, depth: number): string[] {
  if (typeof value === "string") return BARE_ADDRESS.test(value) ? [value] : [];
  if (typeof value !== "object" || value === null || depth === 0) return [];
  return Object.values(value).flatMap((child) => addressesUnder(child, depth - 1));
}

function outcomeOf(entries: [string, unknown][]): string[] {
  return entries.flatMap(([key, value]) => {
    if (typeof value !== "string") return [];
    const line = value.replace(/\s/g, " ").slice(0, 1000);
    if (/^(?:action|status)$/i.test(key)) return `${key}: ${line}`;
    if (/^diagnostic.?code$/i.test(key)) return `Diagnostic-Code: ${line}`;
    if (/feedback.?type$/i.test(key)) return `Feedback-Type: ${line}`;
    return /response$/i.test(key) && line.startsWith("250 ") ? "Action: delivered" : [];
  });
}

function blocksUnder(value: unknown, depth: number): string[] {
  if (depth === 0) return [];
  // An envelope may carry the report as a string of JSON.
  if (typeof value === "string") return value.startsWith('{"') ? blocksUnder(parse(value), depth - 1) : [];
  if (typeof value !== "object" || value === null) return [];
  const outcome = outcomeOf(Object.entries(value)).slice(0, 4).join("\n");
  if (!outcome) return Object.values(value).flatMap((child) => blocksUnder(child, depth - 1));
  return addressesUnder(value, 3)
    .slice(0, 100)
    .map((address) => `Final-Recipient: ${address}\nOriginal-Rcpt-To: ${address}\n${outcome}\n`);
}

/** The report fields in a text that is JSON, or "". */
export function fieldsFromJson(text: string): string {
  if (!/^\s{0,9}\{/.test(text)) return "";
  // Sendmail breaks an overlong line with "!", a line end and a space.
  const json = text.slice(0, text.lastIndexOf("}") + 1).replaceAll("!\n ", "");
  return blocksUnder(parse(json), MAX_DEPTH).join("\n");
}
