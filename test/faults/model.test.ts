// MODEL_SEEDS=200 plays more histories for each case, and MODEL_SEED=17 only that one.
import { expect, test } from 'vitest';
import { playHistory } from './model/history.js';
import type { Rules } from './model/table.js';

const CASES: Record<string, Rules> = {
  'append, with corrections': { mode: 'append', dated: true, resend: 'replace' },
  'append, under reused names': { mode: 'append', dated: false, resend: 'append' },
  replace_date: { mode: 'replace_date', dated: true },
  'replace_partitions, with corrections': { mode: 'replace_partitions', dated: true, resend: 'replace' },
  'replace_partitions, with re-sends undeclared': { mode: 'replace_partitions', dated: false },
  replace_table: { mode: 'replace_table', dated: false },
  'upsert, by delivery order': { mode: 'upsert', dated: true },
  'upsert, by a column': { mode: 'upsert', dated: false, orderBy: true },
};

const { MODEL_SEED, MODEL_SEEDS = 2 } = process.env;
const effects = new Set<string>();

const setups = Object.entries(CASES).flatMap(([name, rules]) =>
  ['versioned', 'unversioned'].map((bucket) => ({ name, rules, bucket })),
);
const seeds = MODEL_SEED ? [Number(MODEL_SEED)] : [...Array(Number(MODEL_SEEDS) * setups.length).keys()];
const runs = seeds.map((seed) => ({ seed, ...setups[seed % setups.length] }));

for (const { seed, name, rules, bucket } of runs)
  test(`seed ${seed}: ${name}, ${bucket}: the table equals the model`, async () => {
    for (const effect of await playHistory(rules, bucket === 'versioned', seed)) effects.add(effect);
  });

test.skipIf(MODEL_SEED)('the histories had every kind of event', () => {
  const outcomes = ['loaded', 'duplicate', 'superseded', 'quarantined', 'rollback'];
  const changes = ['add', 'rename', 'drop', 'widen', 'repartition', 'revert', 'compaction', 'expiry', 'collection'];
  expect([...effects].sort()).toEqual([...outcomes, ...changes].sort());
});
