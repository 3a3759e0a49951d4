// Compiled, never run: Prisma's transaction is a `tx`, and its root client is not.
import type { Prisma, PrismaClient } from "generated";
import type { Transaction } from "../../../src/db/bridges/index.js";

declare const prisma: PrismaClient;
declare const passedOn: Prisma.TransactionClient;
declare function join(tx: Transaction): Promise<void>;

await prisma.$transaction((tx) => join(tx));
await prisma.$extends({}).$transaction((tx) => join(tx));
await join(passedOn);
// @ts-expect-error
await join(prisma);
