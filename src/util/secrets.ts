import { hash, timingSafeEqual } from "node:crypto";

/** For a value whose length is no secret, such as a signature. */
export function sameSignature(given: string, expected: string): boolean {
  const [one, other] = [Buffer.from(given), Buffer.from(expected)];
  return one.length === other.length && timingSafeEqual(one, other);
}

/** Compares in constant time. Hashing first hides the length as well. */
export const sameSecret = (given: string, expected: string): boolean =>
  timingSafeEqual(hash("sha256", given, "buffer"), hash("sha256", expected, "buffer"));
