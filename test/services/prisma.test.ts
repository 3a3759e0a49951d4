import { describe, expect, test } from "vitest";
import { bridgeSuite, typeErrorsIn } from "../server/orm-suite.js";
import { loadPrisma } from "./prisma/client.js";

const { PrismaClient, PrismaPg } = loadPrisma();

const withPrisma = (extend) => (url) => {
  const prisma = extend(new PrismaClient({ adapter: new PrismaPg({ connectionString: url }) }));
  return {
    root: prisma,
    // Prisma's own limits of 2 and 5 seconds would fail on a busy machine.
    transaction: (work) => prisma.$transaction(work, { maxWait: 30_000, timeout: 30_000 }),
    pay: (tx) => tx.payment.create({ data: { id: "p1" } }),
    close: () => prisma.$disconnect(),
  };
};

describe.each([
  ["Prisma", (prisma) => prisma],
  [
    "Prisma with an extension",
    (prisma) => prisma.$extends({ query: { $allOperations: ({ args, query }) => query(args) } }),
  ],
])("%s", (_, extend) => bridgeSuite({ open: withPrisma(extend), fix: "prisma.$transaction(" }));

test("the types take Prisma's transaction and refuse its root client", () => {
  expect(typeErrorsIn("test/services/prisma/types.ts")).toBe("");
});
