import { hash, timingSafeEqual } from "node:crypto";

/** Compares in constant time. Hashing first hides the length as well. */
export const sameSecret = (given: string, expected: string): boolean =>
  timingSafeEqual(hash("sha256", given, "buffer"), hash("sha256", expected, "buffer"));
