import fc from 'fast-check';
import { expect, it } from 'vitest';
import { PackedStats, statsFor } from '../../../shared/core/data-file.js';
import { addressOf } from '../../../shared/core/location.js';
import { dataFileFromJson, dataFileToJson, packStats } from '../../../shared/iceberg/data-file-json.js';
import { FileIndex } from '../../../shared/iceberg/manifests/file-index.js';
import { equalTo } from '../../../shared/iceberg/predicate.js';
import { readInbox } from '../../../shared/ledger/inbox.js';
import { decodeDocument } from '../../../shared/ledger/stored-json.js';
import { revertContract } from '../../../shared/operations/contracts/apply.js';
import { compactTable } from '../../../shared/operations/upkeep/compact.js';
import { verify } from '../../../shared/operations/verify/verify.js';
import { fakeFile, TestTable, unpacked } from '../../support/iceberg.js';
import { memoryLake } from '../../support/memory/lake.js';

const BOUNDS = {
  boolean: fc.boolean(),
  int: fc.integer(),
  long: fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
  double: fc.double({ noNaN: true }),
  string: fc.string({ unit: 'grapheme' }),
};
const TYPES = Array.from({ length: 70 }, (_, n) => Object.keys(BOUNDS)[n % 5]);

it('gives back any statistics from a staged document, and from a manifest that avsc wrote', async () => {
  const table = await TestTable.create(TYPES.map((type, n) => `c${n} ${type}`));
  const count = fc.oneof(fc.nat(9), fc.integer({ min: 11, max: 2 ** 45 }));
  const columnsOf = TYPES.map((type, n) =>
    fc.record(
      {
        fieldId: fc.constant(n + 1),
        bytes: count,
        nullCount: count,
        valueCount: count,
        nanCount: count,
        lower: BOUNDS[type],
        upper: BOUNDS[type],
      },
      { requiredKeys: ['fieldId', 'bytes', 'nullCount'], noNullPrototype: true },
    ),
  );
  const samples = fc.sample(fc.tuple(...columnsOf), { seed: 1, numRuns: 20 });
  const files = samples.map((columns, n) => fakeFile(`${n}`, { columns: packStats(columns) }));
  const staged = files.map((file) => dataFileFromJson(JSON.parse(JSON.stringify(dataFileToJson(file)))));
  await table.commit(staged);
  for (const read of [staged, await table.draft().liveFiles()]) {
    expect(read.map(({ columns }) => columns instanceof PackedStats && [...columns])).toStrictEqual(samples);
    expect(read.map(({ columns }) => TYPES.map((_, n) => statsFor(columns, n + 1)))).toStrictEqual(samples);
    expect(statsFor(read[0].columns, 71)).toBeUndefined();
  }
});

it.each([
  [0, [3, 3]],
  [1500, [3, 2]],
  [undefined, [3, 0]],
])('finds the same files with room for %s bytes of manifests, and reads the others again', async (room, expected) => {
  const table = await TestTable.create(['id int']);
  const fileOf = (id: number) =>
    fakeFile(`${id}`, { columns: [{ fieldId: 1, bytes: 0, nullCount: 0, lower: id, upper: id }] });
  for (const id of [0, 2, 4]) await table.commit([fileOf(id), fileOf(id + 1)]);
  const index = new FileIndex(table.metadata, table.read, room);
  const reads: number[] = [];
  for (const id of [5, 0]) {
    table.reads = [];
    expect((await index.liveFiles(table.snapshot, equalTo(1, id))).map(unpacked)).toEqual([fileOf(id)]);
    reads.push(table.reads.filter((location) => !location.includes('snap-')).length);
  }
  expect(reads).toEqual(expected);
  expect(await index.liveFiles(table.snapshot)).toHaveLength(6);
});

it.each([{ resend: 'replace' }, { mode: 'upsert', key: ['c0'] }])(
  'keeps a dropped column of a wide table through rewrites, with %j',
  async (write) => {
    const names = Array.from({ length: 40 }, (_, n) => `c${n}`);
    const contract = (columns: string[]) =>
      JSON.stringify({
        dataset: 'wide',
        columns: columns.map((name) => ({ name, type: 'long', required: name === 'c0' })),
        write,
      });
    const csv = (columns: string[], value: number) => [columns, columns.map(() => value)].join('\n');
    const lake = await memoryLake(contract(names));
    await lake.stage(await lake.upload('wide/a.csv', csv(names, 1)), await lake.upload('wide/b.csv', csv(names, 2)));
    const [{ staged }] = await readInbox(lake.ctx, 'wide');
    const document = await lake.ctx.objects.get(addressOf(staged));
    expect(() => decodeDocument(document, staged, 1)).toThrow('format version 2');
    await lake.settle();
    await lake.apply(contract(names.slice(0, -1)));
    await compactTable(lake.ctx, 'wide', lake.deadline());
    await lake.deliver('wide/b.csv', csv(names.slice(0, -1), 2));
    await revertContract(lake.ctx, 'wide');
    expect(await lake.rows({ columns: ['c0', 'c39'] })).toEqual(['1,1', '2,']);
    expect(await lake.rows({ columns: ['c0'], where: 'c38 = 2' })).toEqual(['2']);
    expect((await verify(lake.ctx)).differences).toEqual([]);
  },
);
