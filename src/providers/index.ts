// "postern/providers": the contract and the shared pieces, for writing an adapter.
export * from "./contract.js";
export { type Answer, byStatus, type Call, readOverHttp, sendOverHttp } from "./shared/http.js";
export { judgeFailure, readItem } from "./shared/reading.js";
export { hasBasicAuth, isFresh, signedByAny, standardWebhook } from "./shared/webhook.js";
export { type Window, type WindowPage, windowFeed } from "./shared/window-feed.js";
