import { describe, expect, it } from 'vitest';
import { neverHappened, SEEDS_FOR_COVERAGE } from './coverage.js';
import type { MutationName } from './mutations.js';
import { simulate, type Outcome } from './simulation.js';

const seedsUpTo = (last: number) => Array.from({ length: last }, (_, index) => index + 1);

async function traceOf(seed: number) {
  const lines: string[] = [];
  await simulate(seed, { trace: (line) => lines.push(line) });
  return lines;
}

describe('the fault simulation', () => {
  // First, so that each seed's first run also loads the readers that its second finds loaded.
  it('gives the same trace for the same seed, and another for another', async () => {
    const traces = new Set<string>();
    for (const seed of seedsUpTo(5)) {
      const trace = await traceOf(seed);
      expect(await traceOf(seed)).toEqual(trace);
      traces.add(trace.join('\n'));
    }
    expect(traces.size).toBe(5);
  });

  it(`keeps every promise for ${SEEDS_FOR_COVERAGE} seeds, which meet every fault, state and command`, async () => {
    const outcomes: Outcome[] = [];
    for (const seed of seedsUpTo(SEEDS_FOR_COVERAGE)) outcomes.push(await simulate(seed));
    expect(outcomes.flatMap(({ failure }) => failure ?? [])).toEqual([]);
    expect(neverHappened(outcomes)).toEqual([]);
  }, 600_000);

  // Any change to the pipeline's calls reshuffles every run, so a pinned seed is only where the search begins.
  it.for<[MutationName, number, RegExp]>([
    ['pointer-condition', 4, /no row is|older delivery|builds on the one before/],
    ['delivery-condition', 7, /history only grows|exactly while it is staged|the ledger agrees/],
    [
      'pointer-before-inbox',
      41,
      /only a dead file is noted|readers have the grace period|every file that is needed exists/,
    ],
    ['witnesses', 8, /a partition holds one delivery|no row is|the ledger agrees/],
    ['listing-after-404', 46, /every verdict has grounds/],
    ['notice-with-verdict', 42, /every held delivery is alerted|a late part is alerted/],
    ['whole-batch', 3, /readers see whole batches/],
    ['waiting-roots', 3, /only a dead file is noted|every file that is needed exists/],
    ['events-after-mirrors', 7, /no event comes before the mirrors/],
    ['mirror-condition', 7, /only another writer stops a mirror|a mirror moves forward/],
    ['mirror-roots', 49, /a mirror can be read|every file that is needed exists/],
    ['settle-first', 67, /no row is|the ledger agrees|the last word|moves are legal/],
    ['delete-manifests', 19, /only a dead file is noted|no row is doubled|summaries count their rows/],
    ['catch-up', 539, /no row is lost|the table is what the uploads imply|the ledger agrees/],
  ])('fails with the mutation %s', { timeout: 600_000 }, async ([mutation, pinned, symptom]) => {
    for (const seed of [pinned, ...seedsUpTo(1000)]) {
      const { failure } = await simulate(seed, { mutation });
      if (!failure || !symptom.test(failure)) continue;
      expect(failure).toContain(`npm run test:faults -- --seed ${seed} --mutation ${mutation}`);
      expect((await simulate(seed)).failure).toBeUndefined();
      if (seed !== pinned) console.warn(`Pin seed ${seed} for the mutation ${mutation}: ${pinned} no longer fails.`);
      return;
    }
    expect.fail('No seed noticed that the rule was gone');
  });
});
