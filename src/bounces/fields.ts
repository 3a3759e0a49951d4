/** Reads `Name: value` blocks and the addresses in them, forgiving what real servers get wrong. */

/** Values by lower-cased name, in order of appearance. */
export class Fields {
  readonly #values = new Map<string, string[]>();

  add(name: string, value: string): void {
    const known = this.#values.get(name);
    if (known) known.push(value);
    else this.#values.set(name, [value]);
  }

  has(name: string): boolean {
    return this.#values.has(name);
  }

  /** The first value, or "". */
  get(name: string): string {
    return this.#values.get(name)?.[0] ?? "";
  }

  all(...names: string[]): string[] {
    return names.flatMap((name) => this.#values.get(name) ?? []);
  }

  names(): string[] {
    return [...this.#values.keys()];
  }
}

const FIELD = /^([A-Za-z][\w.-]{0,75}) ?:(.*(?:\n[ \t].*)*)/gm;

/** Lines that are no field, such as an mbox "From " line, are passed over. */
export function parseFields(block: string): Fields {
  const fields = new Fields();
  for (const [, name = "", value = ""] of block.matchAll(FIELD)) {
    fields.add(name.toLowerCase(), (value.includes("\n") ? value.replace(/\n[ \t]+/g, " ") : value).trim());
  }
  return fields;
}

// Chinese and Japanese prose runs into an address without a space, so those scripts count only inside brackets.
const LOCAL = String.raw`[\w.+=%'#$&*/^~!\u00c0-\u052f-]`;
const LABEL = String.raw`[\w\u00c0-\u052f-]{1,63}`;
const ADDRESS = new RegExp(
  String.raw`(?<=<)[^\s<>@:,;"()]{1,200}@[^\s<>@:,;"()]{1,255}(?=>)|` +
    String.raw`(?:(?<!${LOCAL})${LOCAL}{1,200}|"[^"\n<>]{1,64}")@(?:${LABEL}(?:\.${LABEL}){0,9}|\[[\d.]{7,15}\])`,
  "g",
);

export interface Mention {
  address: string;
  index: number;
}

export function mentionsIn(text: string): Mention[] {
  if (!text.includes("@")) return [];
  return Array.from(text.matchAll(ADDRESS), ({ 0: found, index }) => ({
    address: found.replace(/^['*.]+(?=[^@])/, ""),
    index,
  }));
}

/** The addresses in running text, in lower case. */
export const addressesIn = (text: string): string[] => mentionsIn(text).map(({ address }) => address.toLowerCase());

/** The addresses in a header such as To, leaving out display names that look like one. */
export function mailboxesIn(header: string): string[] {
  return header
    .replace(/"[^"]{0,200}"(?!@)(?=[^,]{0,200}<)/g, "")
    .split(",")
    .flatMap((mailbox) => mentionsIn(mailbox.slice(Math.max(0, mailbox.lastIndexOf("<"))))[0]?.address ?? []);
}

export const lowerMailboxesIn = (headers: string[]): string[] => [
  ...new Set(headers.flatMap((header) => mailboxesIn(header.toLowerCase()))),
];
