import { parquetReadObjects } from 'hyparquet';
import { describe, expect, it } from 'vitest';
import { parseColumnType } from '../../../shared/core/column-type.js';
import { statisticsOf } from '../../../shared/mirrors/delta/statistics.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { tagVersion } from '../../../shared/operations/history/tags.js';
import { compactTable } from '../../../shared/operations/upkeep/compact.js';
import { OPERATOR } from '../../support/memory/lake.js';
import { deltaEntry } from '../../support/mirror-views.js';
import { contract, gated, mirroredLake } from './mirrored-lake.js';

/** Of a file of two rows, with columns c0, c1 and so on. */
function statistics(...columns: [type: string, stats: object][]) {
  const fields = columns.map(([type], id) => ({ id, name: `c${id}`, type: parseColumnType(type), required: false }));
  const known = columns.map(([, stats], fieldId) => ({ fieldId, bytes: 1, nullCount: 0, ...stats }));
  return statisticsOf({ rowCount: 2, columns: known }, fields);
}

const micros = (text: string, extra: bigint) => BigInt(Date.parse(text)) * 1000n + extra;
const ID = ['int', { lower: 1, upper: 2 }];

describe('statistics', () => {
  it.each([
    [
      'timestamptz',
      micros('2026-01-01T00:00:00Z', 999n),
      micros('2026-01-01T00:00:00Z', 1001n),
      '"2026-01-01T00:00:00.000Z"',
      '"2026-01-01T00:00:00.002Z"',
    ],
    ['timestamp', -1001n, -1n, '"1969-12-31T23:59:59.998"', '"1970-01-01T00:00:00.000"'],
    ['timestamp', 1000n, 1000n, '"1970-01-01T00:00:00.001"', '"1970-01-01T00:00:00.001"'],
    ['decimal(38,2)', -5n, 10n ** 15n - 1n, '-0.05', '9999999999999.99'],
    ['decimal(38,0)', 1n - 10n ** 38n, 10n ** 37n + 1n, `-${'9'.repeat(38)}`, `1${'0'.repeat(36)}1`],
    ['decimal(38,10)', 18446744073709551617n, 18446744073709551617n, '1844674407.37095', '1844674407.37096'],
    ['decimal(38,2)', -(10n ** 20n) - 1n, -(10n ** 20n) - 1n, '-1000000000000000001', '-1000000000000000000'],
    ['long', -(2n ** 63n), 2n ** 53n + 1n, '-9223372036854775808', '9007199254740993'],
    ['float', 0, Math.fround(0.1), '-0.0', '1.0000000149011612e-1'],
    ['double', -1e20, -0, '-1e+20', '0.0'],
    ['date', -1, 0, '"1969-12-31"', '"1970-01-01"'],
    ['string', 'a"', 'b\n', '"a\\""', '"b\\n"'],
  ])('bound a %s from outside, as closely as every reader can take it', (type, lower, upper, min, max) => {
    expect(statistics([type, { lower, upper }])).toBe(
      `{"numRecords":2,"minValues":{"c0":${min}},"maxValues":{"c0":${max}},"nullCount":{"c0":0}}`,
    );
  });

  it.each([
    ['NaN', 'double', { lower: 1, upper: 1, nanCount: 1 }],
    ['an infinity', 'float', { lower: 1, upper: Infinity }],
    ['a decimal that rounds beyond its type', 'decimal(18,4)', { lower: 0n, upper: 10n ** 18n - 1n }],
    ['text with no upper bound', 'string', { lower: 'a' }],
    [
      'a time that rounds into the year 10000',
      'timestamp',
      { lower: 0n, upper: micros('9999-12-31T23:59:59.999Z', 1n) },
    ],
  ])('have no bounds at all when one column has %s', (_what, type, stats) => {
    expect(JSON.parse(statistics(ID, [type, stats]))).toEqual({ numRecords: 2, nullCount: { c0: 0, c1: 0 } });
  });

  it('keep the other bounds beside a boolean and a column of nulls', () => {
    expect(JSON.parse(statistics(ID, ['boolean', { lower: false, upper: true }], ['int', { nullCount: 2 }]))).toEqual({
      numRecords: 2,
      minValues: { c0: 1 },
      maxValues: { c0: 2 },
      nullCount: { c0: 0, c1: 0, c2: 2 },
    });
  });
});

