import { expect, test } from 'vitest';
import { addressOf } from '../../../shared/core/location.js';
import { readRejectedRows } from '../../../shared/operations/evidence/rejected-rows.js';
import { parseContract } from '../../../shared/contract/parse.js';
import { WITHHELD } from '../../../shared/validation/report/withholding.js';
import { run } from '../validation/run.js';
import { csv, people, watchedLake } from './watched-lake.js';

const ANN = 'ann@x.org';

test('rejected rows past the first megabyte are packed, and are still read, exported and erased', async () => {
  const rows = Array.from({ length: 5000 }, (_, row) => {
    if (row % 500 === 499) return `${row},"short "" in row"`;
    return `${row % 3 ? `x${row}` : ''},${row === 4900 ? ANN : `p${row}@x.org`},é,"a"" in ${row % 7}"`;
  });
  const lake = await watchedLake(people());
  const delivery = await lake.load('bad', ...rows);
  const stored = async () => {
    const found = [];
    for await (const row of readRejectedRows(lake.ctx, delivery)) found.push({ format_version: 1, ...row });
    return found;
  };
  const { rejects: plain } = await run(csv(...rows), parseContract(people(), 'people.yaml'));
  expect(plain).toHaveLength(rows.length);
  expect(await stored()).toEqual(plain);
  const size = () => lake.ctx.objects.peek(addressOf(delivery.rejectedRows!))!.length;
  expect(size()).toBeLessThan(2 ** 20 + csv(...rows).length);
  const exported = await lake.exported(delivery.id);
  expect([exported.includes(ANN), exported.includes('p4998@x.org')]).toEqual([true, true]);

  await lake.erase(`email = '${ANN}'`);
  const after = await stored();
  expect(after.map(({ line }) => line)).toEqual(plain.map(({ line }) => line));
  expect([after[4900].values.email, after[4901]]).toEqual([WITHHELD, plain[4901]]);
  expect(await lake.placesWith(ANN)).toEqual([]);
  expect(size()).toBeLessThan(2 ** 20 + csv(...rows).length);
});

test('a batch with very many bad cells is checked in steps, and each record counts once, in order', async () => {
  const names = Array.from({ length: 40 }, (_, at) => `c${at}`);
  const columns = names.map((name, at) => ({ name, type: 'int', unique: at === 0 }));
  const contract = { dataset: 'wide', columns, checks: { max_rejected_share: 0.99 } };
  const isGood = (row) => row % 10 === 0;
  const isShort = (row) => row % 101 === 1;
  const numbers = Array.from({ length: 1100 }, (_, row) => row);
  const lineOf = (row) => (isGood(row) ? names.map(() => row) : isShort(row) ? [1, 2] : names.map(() => 'x'));
  const text = [names, ...numbers.map(lineOf)].join('\n');
  const { report, rejects, rows } = await run(text, parseContract(JSON.stringify(contract), 'wide.yaml'));
  expect(rejects.map(({ line }) => line - 2)).toEqual(numbers.filter((row) => !isGood(row)));
  expect(rows.map(([first]) => Number(first))).toEqual(numbers.filter(isGood));
  const count = numbers.filter((row) => !isGood(row) && !isShort(row)).length;
  expect(report.problem_counts).toContainEqual({ code: 'invalid_value', column: 'c39', count });
});
