import { expect, test } from "vitest";
import { emptyDatabase, onServer } from "../support/database.js";
import { simulate } from "./world.js";

const { SIMULATE_SEED, SIMULATE_SEEDS = onServer ? 6 : 1, SIMULATE_STEPS = 250 } = process.env;
const seeds = Array.from({ length: SIMULATE_SEED ? 1 : Number(SIMULATE_SEEDS) }, (_, index) =>
  Number(SIMULATE_SEED ?? index + 1),
);

test.each(seeds)("seed %i keeps every promise", { timeout: 600_000 }, async (seed) => {
  const { ends, trace } = await simulate(await emptyDatabase(), seed, Number(SIMULATE_STEPS));
  expect(trace.filter((line) => line.includes("!")).length).toBeGreaterThan(10);
  expect(ends.accepted).toBeGreaterThan(0);
});

test("one seed gives one history", async () => {
  const [first, second] = [await simulate(await emptyDatabase(), 0, 80), await simulate(await emptyDatabase(), 0, 80)];
  expect(second).toEqual(first);
});
