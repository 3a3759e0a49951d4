import { describe, expect, it } from "vitest";
import { classifyReply } from "../../src/bounces/reply.js";
import { AMBIGUOUS, BLOCKED, PERMANENT, TRANSIENT } from "./replies.js";

describe("classifyReply", () => {
  it.each(PERMANENT)("is permanent: %s", (reply) => {
    expect(classifyReply(reply)).toMatchObject({ kind: "bounce-permanent", recognized: true, ambiguous: false });
  });

  it.each(TRANSIENT)("is transient: %s", (reply) => {
    expect(classifyReply(reply)).toMatchObject({ kind: "bounce-transient", ambiguous: false });
  });

  it.each(BLOCKED)("is the sender's fault: %s", (reply) => {
    expect(classifyReply(reply)).toMatchObject({ kind: "blocked", ambiguous: false });
  });

  it.each(AMBIGUOUS)("is neither ignored nor permanent: %s", (reply) => {
    expect(classifyReply(reply)).toMatchObject({ kind: "bounce-transient", recognized: true, ambiguous: true });
  });

  it.each([
    "",
    "550",
    "554 5.0.0",
    "451 xyzzy",
    "Take it off your mailing list: hard bounces can hurt your reputation as a sender.",
    "250 2.0.0 OK",
    "550 spam@example.com https://x.test/user-unknown",
  ])("admits that it does not know: %j", (reply) => {
    const verdict = classifyReply(reply);
    expect(verdict.recognized).toBe(false);
    expect(verdict.kind).not.toBe("bounce-permanent");
  });

  it.each([
    ["550-5.1.1 gone", "5.1.1"],
    ["5.1.0 - Unknown address error 550-'5.7.1 no'", "5.7.1"],
    ["no mailbox (#5.1.1)", "5.1.1"],
    ["550 5.7.606 banned", "5.7.606"],
    ["550 host 5.1.1.20 and 10.5.1.1 said no", null],
  ])("finds the status in %j", (reply, status) => {
    expect(classifyReply(reply).status).toBe(status);
  });

  it("reads a sentence across the lines of a reply", () => {
    expect(classifyReply("550-The account that you tried to reach does\r\n550 not exist.").rule).toBe(
      "unknown-mailbox",
    );
  });
});
