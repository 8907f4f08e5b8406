import { fork } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { Command, InvalidArgumentError, Option } from 'commander';
import { neverHappened, SEEDS_FOR_COVERAGE, totalsOf } from './coverage.js';
import { MUTATIONS, type MutationName } from './mutations.js';
import { simulate, type Outcome } from './simulation.js';

interface Options {
  from: number;
  seeds: number;
  workers: number;
  seed?: number;
  mutation?: MutationName;
  personal?: boolean;
  share?: number;
}

const PROGRESS_EVERY = 500;

const wholeFrom = (least: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  throw new InvalidArgumentError(`Give a whole number, ${least} or more.`);
};

const options = new Command('npm run test:faults --')
  .description('Runs the fault simulation over a range of seeds.')
  .option('--from <seed>', 'the first seed', wholeFrom(0), 1)
  .option('--seeds <count>', 'how many seeds to run', wholeFrom(1), 10_000)
  .option('--workers <count>', 'how many processes share them', wholeFrom(1), availableParallelism())
  .option('--seed <seed>', 'run this seed alone, and print its trace', wholeFrom(0))
  .option('--personal', 'hash a column and erase rows, under an audit of its own')
  .addOption(new Option('--mutation <rule>', 'take a safety rule out').choices(Object.keys(MUTATIONS)))
  .addOption(new Option('--share <index>').argParser(wholeFrom(0)).hideHelp())
  .parse()
  .opts<Options>();

async function traceOne(seed: number) {
  const { failure } = await simulate(seed, { ...options, trace: console.log });
  console.log(failure ?? `Seed ${seed} passed.`);
  return !failure;
}

async function runShare(share: number) {
  const { from, seeds, workers } = options;
  for (let seed = from + share; seed < from + seeds; seed += workers) {
    const outcome = await simulate(seed, options);
    await new Promise((resolve) => process.send!(outcome, resolve));
  }
  return true;
}

async function runRange() {
  const { seeds, workers } = options;
  const started = performance.now();
  const outcomes: Outcome[] = [];
  const children = Array.from({ length: workers }, (_, share) =>
    fork(process.argv[1], [...process.argv.slice(2), '--share', `${share}`]).on('message', (outcome: Outcome) => {
      if (outcome.failure) console.log(outcome.failure);
      if (outcomes.push(outcome) % PROGRESS_EVERY === 0) console.log(`${outcomes.length} of ${seeds} seeds`);
    }),
  );
  await Promise.all(children.map((child) => once(child, 'close')));
  for (const [name, count] of Object.entries(totalsOf(outcomes)).sort())
    console.log(`${`${count}`.padStart(9)}  ${name}`);
  const missed = seeds >= SEEDS_FOR_COVERAGE && !options.personal ? neverHappened(outcomes) : [];
  if (missed.length > 0) console.log(`Never happened: ${missed.join('; ')}`);
  const passed = outcomes.filter(({ failure }) => !failure).length;
  console.log(`${passed} of ${seeds} seeds passed in ${Math.round((performance.now() - started) / 1000)} s.`);
  return passed === seeds && missed.length === 0;
}

const { seed, share } = options;
const passed = await (seed !== undefined ? traceOne(seed) : share !== undefined ? runShare(share) : runRange());
process.exitCode = passed ? 0 : 1;
