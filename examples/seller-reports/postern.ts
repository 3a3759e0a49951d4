import { createPostern } from "postern";
import { sandbox } from "../story.js";

export const postern = await createPostern({
  // Your database, key and provider go here. This provider gets a refusal that may or may not be the address's fault.
  ...sandbox({
    "old@pottery.example": { status: "failed", bounce: { kind: "bounce-transient", status: "5.4.1", ambiguous: true } },
  }),
  streams: { reports: { class: "transactional", provider: "main", from: "Market <reports@market.example>" } },
});
