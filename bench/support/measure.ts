export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);

export const percentile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
export const median = (values) => percentile(values, 0.5);

export const figure = (value) =>
  value >= 100 ? Math.round(value).toLocaleString("en") : value.toPrecision(value >= 10 ? 3 : 2);

export async function milliseconds(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export const perSecond = async (count, work) => (count * 1000) / (await milliseconds(work));

export async function repeat(count, work) {
  const results = [];
  for (let index = 0; index < count; index++) results.push(await work(index));
  return results;
}

export const times = (count, work) => repeat(count, (index) => milliseconds(() => work(index)));

export const say = (what, result) => console.log(`${what.padEnd(58)} ${result}`);

/** Runs Postern and each peer in turn, and prints the median rate of each and the median of the rounds' ratios. */
export async function sideBySide(what, unit, postern, peers) {
  const contenders = Object.entries({ Postern: postern, ...peers });
  const rates = Object.fromEntries(contenders.map(([name]) => [name, []]));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, run] of round % 2 ? contenders.toReversed() : contenders) rates[name].push(await run());
  }
  say(what, `${figure(median(rates.Postern))} ${unit}/s`);
  for (const name of Object.keys(peers)) {
    const ratios = rates.Postern.map((rate, round) => rate / rates[name][round]);
    say(`  ${name}`, `${figure(median(rates[name]))} ${unit}/s; Postern is ${median(ratios).toFixed(2)} times that`);
  }
}
