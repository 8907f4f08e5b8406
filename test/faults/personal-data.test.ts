import { expect, it } from 'vitest';
import { totalsOf } from './coverage.js';
import { simulate, type Outcome } from './simulation.js';

const SEEDS = Array.from({ length: 10 }, (_, index) => index + 1);

it('keeps erased and protected values out, in every write mode', { timeout: 600_000 }, async () => {
  const outcomes: Outcome[] = [];
  for (const seed of SEEDS) outcomes.push(await simulate(seed, { personal: true }));
  expect(outcomes.flatMap(({ failure }) => failure ?? [])).toEqual([]);
  const events = [
    'erased at load',
    'erased from a snapshot',
    'erasure resumed',
    'searched for erased values',
    'searched for protected values',
  ];
  expect(Object.keys(totalsOf(outcomes))).toEqual(expect.arrayContaining(events));
});

it('fails when loads forget what was erased', { timeout: 600_000 }, async () => {
  for (const seed of SEEDS) {
    const { failure } = await simulate(seed, { personal: true, mutation: 'remembered-erasures' });
    if (failure?.includes('erased rows stay erased')) return;
  }
  expect.fail('No seed noticed that the rule was gone');
});
