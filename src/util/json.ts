import { PosternError } from "../errors.js";
import { LIMITS } from "../limits.js";

const [QUOTE, BACKSLASH, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\[]{}');

function nestsTooDeep(bytes: Uint8Array): boolean {
  let depth = 0;
  let inString = false;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) inString = !inString;
    else if (inString) at += byte === BACKSLASH ? 1 : 0;
    else if (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) depth--;
    else if ((byte === OPEN_ARRAY || byte === OPEN_OBJECT) && ++depth > LIMITS.jsonDepth) return true;
  }
  return false;
}

const decoder = new TextDecoder();

/** Parses JSON from outside. The error never quotes the text, as the parser's own would. */
export function parseJson(bytes: Uint8Array): unknown {
  if (nestsTooDeep(bytes)) {
    throw new PosternError("invalid_input", `The JSON nests deeper than ${LIMITS.jsonDepth} levels. Flatten it.`);
  }
  try {
    return JSON.parse(decoder.decode(bytes));
  } catch {
    throw new PosternError("invalid_input", "The body is not valid JSON. Send one JSON value, encoded as UTF-8.");
  }
}
