import fc from 'fast-check';
import { expect, it } from 'vitest';
import { and, compare, isIn, isNull, not, or } from '../../shared/iceberg/predicate.js';
import { scanTable } from '../../shared/table/read/scan.js';
import { partitionBy, TestTable } from '../support/iceberg.js';

const DAY = 86_400_000_000n;
const LONG_TEXT = 'x'.repeat(300);

/** Few values, at the edges of partitions, so that filters often hit a bound exactly. Each list is in order. */
const COLUMNS = [
  { type: 'int', values: [-11, -10, -1, 0, 9, 10], transforms: ['truncate(10, c)', 'bucket(3, c)'] },
  { type: 'long', values: [-(2n ** 62n), -1n, 0n, 2n ** 53n, 2n ** 53n + 1n], transforms: ['truncate(2, c)'] },
  {
    type: 'decimal(30,2)',
    values: [-51n, -50n, 49n, 50n, 10n ** 29n],
    transforms: ['truncate(50, c)', 'bucket(3, c)'],
  },
  { type: 'date', values: [-366, -365, -1, 0, 30, 31], transforms: ['year(c)', 'month(c)', 'day(c)'] },
  {
    type: 'timestamptz',
    values: [-DAY - 1n, -DAY, -1n, 0n, DAY - 1n, DAY],
    transforms: ['month(c)', 'day(c)', 'hour(c)'],
  },
  {
    type: 'string',
    values: ['', 'a', 'ab', `${LONG_TEXT}a`, `${LONG_TEXT}b`, '\uffff', '😀', '😀a'],
    transforms: ['truncate(1, c)', 'bucket(3, c)'],
  },
  { type: 'double', values: [-Infinity, -1.5, 0, 2, Infinity, NaN], transforms: [] },
  { type: 'boolean', values: [false, true], transforms: [] },
];
const DECLARED = COLUMNS.map(({ type }, n) => `c${n} ${type}`);

const term = fc
  .nat(COLUMNS.length - 1)
  .chain((n) =>
    fc.constantFrom(`c${n}`, ...COLUMNS[n].transforms.map((transform) => transform.replace('c)', `c${n})`))),
  );
const row = fc.tuple(...COLUMNS.map(({ values }) => fc.constantFrom(...values, null)));
const commit = fc.record({
  terms: fc.uniqueArray(term, { maxLength: 3, selector: (text) => /c\d/.exec(text)![0] }),
  rows: fc.array(row, { minLength: 1, maxLength: 4 }),
});

/** A predicate, with SQL's three-valued answer for a row, worked out from positions in the lists above. */
const test = fc.nat(COLUMNS.length - 1).chain((n) => {
  const values: unknown[] = COLUMNS[n].values;
  const rankOf = (value) => values.findIndex((other) => Object.is(other, value));
  const known = (holds) => (row) => (row[n] === null ? null : holds(rankOf(row[n])));
  const pick = fc.nat(values.length - 1);
  const signs = { '<': [-1], '<=': [-1, 0], '>': [1], '>=': [0, 1] };
  return fc.oneof(
    fc.constant({ where: isNull(n + 1), truth: (row) => row[n] === null }),
    fc.array(pick, { minLength: 1, maxLength: 3 }).map((picks) => ({
      where: isIn(
        n + 1,
        picks.map((index) => values[index]),
      ),
      truth: known((rank) => picks.includes(rank)),
    })),
    fc.tuple(fc.constantFrom(...Object.keys(signs)), pick).map(([op, index]) => ({
      where: compare(n + 1, op, values[index]),
      truth: known((rank) => signs[op].includes(Math.sign(rank - index))),
    })),
  );
});
const combined = (join, decisive) => (parts) => ({
  where: join(...parts.map((part) => part.where)),
  truth: (row) => {
    const answers = parts.map((part) => part.truth(row));
    return answers.includes(decisive) ? decisive : answers.includes(null) ? null : !decisive;
  },
});
const { filter } = fc.letrec((tie) => ({
  filter: fc.oneof(
    { maxDepth: 2 },
    { arbitrary: test, weight: 3 },
    tie('filter').map(({ where, truth }) => ({
      where: not(where),
      truth: (row) => (truth(row) === null ? null : !truth(row)),
    })),
    fc.tuple(tie('filter'), tie('filter')).map(combined(and, false)),
    fc.tuple(tie('filter'), tie('filter')).map(combined(or, true)),
  ),
}));

it('never changes a result by pruning, and does prune', async () => {
  let [filesInAll, filesRead] = [0, 0];
  const commits = fc.array(commit, { minLength: 3, maxLength: 3 });
  const property = fc.asyncProperty(
    commits,
    fc.array(filter, { minLength: 25, maxLength: 25 }),
    async (loads, filters) => {
      const table = await TestTable.create(DECLARED);
      for (const { terms, rows } of loads) {
        await table.evolve(DECLARED, partitionBy(...terms));
        await table.append(rows);
      }
      const all = await table.rows();
      expect(all).toHaveLength(loads.flatMap((load) => load.rows).length);
      for (const { where, truth } of filters) {
        expect(await table.rows({ where })).toEqual(all.filter((each) => truth(each) === true));
        filesRead += (await scanTable(table.ctx, 't', { where })).files.length;
        filesInAll += Number(table.snapshot.summary['total-data-files']);
      }
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 40 });
  expect(filesRead).toBeLessThan(0.6 * filesInAll);
});
