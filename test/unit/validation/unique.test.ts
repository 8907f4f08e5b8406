import fc from 'fast-check';
import { expect, test } from 'vitest';
import { vectorOf } from '../../../shared/core/vectors.js';
import { packEntries, unpackEntries } from '../../../shared/validation/rules/key-entries.js';
import { KeyLog } from '../../../shared/validation/rules/key-log.js';
import { zipArchive } from '../../support/archives.js';
import { memoryScratch } from '../../support/memory/scratch.js';
import { contractOf, run } from './run.js';

const LENIENT = { checks: { max_rejected_share: 1, min_rows: 0 } };
const unique = (type) => ({ type, unique: true });

test.each([
  ['long', '7', '7.0', '4294967303'],
  ['double', '0', '-0.0', '1e-300'],
  ['decimal(30,2)', '1.5', '1.50', '-1.5'],
  ['boolean', 'y', 'TRUE', 'n'],
  ['timestamptz', '2025-01-01T00:00Z', '2025-01-01T01:00+01:00', '2025-01-01T01:00Z'],
  ['string', 'abcd', 'abcd', 'abcdÿ'],
])('%s is compared by value, and nulls never repeat', async (type, first, same, other) => {
  const file = `k,c\nK,${first}\nK,\nK,${other}\nK,\nK,${same}\n`;
  const contract = contractOf({ k: 'string', c: unique(type) });
  const { codes, problems } = await run(file, contract);
  expect(codes).toEqual(['unique@6']);
  expect(problems[0].message).toContain('line 2');
  expect((await run(file, contract, { waiveQuality: true })).rows).toHaveLength(5);
});

test('agrees with two sets, in which a rejected row claims nothing', async () => {
  const contract = contractOf({ a: unique('int'), b: unique('string'), n: 'int' }, LENIENT);
  const rows = fc.array(fc.tuple(fc.nat(9), fc.nat(9), fc.constantFrom('1', '1', 'bad')), {
    minLength: 1,
    maxLength: 25,
  });
  const property = fc.asyncProperty(rows, async (table) => {
    const [seenA, seenB] = [new Set(), new Set()];
    const lines = table.flatMap(([a, b, n], at) =>
      n === 'bad' || seenA.has(a) || seenB.has(b) ? [] : (seenA.add(a), seenB.add(b), [at + 2]),
    );
    expect((await run(`a,b,n\n${table.join('\n')}`, contract)).output.lines).toEqual(lines);
  });
  await fc.assert(property, { seed: 3, numRuns: 60 });
});

test('spans the members of a zip', async () => {
  const { problems } = await run(
    zipArchive({ 'a.csv': 'id\n1\n2\n', 'b.csv': 'id\n2\n' }),
    contractOf({ id: unique('int') }),
  );
  expect(problems).toMatchObject([{ member: 'b.csv', line: 2, message: expect.stringContaining('line 3 of a.csv') }]);
});

test('compares values in the dialect that the file turns out to have', async () => {
  const filler = Array.from({ length: 20_000 }, (_, at) => `${at + 2000};1\n`).join('');
  const contract = contractOf({ id: unique('decimal(9,3)'), x: 'double' });
  const { codes, streams } = await run(`id;x\n1.234;1\n${filler}1234;0,5\n`, contract);
  expect([codes, streams]).toEqual([['unique@20003'], 3]);
  expect((await run(`id;x\n${filler}`, contract)).streams).toBe(1);
});

test('entries come back from scratch as they were, in far less room', () => {
  const entry = fc.tuple(fc.integer(), fc.array(fc.oneof(fc.constant(0), fc.nat(300), fc.integer()), { minLength: 1 }));
  const words = Int32Array.from(
    fc.sample(entry, { seed: 6, numRuns: 500 }).flatMap(([row, key]) => [row, key.length, ...key]),
  );
  expect(unpackEntries(packEntries(words), words.length)).toEqual(words);
  const ids = Int32Array.from(Array.from({ length: 1000 }, (_, at) => [200 * at, 2, 1e6 + 997 * at, 0]).flat());
  expect(packEntries(ids).length).toBeLessThan(6 * 1000);
});

test('a log that spills finds the same repeats as a map, and frees its scratch file', async () => {
  const scratch = memoryScratch();
  const log = new KeyLog(scratch, 100_000);
  const numbers = fc.sample(fc.nat(60_000), { seed: 5, numRuns: 40_000, unbiased: true });
  const keys = numbers.map((number) => `${number}`.repeat(1 + (number % 4)));
  for (let at = 0; at < keys.length; at += 1000) {
    await log.add([vectorOf({ kind: 'string' }, keys.slice(at, at + 1000))], new Uint8Array(1000), at);
  }
  const repeats = await log.findRepeats();
  const firstRows = (labels) => {
    const first = new Map();
    return labels.map((label, row) => first.get(label) ?? first.set(label, row).get(label));
  };
  expect(firstRows(keys.map((_, row) => repeats.groupOf(row) || -row))).toEqual(firstRows(keys));
  expect(scratch.openFiles).toBe(1);
  await log.discard();
  expect(scratch.openFiles).toBe(0);
});
