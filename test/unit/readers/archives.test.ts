// tar, bzip2 and Deflate64, and the glob that picks an archive's members.
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { pack } from 'tar-stream';
import { describe, expect, it } from 'vitest';
import { BadFileError } from '../../../shared/core/errors.js';
import { MB } from '../../../shared/core/limits.js';
import { BZIP2, deflate64, tarArchive, zipArchive } from '../../support/archives.js';
import { readTable, refusalOf } from '../../support/read-table.js';

const CSV = 'sku,qty\nK1,4\nK2,5\n';
const ROWS = [
  ['K1', '4'],
  ['K2', '5'],
];
const TAR = tarArchive({ './out/': '', './out/b.csv': 'qty,sku\n6,K3\n', './out/a.csv': CSV, 'README.md': 'Hello' });
const longRuns = (count, tweaks = {}) =>
  zipArchive(
    { a: CSV + '\n'.repeat(65_538 * Math.min(count, 3)) },
    { method: 9, packed: deflate64(CSV, count), ...tweaks },
  );
const outcomeOf = (content) =>
  readTable(content).then(
    ({ rows }) => rows,
    (error) => (error instanceof BadFileError ? error.code : Promise.reject(error)),
  );

describe('tar', () => {
  it.each([TAR, gzipSync(TAR)])('gives its data members in name order', async (content) => {
    const { members, rows, warnings } = await readTable(content, { chunkSize: 100 });
    expect(members).toEqual(['out/a.csv', 'out/a.csv', 'out/b.csv']);
    expect(rows).toEqual([...ROWS, ['6', 'K3']]);
    expect(warnings).toMatchObject([{ code: 'member_skipped', member: 'README.md' }]);
  });

  it('reads a long name and a member of several megabytes', async () => {
    const name = `${'é'.repeat(200)}.csv`;
    const writer = pack();
    writer.entry({ name }, `sku,qty\n${`${'K'.repeat(997)},1\n`.repeat(2500)}`);
    writer.entry({ name: '終.csv' }, CSV);
    writer.finalize();
    const chunks = [];
    for await (const chunk of writer) chunks.push(chunk);
    const { members, rows } = await readTable(Buffer.concat(chunks));
    expect([members[0], rows.length, rows.at(-1)]).toEqual([name, 2502, ROWS[1]]);
  });

  it('refuses a link, which would lose its rows', async () => {
    const refusal = await refusalOf(tarArchive({ 'a.csv': CSV, 'b.csv': null }));
    expect(refusal).toMatchObject({ member: 'b.csv', message: expect.stringContaining('source.member') });
  });
});

describe('bzip2', () => {
  it.each([
    ['one stream', BZIP2.table, 2],
    ['joined streams', Buffer.concat([BZIP2.table, BZIP2.row]), 3],
    ['several blocks', BZIP2.blocks, 50_000],
    ['a member of a zip', zipArchive({ a: CSV }, { method: 12, packed: BZIP2.table }), 2],
  ])('reads %s', async (_, content, count) => {
    const { rows } = await readTable(content, { chunkSize: 7 });
    expect([rows.length, rows[0]]).toEqual([count, ROWS[0]]);
  });

  it('refuses bytes after its end', async () => {
    expect(await outcomeOf(Buffer.concat([BZIP2.table, Buffer.from('K3,6\n')]))).toBe('bad_bzip2');
  });
});

it('reads Deflate64 with its long runs', async () => expect(await outcomeOf(longRuns(3))).toEqual(ROWS));

it.each([
  ['tar', TAR, 32],
  ['tar.gz', gzipSync(TAR), 1],
  ['bzip2', BZIP2.table, 1],
  ['Deflate64', longRuns(1), 1],
])('never accepts a cut %s file', async (_, whole, step) => {
  // Less than a signature is text, which validation refuses for naming no column.
  for (let length = Math.max(10, step); length < whole.length; length += step) {
    expect(await outcomeOf(whole.subarray(0, length)), `at ${length}`).toBeTypeOf('string');
  }
});

it.each([
  ['bzip2', Buffer.concat([BZIP2.header, ...Array(200).fill(BZIP2.blank)])],
  ['tar.gz', gzipSync(tarArchive({ 'a.csv': '\n'.repeat(3 * MB) }))],
  ['Deflate64', longRuns(2000, { declaredSize: 2000 * 65_538 })],
])('holds the expansion limit for %s', async (_, content) => {
  const limits = { expansionFloorBytes: MB, maxExpansion: 100 };
  expect((await refusalOf(content, { limits })).code).toBe('expansion_too_large');
});

it('stops a Deflate64 member that outgrows its declared size', async () => {
  expect(await outcomeOf(longRuns(100_000))).toBe('bad_zip');
});

it.each([
  ['tar.gz', gzipSync(tarArchive({ a: CSV }))],
  ['tar', tarArchive({ a: gzipSync(CSV) })],
  ['bzip2', BZIP2.table],
  ['Deflate64', longRuns(1)],
])('gives the same rows or a refusal for a mutated %s file', async (_, seed) => {
  const outcomes = new Set();
  const property = fc.asyncProperty(fc.nat(700), fc.integer({ min: 1, max: 255 }), async (at, mask) => {
    const bytes = Buffer.from(seed);
    bytes[10 + (at % (seed.length - 10))] ^= mask;
    const outcome = await outcomeOf(bytes);
    if (typeof outcome !== 'string') expect(outcome).toEqual(ROWS);
    outcomes.add(String(outcome));
  });
  await fc.assert(property, { seed: 5, numRuns: 150 });
  expect([...outcomes].some((code) => code.startsWith('bad_'))).toBe(true);
});

describe('a glob for members', () => {
  const inner = zipArchive({ 'sales2.csv': CSV, 'stock2.csv': 'x' });
  const files = { 'day/sales1.csv.gz': gzipSync(CSV), 'day/stock1.csv': '%PDF-1', 'more.zip': inner };

  it.each([zipArchive(files), tarArchive(files)])('picks by name, at any depth', async (content) => {
    const { members, warnings } = await readTable(content, { member: 'sales*.csv' });
    expect([...new Set(members), ...warnings]).toEqual(['day/sales1.csv.gz', 'more.zip/sales2.csv']);
  });

  it('lists the members when none matches', async () => {
    const refusal = await refusalOf(zipArchive(files), { member: 'orders*' });
    expect(refusal).toMatchObject({ code: 'member_not_found', message: expect.stringContaining('day/stock1.csv') });
  });

  it('does not apply to a file that is no archive', async () => {
    expect((await readTable(gzipSync(CSV), { member: 'orders*' })).rows).toEqual(ROWS);
  });
});