describe('the log', () => {
  async function twoFiles() {
    const lake = await mirroredLake(contract('delta'));
    await lake.load('a', 'A,1');
    await lake.load('b', 'B,1');
    await lake.sync();
    const entry = async (version: number) => (await lake.sync(), deltaEntry(lake.ctx.objects, 'stock', version));
    const changes = async (version: number) =>
      (await entry(version)).flatMap(({ add, remove }) =>
        add ? `add ${add.dataChange}` : remove ? `remove ${remove.dataChange}` : [],
      );
    return { lake, entry, changes, compact: () => compactTable(lake.ctx, 'stock', lake.deadline()) };
  }

  it('marks a compaction as no change of data', async () => {
    const { changes, compact } = await twoFiles();
    await compact();
    expect(await changes(1)).toEqual(['remove false', 'remove false', 'add false']);
  });

  it.each(['kept', 'expired'])('does not when it comes with an append, whose snapshot is %s', async (fate) => {
    const { lake, changes, compact } = await twoFiles();
    await lake.load('c', 'C,1');
    await compact();
    if (fate === 'expired') await lake.purge();
    expect(await changes(1)).toEqual(['remove true', 'remove true', 'add true']);
  });

  it('says that old files are all null in an added column, and asks for timestampNtz only when it needs it', async () => {
    const { lake, entry, changes } = await twoFiles();
    expect((await entry(0))[1].protocol).toEqual({ minReaderVersion: 1, minWriterVersion: 2 });
    await lake.apply(contract('delta', '  - { name: seen, type: timestamp }'));
    const [, { protocol }, { metaData }, ...adds] = await entry(1);
    expect(protocol).toMatchObject({ minReaderVersion: 3, minWriterVersion: 7, readerFeatures: ['timestampNtz'] });
    expect(JSON.parse(metaData.schemaString).fields[2]).toEqual({
      name: 'seen',
      type: 'timestamp_ntz',
      nullable: true,
      metadata: {},
    });
    expect(adds.map(({ add }) => JSON.parse(add.stats).nullCount.seen)).toEqual([1, 1]);
    expect(await changes(1)).toEqual(['add false', 'add false']);
    await lake.apply(contract('delta'));
    expect((await entry(2)).map((action) => Object.keys(action)[0])).toEqual(['commitInfo', 'metaData']);
  });

  it('lists invariants beside timestampNtz, as Spark demands of a table with a required column', async () => {
    const { lake, entry } = await twoFiles();
    await lake.apply(contract('delta', '  - { name: seen, type: timestamp }'));
    const [, { protocol }, { metaData }] = await entry(1);
    expect(JSON.parse(metaData.schemaString).fields.map(({ nullable }) => nullable)).toContain(false);
    expect(protocol.writerFeatures).toEqual(['appendOnly', 'invariants', 'timestampNtz']);
  });

  it('has checkpoints with live files and recent tombstones, and none for a file that came back', async () => {
    const { lake } = await twoFiles();
    const checkpoint = async (version: number) => {
      while (Number((await lake.status('delta')).head.version) < version) {
        await tagVersion(lake.ctx, 'stock', `tag-${lake.ctx.ids.uuid()}`);
        await lake.sync();
      }
      const read = (name: string) => lake.ctx.objects.peek({ bucket: 'lake', key: `stock/_delta_log/${name}` });
      const rows = await parquetReadObjects({
        file: new Uint8Array(read(`${String(version).padStart(20, '0')}.checkpoint.parquet`)).buffer,
      });
      expect(JSON.parse(String(read('_last_checkpoint')))).toEqual({ version, size: rows.length });
      await lake.expectCurrent(['delta']);
      return rows
        .map((row) => Object.keys(row).filter((kind) => row[kind]))
        .flat()
        .sort();
    };
    await tagVersion(lake.ctx, 'stock', 'first');
    await lake.load('a', 'A,2');
    await lake.sync();
    await rollBack(lake.ctx, 'stock', { tag: 'first' }, OPERATOR);
    expect(await checkpoint(10)).toEqual(['add', 'add', 'metaData', 'protocol', 'remove']);
    expect(await checkpoint(20)).toContain('remove');
    lake.ctx.clock.advance(8 * 86_400_000);
    expect(await checkpoint(30)).toEqual(['add', 'add', 'metaData', 'protocol']);
  });

  it('costs an append the same requests however many came before', async () => {
    const { lake } = await twoFiles();
    const costs = [];
    for (let version = 1; version < 14; version++) {
      await lake.load(`file-${version}`, `F,${version}`);
      let requests = 0;
      await lake.sync(
        gated(lake.ctx, (send, _name, [ref]) => (/-m\d*\.avro$/.test(ref.key ?? '') || requests++, send())),
      );
      costs.push(requests);
    }
    expect(costs.at(-1)).toBeLessThanOrEqual(costs[0]);
  });
});
