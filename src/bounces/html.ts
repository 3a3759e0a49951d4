/** Just enough of HTML to read a report that has no plain text. */

const ENTITIES = new Map([
  ["lt", "<"],
  ["gt", ">"],
  ["amp", "&"],
  ["quot", '"'],
  ["apos", "'"],
  ["rsquo", "'"],
  ["nbsp", " "],
]);

/** A tag's name holds no "@", so an unescaped `<ann@example.com>` survives. */
const TAG = /<(\/?)([a-z][a-z\d:]{0,20}|!)(?:(?<=!)[^<>]*|[\s/][^<>]*)?>/gi;

function decodeEntity(entity: string, name: string): string {
  if (name.startsWith("#")) return String.fromCharCode(Number(name.replace(/^#/, "0")));
  // An accented letter such as &eacute; gives its base letter, which is all that the rules compare.
  return ENTITIES.get(name) ?? (/^.(?:acute|grave|uml|circ|tilde|cedil|ring)$/.test(name) ? name.charAt(0) : entity);
}

export function htmlToText(html: string): string {
  let text = "";
  let position = 0;
  let hidden = false;
  for (const { 0: tag, 1: closing, 2: name = "", index } of html.matchAll(TAG)) {
    if (!hidden) text += html.slice(position, index);
    position = index + tag.length;
    if (/^(?:style|script|title)$/i.test(name)) hidden = !closing;
    else if (/^(?:p|h\d|table|pre)$/i.test(name)) text += "\n\n";
    else if (/^(?:br|div|tr|li|hr)$/i.test(name)) text += "\n";
    else if (/^t[dh]$/i.test(name)) text += " ";
  }
  return (text + html.slice(position)).replace(/&(#\d{1,5}|#x[\da-f]{1,4}|[a-z]{2,8});/gi, decodeEntity);
}
