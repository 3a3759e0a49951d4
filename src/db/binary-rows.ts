// Rows as one parameter in Postgres's binary form. Reading the same rows as text is a fifth of the cost of storing them.
import { MOST_BYTES_PER_CHARACTER } from "../util/limits.js";
import type { Statement } from "./queryable.js";
import type { RowValue } from "./rows.js";

interface FieldType {
  oid: number;
  /** Writes a value, and returns where it ends. */
  write(bytes: Buffer, at: number, value: never): number;
}

const UUID_CHARACTERS = 36;
const DASH = 0x2d;
const LONGEST_NUMBER_BYTES = 8;
const ARRAY_HEADER_BYTES = 20;
/** A row begins with its length and its number of fields, and a field with its type and its length. */
const HEADER_BYTES = 8;
const NULL_LENGTH = -1;
/** For an array of a type that is not built in, Postgres goes by the parameter's type and ignores the one named here. */
const ANY_ROW_TYPE = 2249;

const hexDigit = (code: number): number => (code & 15) + 9 * (code >> 6);

function writeUuid(bytes: Buffer, start: number, id: string): number {
  if (id.length !== UUID_CHARACTERS) throw new TypeError("A value for a uuid field is not a UUID.");
  let at = start;
  for (let index = 0; index < UUID_CHARACTERS; index += 2) {
    if (id.charCodeAt(index) === DASH) index++;
    bytes[at++] = (hexDigit(id.charCodeAt(index)) << 4) | hexDigit(id.charCodeAt(index + 1));
  }
  return at;
}

/** A `bytea` is given in base64. */
const FIELD_TYPES = {
  boolean: { oid: 16, write: (bytes, at, value: boolean) => bytes.writeUInt8(Number(value), at) },
  bytea: { oid: 17, write: (bytes, at, value: string) => at + bytes.write(value, at, "base64") },
  bigint: { oid: 20, write: (bytes, at, value: number) => bytes.writeBigInt64BE(BigInt(value), at) },
  smallint: { oid: 21, write: (bytes, at, value: number) => bytes.writeInt16BE(value, at) },
  integer: { oid: 23, write: (bytes, at, value: number) => bytes.writeInt32BE(value, at) },
  float8: { oid: 701, write: (bytes, at, value: number) => bytes.writeDoubleBE(value, at) },
  text: { oid: 25, write: (bytes, at, value: string) => at + bytes.write(value, at) },
  uuid: { oid: 2950, write: writeUuid },
} satisfies Record<string, FieldType>;

function mostBytesOf(rows: readonly (readonly RowValue[])[], width: number): number {
  let size = ARRAY_HEADER_BYTES + rows.length * (HEADER_BYTES + width * (HEADER_BYTES + LONGEST_NUMBER_BYTES));
  for (const row of rows)
    for (const value of row) if (typeof value === "string") size += value.length * MOST_BYTES_PER_CHARACTER;
  return size;
}

function encode(types: readonly FieldType[], rows: readonly (readonly RowValue[])[]): Buffer {
  const bytes = Buffer.allocUnsafe(mostBytesOf(rows, types.length));
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  let at = 0;
  // One dimension, no null rows, their type, their number, and the first index.
  for (const word of [1, 0, ANY_ROW_TYPE, rows.length, 1]) at = bytes.writeInt32BE(word, at);
  for (const row of rows) {
    const rowStart = at;
    view.setInt32(at + 4, types.length);
    at += HEADER_BYTES;
    for (let index = 0; index < types.length; index++) {
      const { oid, write } = types[index] as FieldType;
      const value = row[index];
      const start = at + HEADER_BYTES;
      at = value == null ? start : write(bytes, start, value as never);
      view.setInt32(start - 8, oid);
      view.setInt32(start - 4, value == null ? NULL_LENGTH : at - start);
    }
    view.setInt32(rowStart, at - rowStart - 4);
  }
  return bytes.subarray(0, at);
}

export interface RowType {
  /** The statement that creates the type. */
  definition: Statement<never>;
  /** A parameter for an array of the type. It needs Postern's own connection, since an ORM would send it as `bytea`. */
  array(rows: readonly (readonly RowValue[])[]): Buffer;
}

/** A composite type in Postern's schema. A row gives its values in the order of `fields`. */
export function rowType(name: string, fields: Record<string, keyof typeof FIELD_TYPES>): RowType {
  const columns = Object.entries(fields).map((field) => field.join(" "));
  const types = Object.values(fields).map((type) => FIELD_TYPES[type]);
  return {
    definition: { text: `CREATE TYPE postern.${name} AS (${columns.join(", ")});` },
    array: (rows) => encode(types, rows),
  };
}
