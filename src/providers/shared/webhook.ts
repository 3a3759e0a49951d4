// Pieces for authenticating webhooks.
import { createHmac, createPublicKey, type KeyObject, verify } from "node:crypto";
import { z } from "zod";
import { sameSecret, sameSignature } from "../../util/secrets.js";
import { MINUTE, SECOND } from "../../util/time.js";
import type { Authentication, Webhook, WebhookRequest } from "../contract.js";

export const secret = z.string().min(1, "is empty; set it");

/** One value, or the new and the old together during a rotation. */
export const rotating = <Schema extends z.ZodType>(schema: Schema) =>
  z.union([schema.transform((one) => [one]), z.array(schema).min(1)]);

export const HANDSHAKE: Authentication = { status: "handshake" };
export const GENUINE: Authentication = { status: "genuine" };
export const FORGED: Authentication = { status: "forged" };
export const STALE: Authentication = { status: "stale" };

export function signedByAny(
  secrets: readonly (string | Buffer)[],
  signed: string | Buffer,
  signature: string | null | undefined,
  { algorithm = "sha256", encoding = "hex" }: { algorithm?: string; encoding?: "hex" | "base64" } = {},
): boolean {
  return secrets.some((key) =>
    sameSignature(signature ?? "", createHmac(algorithm, key).update(signed).digest(encoding)),
  );
}

const CLOCK_SKEW_MS = 5 * MINUTE;

/** `maxAgeMs` must cover the provider's retries if they keep the first signature. */
export const isFresh = (signedAt: number, now: number, maxAgeMs: number): boolean =>
  now - signedAt <= maxAgeMs && signedAt - now <= CLOCK_SKEW_MS;

/** A Standard Webhooks secret, read as its key bytes. */
export const standardSecret = z
  .string()
  .regex(/^(whsec_)?[A-Za-z0-9+/]{4,}={0,2}$/, 'must be base64, with or without "whsec_" before it')
  .transform((text) => Buffer.from(text.replace(/^whsec_/, ""), "base64"));

/**
 * Standard Webhooks, which Svix sends with the header prefix "svix". The reference library checks decoded text
 * against the wall clock; here the raw bytes are checked, against the time given.
 */
export function standardWebhook(keys: readonly Buffer[], prefix = "webhook"): Webhook {
  return {
    verify({ headers, body, now }): Authentication {
      const timestamp = headers.get(`${prefix}-timestamp`);
      const signed = Buffer.concat([Buffer.from(`${headers.get(`${prefix}-id`)}.${timestamp}.`), body]);
      const expected = keys.map((key) => standardSignature(key, signed));
      const given = (headers.get(`${prefix}-signature`) ?? "").split(" ");
      if (!given.some((signature) => expected.some((each) => sameSignature(signature, each)))) return FORGED;
      return isFresh(Number(timestamp) * SECOND, now, CLOCK_SKEW_MS) ? GENUINE : STALE;
    },
  };
}

const standardSignature = (key: Buffer, signed: Buffer | string): string =>
  `v1,${createHmac("sha256", key).update(signed).digest("base64")}`;

/** The headers that sign a body which Postern itself posts. */
export function standardHeaders(key: Buffer, id: string, body: string, now: number): Record<string, string> {
  const timestamp = String(Math.floor(now / SECOND));
  const signature = standardSignature(key, `${id}.${timestamp}.${body}`);
  return { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": signature };
}

/** "user:password", as it stands in the webhook's URL. */
export const basicCredential = z.string().regex(/^[^:]+:.+$/, 'must be "user:password"');

export function hasBasicAuth(credentials: readonly string[], headers: WebhookRequest["headers"]): boolean {
  const [, encoded = ""] = /^Basic +(\S+)$/i.exec(headers.get("authorization") ?? "") ?? [];
  const given = Buffer.from(encoded, "base64").toString();
  return credentials.some((credential) => sameSecret(given, credential));
}

const CHALLENGE: Authentication = { status: "forged", headers: { "www-authenticate": 'Basic realm="postern"' } };

/** For a provider that signs nothing, or with `signed` as a check before its signature. */
export const basicWebhook = (credentials: readonly string[], signed?: Webhook): Webhook => ({
  verify: (request) => (hasBasicAuth(credentials, request.headers) ? (signed?.verify(request) ?? GENUINE) : CHALLENGE),
});

/** A hex HMAC-SHA256 of the body in one header. No time is signed, so a replay is only ever a duplicate. */
export const bodyHmacWebhook = (secrets: readonly string[], header: string): Webhook => ({
  verify: ({ headers, body }) => (signedByAny(secrets, body, headers.get(header)) ? GENUINE : FORGED),
});

function readPublicKey(text: string): KeyObject | undefined {
  try {
    if (text.includes("-----BEGIN")) return createPublicKey(text);
    return createPublicKey({ key: Buffer.from(text, "base64"), format: "der", type: "spki" });
  } catch {
    return undefined;
  }
}

export const publicKey = (type: "ec" | "rsa", source: string) =>
  z
    .string()
    .transform(readPublicKey)
    .pipe(
      z.custom<KeyObject>(
        (key) => (key as KeyObject | undefined)?.asymmetricKeyType === type,
        `must be a public key in base64 or PEM; ${source}`,
      ),
    );

/** Checks a base64 ECDSA or RSA signature. */
export const signedByAnyKey = (
  keys: readonly KeyObject[],
  signed: Buffer,
  signature: string | null,
  algorithm = "sha256",
): boolean => keys.some((key) => verify(algorithm, signed, key, Buffer.from(signature ?? "", "base64")));

/** For `refine`, where a credential is only a second check: alone, it would leave every webhook refused. */
export const AUTH_NEEDS_SECRET: [(settings: { webhookSecret?: unknown; webhookAuth?: unknown }) => boolean, object] = [
  ({ webhookSecret, webhookAuth }) => !webhookAuth || Boolean(webhookSecret),
  { path: ["webhookSecret"], error: "is missing; set it, because `webhookAuth` only adds to the signature" },
];
