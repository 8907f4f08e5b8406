import { describe, expect, it, vi } from 'vitest';
import { addressOf } from '../../../shared/core/location.js';
import { layoutOf } from '../../../shared/iceberg/metadata.js';
import { setTag } from '../../../shared/iceberg/tags.js';
import { ParquetFileWriter } from '../../../shared/parquet/write/file-writer.js';
import { describeTable, listTables, tableHistory } from '../../../shared/table/read/describe.js';
import { scanTable } from '../../../shared/table/read/scan.js';
import { batchOf } from '../../support/batches.js';
import { fakeFile, partitionBy, TestTable } from '../../support/iceberg.js';

/** The requests that a read makes for data files, and the bytes that they return. */
async function measure(table: TestTable, options) {
  const get = vi.spyOn(table.ctx.objects, 'get');
  const rows = await table.rows(options);
  const calls = get.mock.calls.filter(([{ key }]) => key.includes('/data/'));
  const manifests = get.mock.calls.filter(([{ key }]) => /-m\d+\.avro$/.test(key)).length;
  get.mockRestore();
  const bytes = calls.reduce((sum, [, range]) => sum + range!.end - range!.start, 0);
  return { rows, manifests, requests: calls.length, files: new Set(calls.map(([{ key }]) => key)).size, bytes };
}

describe('scanTable', () => {
  it('skips other manifests, files and columns in a filtered read of two columns', async () => {
    const table = await TestTable.create(['day date', 'id int', 'n long', 'note string'], partitionBy('day'));
    const note = () => Array.from({ length: 8 }, () => table.ctx.ids.uuid()).join('');
    const notes = Array.from({ length: 2000 }, note);
    for (let file = 0; file < 6; file++) {
      await table.append(notes.map((text, row) => [file >> 1, file * 2000 + row, BigInt(row), text]));
    }
    const [{ bytes: fileBytes }] = await table.draft().liveFiles();

    const narrow = await measure(table, { columns: ['n', 'id'], where: "day = '1970-01-02' and id = 6007" });
    expect(narrow).toMatchObject({ rows: [[7n, 6007]], manifests: 2, files: 1, requests: 2 });
    expect(narrow.bytes).toBeLessThan(fileBytes / 8);
    const whole = await measure(table, {});
    expect(whole.files).toBe(6);
    expect(whole.bytes).toBeGreaterThan(5.9 * fileBytes);
  });

  it('skips row groups by their bounds', async () => {
    const table = await TestTable.create(['id int', 'note string']);
    const { fields } = layoutOf(table.metadata);
    const { location } = fakeFile('groups');
    const writer = new ParquetFileWriter(fields, table.ctx.objects.upload(addressOf(location)), { rowGroupBytes: 1 });
    const types = fields.map((field) => field.type);
    for (let group = 0; group < 10; group++) {
      const rows = Array.from({ length: 1000 }, (_, row) => [group * 1000 + row, table.ctx.ids.uuid(), 'd', 1n]);
      await writer.write(batchOf(types, rows));
    }
    const file = fakeFile('groups', await writer.close());
    await table.commit([file]);
    const { rows, requests, bytes } = await measure(table, { where: 'id = 4321' });
    expect([rows.length, requests]).toEqual([1, 2]);
    expect(bytes).toBeLessThan(file.bytes / 4);
  });

  it('reads an old version with the columns of its time', async () => {
    const table = await TestTable.create(['id int', 'name string', 'old string']);
    const first = await table.append([[1, 'a', 'x']]);
    await table.save(setTag(table.metadata, 'v1', first['snapshot-id']));
    await table.evolve(['label string <name', 'id long']);
    await table.evolve(['label string', 'id long', 'old string']);
    expect(await table.rows()).toEqual([['a', 1n, null]]);
    table.ctx.clock.advance(1000);
    await table.append([['b', 2n ** 40n, 'y']]);

    expect(await table.rows({ where: "old is null and label = 'a' and id < 2" })).toEqual([['a', 1n, null]]);
    for (const version of [{ tag: 'v1' }, { snapshot: first['snapshot-id'] }, { asOf: table.now - 1 }]) {
      expect(await table.rows({ ...version, where: "name = 'a' and id = 1" })).toEqual([[1, 'a', 'x']]);
    }
    await expect(table.rows({ tag: 'v1', columns: ['label'] })).rejects.toThrow('no column "label"');
  });

  it('gives lineage only on request, and the columns of an empty table', async () => {
    const table = await TestTable.create(['a int', 'b int']);
    const names = async (options) => (await scanTable(table.ctx, 't', options)).fields.map((field) => field.name);
    expect(await names({})).toEqual(['a', 'b']);
    expect(await names({ columns: ['b', 'b'], lineage: true })).toEqual(['b', '_delivery_id', '_source_line']);
    expect(await table.rows()).toEqual([]);
  });

  it('returns rows in load order, across merged manifests', async () => {
    const table = await TestTable.create(['n int']);
    const rows = Array.from({ length: 20 }, (_, n) => [n]);
    for (const row of rows) await table.append([row]);
    expect(await table.rows()).toEqual(rows);
  });
});

describe('describing tables', () => {
  it('gives totals, partitioning, tags and history', async () => {
    const table = await TestTable.create(['id int'], partitionBy('bucket(4, id)'));
    expect(await listTables(table.ctx)).toEqual([{ name: 't', rows: 0, files: 0, bytes: 0 }]);
    const [a, b] = ['a', 'b'].map((name) => fakeFile(name, { partition: [0] }));
    const first = await table.commit([a, b]);
    await table.commit([], [a]);
    await table.save(setTag(table.metadata, 'v1', first['snapshot-id']));
    const one = { rows: 10, files: 1, bytes: 100 };
    expect(await describeTable(table.ctx, 't')).toMatchObject({
      ...one,
      partitionBy: ['bucket(4, id)'],
      snapshotCount: 2,
      tags: [{ name: 'v1' }],
    });
    expect(await tableHistory(table.ctx, 't')).toMatchObject([
      { operation: 'delete', current: true, tags: [], removed: one, total: one, parentId: first['snapshot-id'] },
      { operation: 'append', current: false, tags: ['v1'], added: { rows: 20, files: 2, bytes: 200 } },
    ]);
  });
});
