import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { diffTable } from '../../../shared/table/read/diff.js';
import { netCounts } from '../../../shared/table/read/net-counts.js';
import { TestTable } from '../../support/iceberg.js';
import { memoryScratch } from '../../support/memory/scratch.js';

const at = (snapshot) => ({ snapshot: snapshot['snapshot-id'] });

async function changes(table: TestTable, options) {
  const found = [];
  for await (const { change, row } of (await diffTable(table.ctx, 't', options)).rows) found.push([change, ...row]);
  return found;
}

describe('diffTable', () => {
  it('shows the rows that a correction changed, without reading shared files', async () => {
    const table = await TestTable.create(['id long', 'x double']);
    const shared = await table.write([[9n, 9]]);
    const original = await table.write([
      [1n, NaN],
      [2n, 2],
      [3n, null],
    ]);
    const before = await table.commit([...shared, ...original]);
    const after = await table.commit(
      await table.write([
        [1n, NaN],
        [2n, 2.5],
        [3n, null],
        [3n, null],
        [3n, null],
      ]),
      original,
    );

    const get = vi.spyOn(table.ctx.objects, 'get');
    expect(await changes(table, { from: at(before) })).toEqual([
      ['removed', 2n, 2],
      ['added', 2n, 2.5],
      ['added', 3n, null],
      ['added', 3n, null],
    ]);
    expect(get.mock.calls.filter(([{ key }]) => shared[0].location.endsWith(key))).toEqual([]);
    expect(await changes(table, { from: at(after), to: at(before), columns: ['id'] })).toEqual([
      ['removed', 3n],
      ['removed', 3n],
    ]);
    expect(await changes(table, { from: at(before), lineage: true })).toHaveLength(8);
  });

  it('finds no rows changed by a compaction or a schema change, in either direction', async () => {
    const table = await TestTable.create(['id int', 'old string']);
    await table.append([[1, 'a']]);
    const before = await table.append([[2, 'b']]);
    await table.evolve(['key long <id', 'extra date']);
    const compacted = await table.write([
      [2n, null],
      [1n, null],
    ]);
    await table.commit(compacted, await table.draft().liveFiles(), 'replace');

    expect(await changes(table, { from: at(before), memoryBytes: 1 })).toEqual([]);
    expect(await changes(table, { from: {}, to: at(before) })).toEqual([]);
    const diff = await diffTable(table.ctx, 't', { from: at(before) });
    expect(diff).toMatchObject({ filesAdded: 1, filesRemoved: 2 });
    expect(diff.schemaChanges.map((change) => change.description)).toEqual([
      'Dropped column old',
      'Renamed column id to key',
      'Changed column key from int to long',
      'Added column extra (date)',
    ]);
  });
});

describe('netCounts', () => {
  async function* inChunks(counts) {
    for (let start = 0; start < counts.length; start += 5) yield counts.slice(start, start + 5);
  }

  it('gives the same sums however little memory it has, in pieces that fit', async () => {
    const count = fc.tuple(fc.nat(400).map(String), fc.constantFrom(1, -1));
    const property = fc.asyncProperty(fc.array(count, { minLength: 600, maxLength: 600 }), async (counts) => {
      const sums = new Map();
      for (const [key, value] of counts) sums.set(key, (sums.get(key) ?? 0) + value);
      const scratch = memoryScratch();
      const found = [];
      for await (const chunk of netCounts(inChunks(counts), scratch, 500)) {
        expect(chunk.length).toBeLessThan(7);
        found.push(...chunk);
      }
      expect(found.sort()).toEqual([...sums].filter(([, sum]) => sum !== 0).sort());
      expect(scratch.openFiles).toBe(0);
    });
    await fc.assert(property, { seed: 3, numRuns: 5 });
  });

  it('frees its scratch space when the reader stops early', async () => {
    const scratch = memoryScratch();
    const counts = Array.from({ length: 100 }, (_, key) => [String(key), 1]);
    const chunks = netCounts(inChunks(counts), scratch, 500)[Symbol.asyncIterator]();
    await chunks.next();
    expect(scratch.openFiles).toBeGreaterThan(0);
    await chunks.return!();
    expect(scratch.openFiles).toBe(0);
  });
});
