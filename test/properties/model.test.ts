// MODEL_SEEDS=200 plays more histories for each case, and MODEL_SEED=17 only that one.
import { expect, test } from 'vitest';
import { playHistory } from './model/history.js';
import { BATCHES, playRebuild } from './model/rebuild.js';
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
    // Of each case's rounds, every other one begins under merge_on_read.
    const mergesOnRead = Math.floor(seed / setups.length) % 2 === 1;
    for (const effect of await playHistory(rules, bucket === 'versioned', seed, mergesOnRead)) effects.add(effect);
  });

test.skipIf(MODEL_SEED)('the histories had every kind of event', () => {
  const outcomes = ['loaded', 'duplicate', 'superseded', 'quarantined', 'rollback', 'large commit', 'two snapshots'];
  const changes = ['add', 'rename', 'drop', 'widen', 'repartition', 'revert', 'compaction', 'expiry', 'collection'];
  const deletes = ['switch deletes', 'masked upsert', 'masked correction'];
  expect([...effects].sort()).toEqual([...outcomes, ...changes, ...deletes].sort());
});

// Each case is rebuilt from its own rules, where an operator acts too, from another case's, and as batches.
const kinds = Object.keys(BATCHES) as (keyof typeof BATCHES)[];
const rebuildEffects = new Set<string>();

for (const seed of MODEL_SEED ? seeds : seeds.slice(0, (seeds.length * 3) / 4)) {
  const cases = Object.entries(CASES);
  const [name, rules] = cases[seed % cases.length];
  const round = Math.floor(seed / cases.length);
  const batch = round % 3 === 2 ? kinds[(seed + Math.floor(round / 3)) % kinds.length] : undefined;
  const [from, other] =
    cases[(seed + (round % 3 === 0 || (batch && seed % 2 === 0) ? 0 : 1 + (seed % 5))) % cases.length];
  const title = `seed ${seed}: rebuilt from ${from} to ${name}${batch ? `, by ${batch}` : ''}`;
  test(`${title}: the table equals one that had the contract from the start`, async () => {
    for (const effect of await playRebuild(seed, rules, other, seed % 5 !== 4, batch)) rebuildEffects.add(effect);
  });
}

test.skipIf(MODEL_SEED)('the rebuilds had every kind of event', () => {
  const wanted = ['killed', 'arrival', 'unload', 'rollback', 'delete', 'overwrite', 'leave', 'duplicate', 'superseded'];
  expect([...rebuildEffects]).toEqual(expect.arrayContaining(wanted));
});
