import {
  createCipheriv,
  createDecipheriv,
  createHmac,
  createSecretKey,
  type KeyObject,
  randomBytes,
} from "node:crypto";
import { PosternError } from "../errors.js";

const ID_BYTES = 2;
const IV_BYTES = 12;
const TAG_BYTES = 16;

/** AES-256-GCM. `context` is authenticated, so a value copied to another row does not open. */
export function seal(
  key: KeyObject | Buffer,
  plain: Buffer,
  context: string,
  prefix: Buffer = Buffer.of(),
  iv: Buffer = randomBytes(IV_BYTES),
): Buffer {
  const cipher = createCipheriv("aes-256-gcm", key, iv).setAAD(Buffer.from(context));
  return Buffer.concat([prefix, iv, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
}

export function unseal(key: KeyObject | Buffer, sealed: Buffer, context: string): Buffer {
  const decipher = createDecipheriv("aes-256-gcm", key, sealed.subarray(0, IV_BYTES), { authTagLength: TAG_BYTES });
  decipher.setAAD(Buffer.from(context)).setAuthTag(sealed.subarray(-TAG_BYTES));
  const plain = decipher.update(sealed.subarray(IV_BYTES, -TAG_BYTES));
  decipher.final();
  return plain;
}

/** The unwrapped data keys: one that hashes, for good, and those that encrypt, of which the newest is used. */
export class Keyring {
  readonly #hashing: KeyObject;
  readonly #tokenKey: Buffer;
  readonly #encrypting: Map<number, KeyObject>;
  readonly #newest: { key: KeyObject; prefix: Buffer };

  constructor(hashing: Buffer, encrypting: ReadonlyMap<number, Buffer>) {
    this.#hashing = createSecretKey(hashing);
    this.#tokenKey = createHmac("sha256", hashing).update("token key").digest();
    this.#encrypting = new Map([...encrypting].map(([id, key]) => [id, createSecretKey(key)]));
    const id = Math.max(...encrypting.keys());
    this.#newest = { key: this.#encrypting.get(id) as KeyObject, prefix: Buffer.of(id >> 8, id & 0xff) };
  }

  /** A 16-byte keyed hash in the spelling of a UUID. `purpose` keeps hashes of equal text apart. */
  hash(purpose: string, value: string | Buffer): string {
    const hmac = createHmac("sha256", this.#hashing);
    if (typeof value === "string") hmac.update(`${purpose}\0${value}`);
    else hmac.update(`${purpose}\0`).update(value);
    const hex = hmac.digest("hex");
    return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20, 32)}`;
  }

  /** The same text always gives the same token, and it opens after any rotation, since the hashing key is for good. */
  makeToken(text: string): string {
    const iv = Buffer.from(this.hash("token", text).replaceAll("-", ""), "hex").subarray(0, IV_BYTES);
    return seal(this.#tokenKey, Buffer.from(text), "token", Buffer.of(), iv).toString("base64url");
  }

  openToken(token: string): string | undefined {
    try {
      return unseal(this.#tokenKey, Buffer.from(token, "base64url"), "token").toString();
    } catch {
      return undefined;
    }
  }

  encrypt(plain: Buffer, context: string): Buffer {
    return seal(this.#newest.key, plain, context, this.#newest.prefix);
  }

  /** Nothing if the value is damaged or its key is missing. */
  tryDecrypt(sealed: Buffer | null, context: string): Buffer | undefined {
    try {
      const key = sealed && this.#encrypting.get(sealed.readUInt16BE());
      return key ? unseal(key, sealed.subarray(ID_BYTES), context) : undefined;
    } catch {
      return undefined;
    }
  }

  decrypt(sealed: Buffer, context: string): Buffer {
    const plain = this.tryDecrypt(sealed, context);
    if (plain) return plain;
    throw new PosternError(
      "unreadable",
      "A stored value cannot be decrypted: it is damaged, or this process lacks its key. Check `keys`.",
    );
  }

  /** For a statement's `decode(..., 'base64')`. */
  encryptJson(value: unknown, context: string): string {
    return this.encrypt(Buffer.from(JSON.stringify(value)), context).toString("base64");
  }

  /** Nothing if the value is absent or cannot be decrypted. */
  decryptJson<T>(sealed: Buffer | null, context: string): T | undefined {
    const plain = this.tryDecrypt(sealed, context);
    return plain && JSON.parse(plain.toString());
  }
}
