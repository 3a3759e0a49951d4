export const STREAM_CLASSES = ["security", "transactional", "promotional"] as const;
export type StreamClass = (typeof STREAM_CLASSES)[number];

/** What a provider can report. */
export const EVENT_KINDS = [
  "delivered",
  "deferred",
  "bounce-permanent",
  "bounce-transient",
  "blocked",
  "complaint",
  "unsubscribe",
  "resubscribe",
  "dropped",
  "ignore",
] as const;
export type EventKind = (typeof EVENT_KINDS)[number];

/** Operators' actions are events too. */
export type StoredKind = EventKind | "suppress" | "lift";

/** Why a recipient is blocked until a lift or an expiry. */
export const BLOCK_REASONS = ["manual", "bounce-permanent", "complaint", "unsubscribe", "provider-suppressed"] as const;
export const SUPPRESSION_REASONS = [...BLOCK_REASONS, "ambiguous", "bounce-transient"] as const;
export type SuppressionReason = (typeof SUPPRESSION_REASONS)[number];

/** Why an address is on a provider's own list. */
export type ListReason = Exclude<(typeof BLOCK_REASONS)[number], "provider-suppressed">;

export type Scope = "all" | StreamClass | `stream:${string}`;

export const isScope = (text: string): text is Scope =>
  /^(all|security|transactional|promotional|stream:[\w.-]{1,64})$/.test(text);

export const MESSAGE_STATES = [
  "ready",
  "held",
  "sending",
  "accepted",
  "unknown",
  "blocked",
  "failed",
  "expired",
  "cancelled",
] as const;
export type MessageState = (typeof MESSAGE_STATES)[number];

/** How an event reached us. */
export type Lane = "webhook" | "poll" | "handoff" | "operator" | "import" | "recipient";
